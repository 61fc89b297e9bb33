// The scheduler's background thread. It makes progress when the application does not wait, and calls callbacks.
//
// Waking a thread costs more than a launch does. So while commands keep coming, the thread looks in on a timer, and
// nobody has to wake it. It sleeps for good only after a quiet spell.
#include <pthread.h>

#include <csignal>
#include <system_error>

#include "src/runtime/error.h"
#include "src/runtime/scheduler.h"
#include "src/runtime/submission.h"

namespace cruller::runtime {
namespace {

constexpr std::chrono::nanoseconds kTick = std::chrono::milliseconds(1);
// Nothing can wake the thread while it waits for the GPU, so it does that in short spells.
constexpr std::chrono::nanoseconds kGpuWait = 4 * kTick;
constexpr unsigned kQuietTicksBeforeSleep = 20;
// An open batch is submitted when commands stop coming for a tick, or when it is this old.
constexpr unsigned kTicksOfOldBatch = 10;

// The application's signals must not be delivered to a thread that it knows nothing of.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &saved_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_{};
};

}  // namespace

void Scheduler::wake_thread(bool at_once) noexcept {
  if (thread_state_ == ThreadState::Absent) {
    try {
      const SignalsBlocked blocked;
      thread_ = std::thread([self = shared_from_this()] { self->run_thread(); });
      thread_state_ = ThreadState::Busy;
    } catch (const std::exception&) {
      // Threads that wait still do the work, and the next call tries again.
      report_current_exception("starting the background thread");
    }
  } else if (thread_state_ == ThreadState::Asleep || (at_once && thread_state_ == ThreadState::Ticking)) {
    thread_state_ = ThreadState::Busy;
    thread_wakeup_.notify_one();
  }
}

void Scheduler::stop() noexcept {
  // The thread is in another process, and its reference keeps this object from being destroyed.
  if (origin_.is_inherited()) return;
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
    thread_wakeup_.notify_one();
  }
  if (!thread_.joinable()) return;
  // The thread itself may have dropped the last reference to the context.
  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

void Scheduler::run_thread() {
  pthread_setname_np(pthread_self(), "cruller");
  Lock lock(*this);
  uint64_t last_seen_id = 0;
  uint64_t last_seen_batch = 0;
  unsigned quiet_ticks = 0;
  unsigned batch_age = 0;
  while (!is_stopping_) {
    if (!due_callbacks_.empty() || !ended_.empty()) {
      std::list<EventCallback> callbacks = std::exchange(due_callbacks_, {});
      lock.unlock();
      for (const EventCallback& due : callbacks) due.function(due.event->handle(), due.status, due.user_data);
      callbacks.clear();
      lock.lock();
      continue;
    }
    if (!for_host_.empty()) {
      run_on_host(lock, for_host_.pop());
      continue;
    }

    const bool has_new_commands = std::exchange(last_seen_id, next_id_) != next_id_;
    const bool is_same_batch = std::exchange(last_seen_batch, open_number()) == open_number();
    quiet_ticks = has_new_commands || open_ || !in_flight_.empty() ? 0 : quiet_ticks + 1;
    batch_age = open_ && is_same_batch ? batch_age + 1 : 0;
    if (open_ && (!has_new_commands || batch_age >= kTicksOfOldBatch)) {
      submit();
      advance();
    } else if (!in_flight_.empty() && (watched_ != 0 || !for_gpu_.empty() || !has_new_commands)) {
      wait_for_batch(lock, retired_ + 1, kGpuWait.count());
    } else if (quiet_ticks < kQuietTicksBeforeSleep) {
      thread_state_ = ThreadState::Ticking;
      thread_wakeup_.wait_for(lock.inner(), kTick);
    } else {
      thread_state_ = ThreadState::Asleep;
      thread_wakeup_.wait(lock.inner());
    }
    thread_state_ = ThreadState::Busy;
  }
}

void Scheduler::deliver_messages() noexcept {
  // Every thread passes through here, so none reports a failure before the application's callback has said why.
  const std::lock_guard delivering(notify_mutex_);
  std::vector<std::string> messages;
  {
    const std::lock_guard lock(mutex_);
    messages.swap(messages_);
  }
  for (const std::string& message : messages) notify_(message);
}

}  // namespace cruller::runtime
