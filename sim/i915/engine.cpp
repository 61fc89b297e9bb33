#include "sim/i915/engine.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string>
#include <thread>
#include <utility>

#include "sim/rules/violation.h"

namespace cruller::sim::i915 {
namespace {

// A sync file is a socket with an odd enough buffer to know it by, and its status is the one message that it gets.
constexpr int kSyncFileBufferBytes = 4915;

// Source: mark_guilty() in gt/intel_reset.c.
void blame(Context& context) {
  constexpr auto kFastHangs = std::chrono::seconds(120);
  context.hardware = {};
  context.hangs.push_back(Clock::now());
  const size_t count = context.hangs.size();
  const bool hangs_often = count >= 3 && context.hangs[count - 1] - context.hangs[count - 3] < kFastHangs;
  context.banned = !context.recoverable || hangs_often;
}

}  // namespace

void Engine::submit(Lock& lock, Request request) {
  const Settings& settings = machine_.settings;
  const bool at_once = (settings.synchronous || !settings.execute) && settings.delay_ms == 0 && request.awaited_fd < 0;
  queue_.push_back(std::move(request));
  if (at_once && queue_.size() == 1) {
    run_first(lock);
    if (queue_.empty()) return;
  }
  if (!std::exchange(has_thread_, true)) {
    // The program's signals are not for this thread.
    sigset_t all;
    sigset_t old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    std::thread([this] { serve(); }).detach();
    pthread_sigmask(SIG_SETMASK, &old, nullptr);
  }
  work_->notify_one();
}

void Engine::serve() {
  pthread_setname_np(pthread_self(), "simulated-gpu");
  Lock lock(mutex_);
  while (true) {
    work_->wait(lock, [&] { return !queue_.empty() && !running_; });
    run_first(lock);
  }
}

void Engine::run_first(Lock& lock) {
  Request& request = queue_.front();
  Context& context = *request.context;
  const bool skipped = context.banned;
  bool hung = false;
  running_ = true;
  lock.unlock();
  if (request.awaited_fd >= 0) {
    wait_for_sync_file(request.awaited_fd);
    close(request.awaited_fd);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(machine_.settings.delay_ms));
  try {
    AddressSpace memory(std::move(request.bindings));
    if (!skipped) run_batch(machine_, context.hardware, memory, request.batch, launches_);
  } catch (const GpuHang& hang) {
    report(std::string("GPU hang: ") + hang.what());
    hung = true;
  } catch (const std::exception& error) {
    stop(error.what());
  }
  lock.lock();
  running_ = false;
  ++completed_;
  if (hung) blame(context);
  if (hung || skipped) failed_.insert(completed_);
  for (const int fd : request.listener_fds) tell(fd, completed_);
  queue_.pop_front();
  notify();
}

void Engine::wait(Lock& lock, Fence fence) {
  progress_->wait(lock, [&] { return is_signalled(fence); });
}

bool Engine::wait_until(Lock& lock, Deadline deadline, const std::function<bool()>& ready) {
  if (deadline) return ready() || (Clock::now() < *deadline && progress_->wait_until(lock, *deadline, ready));
  progress_->wait(lock, ready);
  return true;
}

void Engine::tell(int listener_fd, Fence fence) const {
  const int status = failed_.contains(fence) ? -EIO : 1;
  send(listener_fd, &status, sizeof status, MSG_NOSIGNAL);
  close(listener_fd);
}

int Engine::make_sync_file(Fence fence) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return -1;
  setsockopt(ends[0], SOL_SOCKET, SO_RCVBUF, &kSyncFileBufferBytes, sizeof kSyncFileBufferBytes);
  if (is_signalled(fence)) {
    tell(ends[1], fence);
  } else {
    queue_[fence - completed_ - 1].listener_fds.push_back(ends[1]);
  }
  return ends[0];
}

void Engine::abandon() {
  completed_ += queue_.size();
  for (const Request& request : queue_) {
    for (const int fd : request.listener_fds) close(fd);
  }
  has_thread_ = running_ = false;
  // The parent's threads were in the middle of using these, so they cannot be destroyed.
  new (&queue_) std::deque<Request>;
  new (work_.get()) std::condition_variable;
  new (progress_.get()) std::condition_variable;
}

std::optional<int> sync_file_status(int fd) {
  int bytes = 0;
  socklen_t size = sizeof bytes;
  // The kernel doubles the size that was asked for: socket(7).
  if (getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, &size) != 0 || bytes != 2 * kSyncFileBufferBytes) return {};
  int status = 0;
  recv(fd, &status, sizeof status, MSG_PEEK | MSG_DONTWAIT);
  return status;
}

void wait_for_sync_file(int fd) {
  pollfd file{.fd = fd, .events = POLLIN};
  while (poll(&file, 1, -1) < 0 && errno == EINTR) {
  }
}

}  // namespace cruller::sim::i915
