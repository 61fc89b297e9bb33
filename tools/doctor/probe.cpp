#include "tools/doctor/probe.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "base/descriptor.h"

namespace cruller::doctor {
namespace {

constexpr size_t kMostQuotedBytes = 4096;

std::string contents(const Descriptor& file) {
  std::string text;
  lseek(file.get(), 0, SEEK_SET);
  read_up_to(file.get(), kMostQuotedBytes, text);
  return text;
}

// Nothing if the child had to be killed. One that is stuck in the kernel would never end, so it is not waited for.
std::optional<int> wait_for(pid_t child, std::chrono::seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      return std::nullopt;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status;
}

}  // namespace

Probe::Outcome Probe::run(const char* command, const char* step) const {
  std::signal(SIGCHLD, SIG_DFL);  // If it came ignored, no status would be kept.
  const Descriptor output(memfd_create("output", MFD_CLOEXEC));
  const Descriptor errors(memfd_create("errors", MFD_CLOEXEC));
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors.get(), STDERR_FILENO);
  const char* const words[] = {executable.c_str(), command, step, nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0], &files, nullptr, const_cast<char**>(words), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return {.errors = fmt::format("cannot start {}: {}\n", words[0], std::strerror(error))};

  const std::optional<int> status = wait_for(child, timeout);
  Outcome outcome{.has_timed_out = !status, .output = contents(output), .errors = contents(errors)};
  if (!status) {
    outcome.errors += fmt::format("it did not end within {} s\n", timeout.count());
  } else if (WIFSIGNALED(*status)) {
    outcome.errors += fmt::format("it crashed: {}\n", strsignal(WTERMSIG(*status)));
  } else if (WEXITSTATUS(*status) <= static_cast<int>(probe::Verdict::GpuReset)) {
    outcome.verdict = static_cast<probe::Verdict>(WEXITSTATUS(*status));
  }
  return outcome;
}

}  // namespace cruller::doctor
