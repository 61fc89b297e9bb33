// The graph of events: what waits for what, and how ends and errors pass along it.
#include "src/runtime/scheduler.h"

#include <algorithm>

#include "src/runtime/error.h"
#include "src/runtime/submission.h"
#include "src/support/trace.h"

namespace cruller::runtime {
namespace {

// Beyond this, enqueueing waits for the GPU, so that memory stays bounded.
constexpr size_t kMostPendingCommands = 8192;

// A thread that waits for a batch only in the hope that it helps looks up this often.
constexpr int64_t kHopefulWaitNs = 5'000'000;

bool needs_host(const Command* command) { return command && !command->runs_on_gpu(); }

}  // namespace

void Scheduler::Lock::unlock() noexcept {
  EventList ended = std::exchange(scheduler_.ended_, {});
  const bool has_had_messages = scheduler_.has_had_messages_;
  if (!scheduler_.for_host_.empty() || !scheduler_.due_callbacks_.empty()) {
    scheduler_.wake_thread(true);
  } else if (scheduler_.open_ || !scheduler_.in_flight_.empty()) {
    scheduler_.wake_thread(false);
  }
  lock_.unlock();
  if (has_had_messages) scheduler_.deliver_messages();
  while (!ended.empty()) {
    Event& event = ended.pop();
    event.command_.reset();
    event.drop_reference();
  }
}

void Scheduler::enqueue(Event& event, std::span<Event* const> waits, bool blocking) {
  Queue& queue = *event.queue_;
  if (is_traced_ || queue.is_profiled()) event.times_.queued = support::host_time_ns();

  Lock lock(*this);
  if (pending_ >= kMostPendingCommands && !in_flight_.empty()) wait_for_batch(lock, retired_ + 1, -1);
  report_fault(queue);

  event.add_reference();
  event.id_ = next_id_++;
  ++pending_;
  add_dependencies(event, waits);
  event.earlier_ = std::exchange(queue.newest_, &event);
  if (event.earlier_) event.earlier_->later_ = &event;
  if (event.type_ == CL_COMMAND_BARRIER) queue.barrier_ = &event;

  if (event.blockers_ != 0) {
    ++watched_;
  } else if (needs_host(event.command_.get()) && event.error_ == CL_SUCCESS) {
    run_on_host(lock, event);
  } else {
    ready_.push(event);
    advance();
  }
  if (blocking) wait(lock, event);
  if (event.status() < 0 && (blocking || event.is_fault_)) {
    queue.unreported_fault_ = CL_SUCCESS;
    fail(event.error_of_call(), "the command failed, or one that it waits for did");
  }
}

void Scheduler::add_dependencies(Event& event, std::span<Event* const> waits) {
  for (Event* earlier : waits) add_dependency(event, *earlier);
  Queue& queue = *event.queue_;
  const bool is_fence = event.type_ == CL_COMMAND_MARKER || event.type_ == CL_COMMAND_BARRIER;
  event.follows_all_ = queue.is_in_order() || (is_fence && waits.empty());
  if (!event.follows_all_) {
    if (queue.barrier_) add_dependency(event, *queue.barrier_);
    return;
  }
  for (Event* earlier = queue.newest_; earlier; earlier = earlier->earlier_) {
    add_dependency(event, *earlier);
    if (earlier->follows_all_) break;
  }
}

void Scheduler::add_dependency(Event& event, Event& earlier) noexcept {
  if (earlier.has_ended()) {
    if (earlier.error_ != CL_SUCCESS && !event.is_fault_) event.error_ = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    return;
  }
  if (earlier.batch_ != 0 && !needs_host(event.command_.get())) return inherit(event, earlier);
  try {
    earlier.dependents_.push_back(&event);
    ++event.blockers_;
  } catch (const std::bad_alloc&) {
    mark_faulty(event, CL_OUT_OF_HOST_MEMORY);
    event.follows_all_ = false;
  }
}

void Scheduler::inherit(Event& event, const Event& earlier) {
  event.after_batch_ = std::max(event.after_batch_, earlier.batch_);
  if (earlier.is_fault_) {
    mark_faulty(event, earlier.error_);
  } else if (earlier.error_ != CL_SUCCESS && !event.is_fault_) {
    event.error_ = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  }
}

void Scheduler::mark_faulty(Event& event, cl_int code) {
  event.error_ = code;
  event.is_fault_ = true;
}

// Called when the event joins a batch, and again when it ends.
void Scheduler::release_dependents(Event& event) {
  const bool has_ended = event.has_ended();
  std::erase_if(event.dependents_, [&](Event* dependent) {
    if (!has_ended && needs_host(dependent->command_.get())) return false;
    inherit(*dependent, event);
    if (--dependent->blockers_ == 0) {
      --watched_;
      ready_.push(*dependent);
    }
    return true;
  });
}

// A loop over lists rather than recursion, since chains of events may be very long.
void Scheduler::advance() {
  for (;;) {
    if (!ready_.empty()) {
      Event& event = ready_.pop();
      if (event.id_ < first_sound_id_ || is_lost_) mark_faulty(event, CL_OUT_OF_RESOURCES);
      if (event.error_ != CL_SUCCESS || !event.command_) {
        ride_along(event);
      } else {
        (event.command_->runs_on_gpu() ? for_gpu_ : for_host_).push(event);
      }
    } else if (!for_gpu_.empty() && (open_ || in_flight_.size() < kMostBatchesInFlight)) {
      encode_next();
    } else {
      return;
    }
  }
}

// An event with nothing to run ends when all that it follows has.
void Scheduler::ride_along(Event& event) {
  const uint64_t batch = std::min(event.after_batch_, open_ ? open_number() : open_number() - 1);
  if (batch > retired_) {
    place(event, batch);
  } else {
    complete(event);
  }
}

void Scheduler::set_status(Event& event, cl_int status) {
  event.status_.store(status, std::memory_order_release);
  for (auto next = event.callbacks_.begin(); next != event.callbacks_.end();) {
    const auto callback = next++;
    if (status > callback->status) continue;
    if (status < 0) callback->status = status;
    due_callbacks_.splice(due_callbacks_.end(), event.callbacks_, callback);
    --watched_;
  }
}

void Scheduler::complete(Event& event) {
  Queue& queue = *event.queue_;
  if (event.earlier_) event.earlier_->later_ = event.later_;
  (event.later_ ? event.later_->earlier_ : queue.newest_) = event.earlier_;
  if (queue.barrier_ == &event) queue.barrier_ = nullptr;
  if (event.is_fault_) queue.unreported_fault_ = event.error_;
  --pending_;

  EventTimes& times = event.times_;
  if (times.queued != 0 && times.ended == 0) times.submitted = times.started = times.ended = support::host_time_ns();
  set_status(event, event.error_);
  release_dependents(event);
  ended_.push(event);
  progress_.notify_all();
}

void Scheduler::run_on_host(Lock& lock, Event& event) {
  set_status(event, CL_RUNNING);
  lock.unlock();
  EventTimes& times = event.times_;
  if (times.queued != 0) times.submitted = times.started = support::host_time_ns();
  cl_int error = CL_SUCCESS;
  try {
    static_cast<HostCommand&>(*event.command_).run();
  } catch (const std::exception&) {
    error = report_current_exception("a queued command");
  }
  if (times.queued != 0) times.ended = support::host_time_ns();
  if (is_traced_) {
    support::trace("transfer", command_name(event.type_), support::Track::ThisThread, times.started, times.ended);
  }
  lock.lock();
  if (error != CL_SUCCESS) mark_faulty(event, error);
  complete(event);
  advance();
}

void Scheduler::wait(Lock& lock, Event& event) {
  while (!event.has_ended()) {
    if (event.batch_ != 0 && event.batch_ < open_number()) {
      wait_for_batch(lock, event.batch_, -1);
    } else if (open_) {
      submit();
      advance();
    } else if (!for_host_.empty()) {
      run_on_host(lock, for_host_.pop());
    } else if (!in_flight_.empty()) {
      wait_for_batch(lock, retired_ + 1, kHopefulWaitNs);
    } else if (!ended_.empty()) {
      lock.unlock();
      lock.lock();
    } else {
      progress_.wait(lock.inner());
    }
  }
}

void Scheduler::wait(Event& event) {
  if (event.status() == CL_COMPLETE) return;
  Lock lock(*this);
  wait(lock, event);
  if (event.is_fault_) event.queue_->unreported_fault_ = CL_SUCCESS;
}

void Scheduler::finish(Queue& queue) {
  Lock lock(*this);
  // Other threads may go on adding commands, which are not waited for.
  const uint64_t end_id = next_id_;
  for (;;) {
    Event* newest = queue.newest_;
    while (newest && newest->id_ >= end_id) newest = newest->earlier_;
    if (!newest) break;
    // The event is let go of outside the lock.
    Ref<Event> held(newest);
    wait(lock, *newest);
    lock.unlock();
    held = {};
    lock.lock();
  }
  report_fault(queue);
}

void Scheduler::flush() noexcept {
  if (origin_.is_inherited()) return;
  const Lock lock(*this);
  while (open_) {
    submit();
    advance();
  }
}

void Scheduler::flush(Queue& queue) {
  flush();
  const Lock lock(*this);
  report_fault(queue);
}

void Scheduler::report_fault(Queue& queue) {
  const cl_int fault = std::exchange(queue.unreported_fault_, CL_SUCCESS);
  require(!is_lost_, CL_OUT_OF_RESOURCES, "the GPU was reset, so this context is unusable; create a new one");
  require(fault == CL_SUCCESS, fault, "an earlier command of this queue failed");
}

bool Scheduler::is_busy_on_gpu(const Queue& queue) {
  const Lock lock(*this);
  return queue.newest_ && !needs_host(queue.newest_->command_.get());
}

void Scheduler::set_user_event_status(Event& event, cl_int status) {
  std::list<EventCallback> callbacks;
  {
    const Lock lock(*this);
    require(!event.has_ended(), CL_INVALID_OPERATION, "the event's status has been set already");
    callbacks.swap(event.callbacks_);
    watched_ -= callbacks.size();
    event.error_ = status;
    set_status(event, status);
    release_dependents(event);
    advance();
    // The commands behind the event may have been flushed long ago.
    if (open_) submit();
    advance();
    progress_.notify_all();
  }
  for (const EventCallback& callback : callbacks) {
    callback.function(event.handle(), status < 0 ? status : callback.status, callback.user_data);
  }
}

void Scheduler::add_callback(EventCallback callback) {
  Event& event = *callback.event;
  {
    const Lock lock(*this);
    if (event.status() > callback.status) {
      event.callbacks_.push_back(std::move(callback));
      if (event.queue_ && watched_ == 0) wake_thread(true);
      ++watched_;
      return;
    }
  }
  const cl_int status = event.status();
  callback.function(event.handle(), status < 0 ? status : callback.status, callback.user_data);
}

}  // namespace cruller::runtime
