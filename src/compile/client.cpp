#include "src/compile/client.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "abi/limits.h"
#include "abi/serialize.h"

namespace cruller::compile {
namespace {

// The limit on processor time cannot end a compiler that has been stopped.
constexpr timeval kPatience = {.tv_sec = 6 * abi::kMaxCpuSeconds};

[[noreturn]] void throw_error(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

// Keeps clear of the standard streams, which the application may have closed and may yet write to.
Descriptor above_standard_streams(Descriptor descriptor) {
  if (descriptor.get() > abi::kControlDescriptor) return descriptor;
  return Descriptor(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, abi::kControlDescriptor + 1));
}

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  int ends[2];
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) throw_error(errno, "cannot reach the compiler");
  return {above_standard_streams(Descriptor(ends[0])), above_standard_streams(Descriptor(ends[1]))};
}

// Nothing of the application's passes to the server: no descriptors, signal settings or preloaded
// libraries. It has its own process group, so that a Ctrl-C which the application handles spares it.
pid_t spawn_server(const std::string& executable, int control) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, control, abi::kControlDescriptor);
  posix_spawn_file_actions_addclosefrom_np(&files, abi::kControlDescriptor + 1);
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addchdir_np(&files, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  const char* libraries = secure_getenv("LD_LIBRARY_PATH");
  const std::string library_path = std::string("LD_LIBRARY_PATH=") + (libraries ? libraries : "");
  const char* const arguments[] = {executable.c_str(), nullptr};
  // A heap in huge pages saves large builds a sixth of their time. See "Memory Allocation Tunables" in glibc's manual.
  const char* const environment[] = {"GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
                                     libraries ? library_path.c_str() : nullptr, nullptr};
  pid_t server = 0;
  const int error = posix_spawn(&server, executable.c_str(), &files, &attributes, const_cast<char**>(arguments),
                                const_cast<char**>(environment));
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw_error(error, "cannot start " + executable);
  return server;
}

}  // namespace

void Client::start() {
  const std::lock_guard lock(mutex_);
  try {
    if (!control_) spawn();
  } catch (const std::system_error&) {
    // The first build that needs the compiler tries again, and reports it.
  }
}

abi::Response Client::run(std::string_view request) {
  try {
    // A server that leaves or is killed takes its jobs with it. They are worth one more try.
    for (int attempt = 0; attempt < 2; ++attempt) {
      const Descriptor stream = open_job();
      abi::send_message(stream.get(), request);  // If the job ended early, the response says why.
      const std::optional<std::string> message = abi::receive_message(stream.get());
      if (auto response = message ? abi::deserialize<abi::Response>(*message) : std::nullopt) {
        return std::move(*response);
      }
    }
    return {.log = "error: " + executable_ + " ended without answering\n"};
  } catch (const std::system_error& error) {
    return {.log = std::string("error: ") + error.what() + "\n"};
  }
}

void Client::spawn() {
  control_ = {};
  // Never blocks: the application may have reaped the old server itself.
  if (server_ != 0) waitpid(std::exchange(server_, 0), nullptr, WNOHANG);
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  server_ = spawn_server(executable_, theirs.get());
  control_ = std::move(ours);
}

Descriptor Client::open_job() {
  // The lock also keeps a fork from copying the far end, which would hide the job's death.
  const std::lock_guard lock(mutex_);
  auto [ours, theirs] = socket_pair(SOCK_STREAM);
  for (int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(ours.get(), SOL_SOCKET, option, &kPatience, sizeof kPatience);
  abi::JobChannel job{std::move(theirs), Descriptor(open(".", O_PATH | O_CLOEXEC))};
  if (!job.directory) job.directory = Descriptor(open("/", O_PATH | O_CLOEXEC));
  if (!control_ || !abi::send_job(control_.get(), job)) {
    spawn();
    abi::send_job(control_.get(), job);
  }
  return std::move(ours);
}

void Client::before_fork() { mutex_.lock(); }

void Client::after_fork_in_parent() { mutex_.unlock(); }

void Client::after_fork_in_child() {
  control_ = {};
  server_ = 0;
  mutex_.unlock();
}

}  // namespace cruller::compile
