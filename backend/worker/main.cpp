// cruller-compiler: forks a process for each job that arrives (abi/protocol.h), and answers for any that dies.
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>
#include <vector>

#include "abi/serialize.h"
#include "backend/worker/job.h"

namespace cruller::worker {
namespace {

// An idle server leaves, which returns its memory and lets an application wait for all its children.
constexpr int kIdleMilliseconds = 10'000;
constexpr size_t kMaxLastWords = 16 << 10;

struct Job {
  Descriptor stream;      // Closed early if the driver stops listening.
  Descriptor last_words;  // The process's standard error.
};

void fail(int stream, const std::string& reason) {
  abi::send_message(stream, abi::serialize(abi::Response{.log = "error: " + reason + "\n"}));
}

std::string cause_of_death(const Job& job, int status) {
  std::string words;
  lseek(job.last_words.get(), 0, SEEK_SET);
  read_up_to(job.last_words.get(), kMaxLastWords, words);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kGaveUp) return words;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGKILL || signal == SIGTERM) return "the compiler was killed, perhaps for lack of memory";
  const std::string how = signal ? strsignal(signal) : "exit status " + std::to_string(WEXITSTATUS(status));
  return "the compiler crashed (" + how + "), which is a bug in Cruller\n" + words;
}

class Server {
 public:
  Server() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    exits_ = Descriptor(signalfd(-1, &signals, SFD_NONBLOCK));
    // A job does not wait for its helpers. In a container, nobody else may reap them.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
  }

  // Returns when the driver is gone or has long been silent. Jobs die with the server.
  void run() {
    while (true) {
      std::vector<pollfd> watched = {{abi::kControlDescriptor, POLLIN}, {exits_.get(), POLLIN}};
      for (const auto& [process, job] : jobs_) watched.push_back({job.stream.get()});
      const int ready = poll(watched.data(), watched.size(), jobs_.empty() ? kIdleMilliseconds : -1);
      if (ready == 0 || (ready < 0 && errno != EINTR)) return;

      auto stream = watched.begin() + 2;
      for (auto& [process, job] : jobs_) {
        if (stream++->revents == 0) continue;
        kill(process, SIGKILL);
        job.stream = {};
      }
      if (watched[1].revents) reap();
      if (watched[0].revents) {
        std::optional<abi::JobChannel> channel = abi::receive_job(abi::kControlDescriptor);
        if (!channel) return;
        start(std::move(*channel));
      }
    }
  }

 private:
  void start(abi::JobChannel channel) {
    Descriptor last_words(memfd_create("stderr", 0));
    const pid_t server = getpid();
    const pid_t process = fork();
    if (process < 0) return fail(channel.stream.get(), std::string("cannot start a compiler: ") + strerror(errno));
    if (process > 0) {
      jobs_[process] = {std::move(channel.stream), std::move(last_words)};
      return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != server) _exit(kGaveUp);
    dup2(last_words.get(), STDERR_FILENO);
    close(abi::kControlDescriptor);
    jobs_.clear();
    do_job(channel);
  }

  void reap() {
    for (signalfd_siginfo info; read(exits_.get(), &info, sizeof info) > 0;) continue;
    int status = 0;
    for (pid_t process; (process = waitpid(-1, &status, WNOHANG)) > 0; jobs_.erase(process)) {
      const Job& job = jobs_[process];
      if (status != 0 && job.stream) fail(job.stream.get(), cause_of_death(job, status));
    }
  }

  Descriptor exits_;
  std::map<pid_t, Job> jobs_;
};

}  // namespace
}  // namespace cruller::worker

#ifdef CRULLER_SANITIZED
// LLVM's allocators poison memory in the code that we compile, and not in the libraries that we link.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() { return "allow_user_poisoning=0"; }
#endif

int main() {
  int type = 0;
  socklen_t size = sizeof type;
  if (getsockopt(cruller::abi::kControlDescriptor, SOL_SOCKET, SO_TYPE, &type, &size) != 0) {
    cruller::write_all(STDERR_FILENO, "cruller-compiler is started by the driver. Use `cruller compile`.\n");
    return 2;
  }
  cruller::worker::Server().run();
  _exit(0);
}
