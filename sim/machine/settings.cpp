#include "sim/machine/settings.h"

#include <fmt/core.h>
#include <sysexits.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "hw/devices.h"

namespace cruller::sim {
namespace {

template <typename T>
struct Named {
  std::string_view name;
  T value;
};

constexpr Named<int> kErrors[] = {{"EINTR", EINTR}, {"EAGAIN", EAGAIN}, {"ENOMEM", ENOMEM}, {"ENOSPC", ENOSPC},
                                  {"EIO", EIO},     {"EINVAL", EINVAL}, {"EFAULT", EFAULT}, {"ENODEV", ENODEV}};

constexpr Named<Feature> kFeatures[] = {
    {"softpin", Feature::Softpin},
    {"userptr", Feature::Userptr},
    {"userptr-probe", Feature::UserptrProbe},
    {"mmap-offset", Feature::MmapOffset},
    {"mmap-wc", Feature::MmapWriteCombined},
    {"query", Feature::Query},
    {"create-ext", Feature::CreateExt},
    {"context-create-ext", Feature::ContextCreateExt},
    {"context-recoverable", Feature::ContextRecoverable},
    {"engines", Feature::Engines},
    {"vm", Feature::Vm},
    {"gtt-size", Feature::GttSize},
    {"scheduler", Feature::Scheduler},
    {"timestamp-frequency", Feature::TimestampFrequency},
    {"batch-first", Feature::BatchFirst},
    {"sync-file", Feature::SyncFile},
    {"syncobj", Feature::Syncobj},
    {"command-parser", Feature::CommandParser},
};

constexpr Named<Reach> kReaches[] = {
    {"forbidden", Reach::Forbidden}, {"no-node", Reach::NoNode}, {"no-gpu", Reach::NoGpu}};

constexpr Named<bool Settings::*> kLogs[] = {{"ioctls", &Settings::log_ioctls}, {"commands", &Settings::log_commands}};

template <typename T, size_t N>
T choose(const Named<T> (&choices)[N], std::string_view name) {
  std::string names;
  for (const Named<T>& choice : choices) {
    if (choice.name == name) return choice.value;
    names.append(" ").append(choice.name);
  }
  throw std::invalid_argument(fmt::format("'{}' is not one of{}", name, names));
}

// Removes and returns the text before the first separator.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(head.size() + (head.size() < text.size() ? 1 : 0));
  return head;
}

uint64_t to_number(std::string_view text) {
  uint64_t value = 0;
  const bool is_hex = text.starts_with("0x");
  const auto [end, error] = std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), value, is_hex ? 16 : 10);
  if (error != std::errc() || end != text.end()) throw std::invalid_argument(fmt::format("'{}' is no number", text));
  return value;
}

bool to_switch(std::string_view text) { return to_number(text) != 0; }

Fault to_fault(std::string_view text) {
  Fault fault{.error = choose(kErrors, take(text, ':')), .call = std::string(take(text, ':'))};
  if (text.ends_with('+') || text.ends_with('%')) {
    fault.when = text.back() == '+' ? Fault::When::From : Fault::When::Every;
    text.remove_suffix(1);
  }
  if (text.empty() || (fault.number = to_number(text)) == 0) {
    throw std::invalid_argument("expected ERRNO:CALL:N, ERRNO:CALL:N+ or ERRNO:CALL:N%, with N from 1");
  }
  return fault;
}

const hw::Device* to_device(std::string_view name) {
  if (const hw::Device* device = hw::find_device(name)) return device;
  throw std::invalid_argument(fmt::format("'{}' is not a supported GPU", name));
}

isa::Opcode to_opcode(std::string_view name) {
  for (const isa::OpcodeInfo& opcode : isa::kOpcodes) {
    if (opcode.name == name) return opcode.opcode;
  }
  throw std::invalid_argument(fmt::format("'{}' is no opcode", name));
}

