#include "backend/spirv/translator.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "abi/compile_error.h"
#include "abi/limits.h"
#include "base/descriptor.h"

namespace cruller::spirv {
namespace {

constexpr const char* kTranslator = CRULLER_SPIRV_TRANSLATOR;
constexpr size_t kMaxComplaintBytes = 4 << 10;

// A malformed module can send the translator round in circles, so a small one is given little time.
rlim_t allowed_seconds(size_t module_bytes) {
  rlimit inherited{};
  getrlimit(RLIMIT_CPU, &inherited);
  return std::min<rlim_t>(inherited.rlim_cur, 10 + (module_bytes >> 14));
}

struct Streams {
  Descriptor input{memfd_create("spirv", MFD_CLOEXEC)};
  Descriptor output{memfd_create("bitcode", MFD_CLOEXEC)};
  Descriptor errors{memfd_create("stderr", MFD_CLOEXEC)};
};

// The job's limits on memory and stack are inherited.
[[noreturn]] void become_translator(const Streams& streams, pid_t job, rlim_t seconds) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != job) _exit(1);
  const rlimit time{seconds, seconds};
  setrlimit(RLIMIT_CPU, &time);
  dup2(streams.input.get(), STDIN_FILENO);
  dup2(streams.output.get(), STDOUT_FILENO);
  dup2(streams.errors.get(), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  setenv("LLVM_DISABLE_SYMBOLIZATION", "1", 1);
  execl(kTranslator, kTranslator, "-r", "--spirv-target-env=CL2.0", "--spirv-gen-kernel-arg-name-md", "/proc/self/fd/0",
        "-o", "-", nullptr);
  write_all(STDERR_FILENO, fmt::format("it cannot be run: {}", std::strerror(errno)));
  _exit(1);
}

std::string contents(const Descriptor& file, size_t limit) {
  std::string bytes;
  lseek(file.get(), 0, SEEK_SET);
  read_up_to(file.get(), limit, bytes);
  return bytes;
}

// After a failed assertion LLVM asks for a bug report, and prints its stack.
std::string complaint(const Descriptor& errors, int status, rlim_t seconds) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    return fmt::format("it was killed, perhaps at its limit of {} seconds of processor time", seconds);
  }
  std::string text = contents(errors, kMaxComplaintBytes);
  text = text.substr(0, text.find("PLEASE submit"));
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  return text.empty() && WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : text;
}

}  // namespace

std::string run_translator(std::string_view module) {
  const Streams streams;
  const rlim_t seconds = allowed_seconds(module.size());
  const pid_t job = getpid();
  const bool is_ready = streams.output && streams.errors && write_all(streams.input.get(), module);
  const pid_t translator = is_ready ? fork() : -1;
  if (translator == 0) become_translator(streams, job, seconds);
  int status = 0;
  if (translator < 0 || TEMP_FAILURE_RETRY(waitpid(translator, &status, 0)) < 0) {
    throw abi::CompileError(fmt::format("cannot start {}: {}", kTranslator, std::strerror(errno)));
  }
  if (status != 0) {
    throw abi::CompileError(fmt::format("{} did not translate the SPIR-V module: {}", kTranslator,
                                        complaint(streams.errors, status, seconds)));
  }
  return contents(streams.output, abi::kMaxMessageBytes);
}

}  // namespace cruller::spirv
