// Everything that the environment tells the simulator. docs/simulator.md describes each setting.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/eu/launch.h"

namespace cruller::hw {
struct Device;
}

namespace cruller::sim {

// `cruller simulate` passes its options on in these.
inline constexpr char kGpuVariable[] = "CRULLER_SIM_GPU";
inline constexpr char kStatsVariable[] = "CRULLER_SIM_STATS";
inline constexpr char kNoExecuteVariable[] = "CRULLER_SIM_NO_EXECUTE";

// What an older kernel may lack.
enum class Feature : uint8_t {
  Softpin,
  Userptr,
  UserptrProbe,
  MmapOffset,
  MmapWriteCombined,
  Query,
  CreateExt,
  ContextCreateExt,
  ContextRecoverable,
  Engines,
  Vm,
  GttSize,
  Scheduler,
  TimestampFrequency,
  BatchFirst,
  SyncFile,
  Syncobj,
  CommandParser,
};

// How far a program gets in looking for the GPU.
enum class Reach : uint8_t { Open, Forbidden, NoNode, NoGpu };

struct Fault {
  enum class When : uint8_t { Once, From, Every };

  int error = 0;
  std::string call;  // An ioctl's name without DRM_IOCTL_ or I915_, "MMAP", or "*" for all of them.
  uint64_t number = 1;
  When when = When::Once;
};

struct Settings {
  const hw::Device* device = nullptr;
  std::string stats_path;
  std::string record_path;
  bool execute = true;
  eu::Options execution;

  Reach reach = Reach::Open;
  std::optional<uint16_t> claimed_pci_id;  // In sysfs, in place of the device's own.
  std::vector<Fault> faults;
  uint64_t hang_launch = 0;  // Counted from 1.
  uint64_t delay_ms = 0;
  uint64_t memory_bytes = 0;
  uint64_t first_timestamp = 0;
  uint32_t lacking = 0;  // One bit for each Feature.
  bool fused = false;
  bool move_objects = false;
  bool synchronous = false;
  bool trust_clflush = false;
  bool log_ioctls = false;
  bool log_commands = false;

  bool has(Feature feature) const { return (lacking >> static_cast<unsigned>(feature) & 1) == 0; }
};

// Throws std::invalid_argument, naming the setting at fault.
Settings settings_from_environment();

// Writes one message to standard error.
void report(std::string_view message);

// Reports, and ends the process with EX_SOFTWARE.
[[noreturn]] void stop(std::string_view message);

}  // namespace cruller::sim
