#include "backend/worker/job.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <new>
#include <stdexcept>

#include "abi/limits.h"
#include "abi/serialize.h"
#include "backend/frontend/driver.h"

namespace cruller::worker {
namespace {

// Signal handlers cannot allocate, so these are made beforehand.
std::string out_of_time, out_of_memory, out_of_stack;
uintptr_t stack_top = 0;

[[noreturn]] void give_up(std::string_view reason) {
  write_all(STDERR_FILENO, reason);
  _exit(kGaveUp);
}

// Returns the limit, which is lower than `wanted` if the application runs under a lower one.
rlim_t set_limit(int resource, rlim_t wanted) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  setrlimit(resource, &limit);
  return limit.rlim_cur;
}

void on_fault(int, siginfo_t* info, void*) {
  constexpr size_t kGuardBytes = 16 << 20;
  if (stack_top - reinterpret_cast<uintptr_t>(info->si_addr) < abi::kMaxStackBytes + kGuardBytes) give_up(out_of_stack);
  raise(SIGSEGV);
}

void limit_stack() {
  out_of_stack = "the program is nested too deeply: the compiler's stack is limited to " +
                 std::to_string(set_limit(RLIMIT_STACK, abi::kMaxStackBytes) >> 20) + " MiB";
  stack_top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  static char handler_stack[64 << 10];
  const stack_t stack{.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
}

void limit_time() {
  // At the hard limit the kernel sends SIGKILL, which leaves no time to say why. See setrlimit(2).
  rlimit inherited{};
  getrlimit(RLIMIT_CPU, &inherited);
  const rlim_t seconds = std::clamp<rlim_t>(inherited.rlim_max - 1, 1, abi::kMaxCpuSeconds);
  out_of_time = "the build took more than " + std::to_string(set_limit(RLIMIT_CPU, seconds)) +
                " seconds of processor time, which is the limit";
  signal(SIGXCPU, [](int) { give_up(out_of_time); });
}

void limit_memory() {
  // Sanitizers reserve terabytes.
#ifndef CRULLER_SANITIZED
  out_of_memory = "the compiler ran out of memory: the limit is " +
                  std::to_string(set_limit(RLIMIT_DATA, abi::kMaxMemoryBytes) >> 20) + " MiB";
#endif
  std::set_new_handler([] { give_up(out_of_memory); });
  // The heap only ever grows, and in large steps.
  mallopt(M_TOP_PAD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
}

}  // namespace

void do_job(const abi::JobChannel& channel) {
  set_limit(RLIMIT_CORE, 0);
  limit_stack();
  limit_time();
  limit_memory();
  frontend::set_fatal_handlers({.out_of_memory = [] { give_up(out_of_memory); }, .error = give_up});
  if (fchdir(channel.directory.get()) != 0) give_up("cannot enter the working directory");

  const std::optional<std::string> message = abi::receive_message(channel.stream.get());
  const std::optional<abi::Request> request = message ? abi::deserialize<abi::Request>(*message) : std::nullopt;
  if (!request) give_up("the compiler did not understand the request");
  try {
    abi::send_message(channel.stream.get(), abi::serialize(frontend::run_job(*request)));
  } catch (const std::length_error& error) {
    give_up(error.what());
  }
  _exit(0);
}

}  // namespace cruller::worker