struct Variable {
  const char* name;
  void (*apply)(Settings& settings, std::string_view value);
  bool is_list = false;
};

constexpr Variable kVariables[] = {
    {kGpuVariable, [](Settings& s, std::string_view v) { s.device = to_device(v); }},
    {kStatsVariable, [](Settings& s, std::string_view v) { s.stats_path = v; }},
    {kNoExecuteVariable, [](Settings& s, std::string_view v) { s.execute = !to_switch(v); }},
    {"CRULLER_SIM_FAIL", [](Settings& s, std::string_view v) { s.faults.push_back(to_fault(v)); }, true},
    {"CRULLER_SIM_HANG", [](Settings& s, std::string_view v) { s.hang_launch = to_number(v); }},
    {"CRULLER_SIM_WRONG", [](Settings& s, std::string_view v) { s.execution.wrong_opcode = to_opcode(v); }},
    {"CRULLER_SIM_REACH", [](Settings& s, std::string_view v) { s.reach = choose(kReaches, v); }},
    {"CRULLER_SIM_PCI_ID", [](Settings& s, std::string_view v) { s.claimed_pci_id = to_number(v); }},
    {"CRULLER_SIM_DELAY_MS", [](Settings& s, std::string_view v) { s.delay_ms = to_number(v); }},
    {"CRULLER_SIM_MEMORY_MB", [](Settings& s, std::string_view v) { s.memory_bytes = to_number(v) << 20; }},
    {"CRULLER_SIM_CLOCK", [](Settings& s, std::string_view v) { s.first_timestamp = to_number(v); }},
    {"CRULLER_SIM_LACK",
     [](Settings& s, std::string_view v) { s.lacking |= 1U << static_cast<unsigned>(choose(kFeatures, v)); }, true},
    {"CRULLER_SIM_FUSED", [](Settings& s, std::string_view v) { s.fused = to_switch(v); }},
    {"CRULLER_SIM_MOVE", [](Settings& s, std::string_view v) { s.move_objects = to_switch(v); }},
    {"CRULLER_SIM_SYNC", [](Settings& s, std::string_view v) { s.synchronous = to_switch(v); }},
    {"CRULLER_SIM_CLFLUSH", [](Settings& s, std::string_view v) { s.trust_clflush = to_switch(v); }},
    {"CRULLER_SIM_THREADS", [](Settings& s, std::string_view v) { s.execution.host_threads = to_number(v); }},
    {"CRULLER_SIM_HANG_AFTER", [](Settings& s, std::string_view v) { s.execution.hang_instructions = to_number(v); }},
    {"CRULLER_SIM_TRACE", [](Settings& s, std::string_view v) { s.execution.traced_thread = to_number(v); }},
    {"CRULLER_SIM_PORTABLE", [](Settings& s, std::string_view v) { s.execution.portable = to_switch(v); }},
    {"CRULLER_SIM_RECORD", [](Settings& s, std::string_view v) { s.record_path = v; }},
    {"CRULLER_SIM_LOG", [](Settings& s, std::string_view v) { s.*choose(kLogs, v) = true; }, true},
};

}  // namespace

Settings settings_from_environment() {
  Settings settings{.device = to_device("skl")};
  settings.memory_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const Variable& variable : kVariables) {
    const char* text = std::getenv(variable.name);
    try {
      for (std::string_view rest = text != nullptr ? text : ""; !rest.empty();) {
        variable.apply(settings, take(rest, variable.is_list ? ',' : '\0'));
      }
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}: {}", variable.name, error.what()));
    }
  }
  return settings;
}

void report(std::string_view message) {
  const std::string line = fmt::format("cruller simulate: {}\n", message);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

void stop(std::string_view message) {
  // What the program has printed so far tells where it was. Another thread may hold the stream for ever.
  if (ftrylockfile(stdout) == 0) std::fflush(stdout);
  report(message);
  _exit(EX_SOFTWARE);
}

}  // namespace cruller::sim
