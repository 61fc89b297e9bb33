// Runs the commands of all the queues of one context. docs/runtime.md tells how.
//
// All GPU work goes to one hardware context, so batches run in the order of their numbers:
//
//   retired_ | in_flight_ ... | open_
//
// A GPU command is ready once all that it follows is in a batch; a host command, once all that has ended. Whichever
// thread waits does the work that is due. A background thread does it when nobody waits, and calls event callbacks.
#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "src/runtime/error.h"
#include "src/runtime/event.h"
#include "src/support/fork.h"

namespace cruller::i915 {
class HardwareContext;
}

namespace cruller::runtime {

struct Scratch;

class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  Scheduler(Device& device, Context::Notify notify);
  ~Scheduler();

  // Ends the background thread. No command is pending, since each holds the context.
  void stop() noexcept;

  // These throw the code of a fault that the application has not yet been told of.
  // enqueue() also throws if the command has failed by the time that a blocking call returns.
  void enqueue(Event& event, std::span<Event* const> waits, bool blocking);
  void flush(Queue& queue);
  void finish(Queue& queue);

  void flush() noexcept;
  void wait(Event& event);
  // Notices batches that have ended, without waiting.
  void poll();
  // Whether the queue's newest command is still waiting for the GPU.
  bool is_busy_on_gpu(const Queue& queue);

  void set_user_event_status(Event& event, cl_int status);
  void add_callback(EventCallback callback);

 private:
  class Lock;

  // Few enough that a long launch learns its kernel's speed early.
  static constexpr size_t kMostBatchesInFlight = 4;

  // The graph of events (scheduler.cpp).
  void add_dependencies(Event& event, std::span<Event* const> waits);
  void add_dependency(Event& event, Event& earlier) noexcept;
  static void inherit(Event& event, const Event& earlier);
  void release_dependents(Event& event);
  void advance();
  void ride_along(Event& event);
  void set_status(Event& event, cl_int status);
  void complete(Event& event);
  void run_on_host(Lock& lock, Event& event);
  void wait(Lock& lock, Event& event);
  void report_fault(Queue& queue);
  static void mark_faulty(Event& event, cl_int code);

  // Batches (scheduler_batches.cpp).
  uint64_t open_number() const { return retired_ + in_flight_.size() + 1; }
  Submission& submission(uint64_t number);
  void encode_next();
  void place(Event& event, uint64_t batch);
  void submit();
  int send_to_kernel() noexcept;
  void wait_for_batch(Lock& lock, uint64_t number, int64_t timeout_ns);
  void retire_oldest();
  void conclude(Event& event);
  void lose_gpu();
  void tell_application(const char* what, int error) noexcept;

  // The background thread (scheduler_thread.cpp).
  void wake_thread(bool at_once) noexcept;
  void run_thread();
  void deliver_messages() noexcept;

  Device& device_;
  const support::Origin origin_;
  const bool is_traced_;
  std::mutex mutex_;
  std::condition_variable progress_;  // An event has ended.

  uint64_t next_id_ = 1;
  size_t pending_ = 0;  // Commands that have not ended.
  size_t watched_ = 0;  // Blocked commands and waiting callbacks.
  EventList ready_;
  EventList for_host_;
  EventList for_gpu_;
  EventList ended_;  // To be let go of outside the lock, because that may call the application.
  std::list<EventCallback> due_callbacks_;

  std::unique_ptr<i915::HardwareContext> hardware_;
  std::shared_ptr<Scratch> scratch_;
  std::unique_ptr<Submission> open_;
  std::vector<std::unique_ptr<Submission>> in_flight_;
  std::vector<std::unique_ptr<Submission>> spare_;
  uint64_t retired_ = 0;
  uint64_t gpu_idle_since_ns_ = 0;
  unsigned failed_waits_ = 0;
  uint64_t first_sound_id_ = 0;  // Earlier commands may follow work that was lost.
  bool is_lost_ = false;         // The hardware context takes no more batches.
  bool has_lost_batch_ = false;  // The batches after it computed from missing results.

  const Context::Notify notify_;
  std::recursive_mutex notify_mutex_;
  std::vector<std::string> messages_;
  bool has_had_messages_ = false;

  enum class ThreadState : uint8_t { Absent, Busy, Ticking, Asleep };
  std::thread thread_;
  std::condition_variable thread_wakeup_;
  ThreadState thread_state_ = ThreadState::Absent;
  bool is_stopping_ = false;
};

// Holds the scheduler's mutex, and on letting go does what must not be done under it.
class Scheduler::Lock {
 public:
  explicit Lock(Scheduler& scheduler) : scheduler_(scheduler), lock_(scheduler.mutex_, std::defer_lock) {
    require(!scheduler.origin_.is_inherited(), CL_OUT_OF_RESOURCES,
            "the context belongs to the process that this one was forked from; create a new one");
    lock_.lock();
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (lock_) unlock();
  }

  void lock() { lock_.lock(); }
  void unlock() noexcept;
  // For a condition variable, once there is nothing to let go of.
  std::unique_lock<std::mutex>& inner() { return lock_; }

 private:
  Scheduler& scheduler_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace cruller::runtime
