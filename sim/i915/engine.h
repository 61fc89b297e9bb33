// The queue of submitted batches, and the thread that stands for the GPU.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <vector>

#include "sim/commands/streamer.h"
#include "sim/i915/object.h"

namespace cruller::sim::i915 {

using Lock = std::unique_lock<std::mutex>;
using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

struct Context {
  ContextState hardware;  // Belongs to whichever thread is running a batch.

  bool recoverable = true;
  bool persistent = true;
  bool no_error_capture = false;
  int64_t priority = 0;
  std::optional<unsigned> engine_count;  // Set if the context has its own map of engines.

  std::vector<Clock::time_point> hangs;
  bool banned = false;
};

struct Request {
  std::shared_ptr<Context> context;
  std::vector<std::shared_ptr<Object>> objects;
  std::vector<Binding> bindings;
  Batch batch;
  int awaited_fd = -1;            // A sync file, which the request owns.
  std::vector<int> listener_fds;  // The far ends of its own sync files.
};

// Every member needs the device's mutex.
class Engine {
 public:
  Engine(const Machine& machine, std::mutex& mutex) : machine_(machine), mutex_(mutex) {}

  Fence next_fence() const { return completed_ + queue_.size() + 1; }
  void submit(Lock& lock, Request request);

  bool is_signalled(Fence fence) const { return fence <= completed_; }
  void wait(Lock& lock, Fence fence);

  // Sleeps until `ready`, which it tests after each completion or notify(). False if the deadline came first.
  bool wait_until(Lock& lock, Deadline deadline, const std::function<bool()>& ready);
  void notify() { progress_->notify_all(); }

  // A descriptor that becomes readable when the fence signals, or -1 with errno set.
  int make_sync_file(Fence fence);

  // For the child of a fork: the parent finishes what was queued.
  void abandon();

 private:
  void serve();
  void run_first(Lock& lock);
  void tell(int listener_fd, Fence fence) const;

  const Machine& machine_;
  std::mutex& mutex_;
  std::unique_ptr<std::condition_variable> work_ = std::make_unique<std::condition_variable>();
  std::unique_ptr<std::condition_variable> progress_ = std::make_unique<std::condition_variable>();
  bool has_thread_ = false;
  bool running_ = false;

  std::deque<Request> queue_;
  Fence completed_ = 0;
  std::unordered_set<Fence> failed_;
  uint64_t launches_ = 0;
};

// 1 for a sync file that has signalled, 0 for one that has not, or a negative errno if its batch failed.
// Empty for any other kind of descriptor.
std::optional<int> sync_file_status(int fd);

void wait_for_sync_file(int fd);

}  // namespace cruller::sim::i915
