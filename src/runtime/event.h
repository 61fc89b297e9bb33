#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <vector>

#include "src/runtime/command.h"
#include "src/runtime/queue.h"

namespace cruller::runtime {

// In nanoseconds on the host's clock.
struct EventTimes {
  uint64_t queued = 0;
  uint64_t submitted = 0;
  uint64_t started = 0;
  uint64_t ended = 0;
};

struct EventCallback {
  void(CL_CALLBACK* function)(cl_event, cl_int, void*);
  void* user_data;
  cl_int status;  // The one that it waits for, and then the one that it is told.
  Ref<Event> event;
};

// A command's place in the order of work, whether or not the application asked for a handle to it.
class Event : public ApiObject<cl_event, ObjectKind::Event, CL_INVALID_EVENT> {
 public:
  // A user event.
  explicit Event(Context& context)
      : context_(&context), owner_(context), type_(CL_COMMAND_USER), status_(CL_SUBMITTED) {}

  Event(Queue& queue, cl_command_type type, std::unique_ptr<Command> command)
      : context_(&queue.context()),
        queue_(&queue),
        owner_(queue),
        type_(type),
        status_(CL_QUEUED),
        command_(std::move(command)) {}

  Context& context() const { return *context_; }
  Queue* queue() const { return queue_; }
  cl_command_type type() const { return type_; }
  cl_int status() const { return status_.load(std::memory_order_acquire); }
  bool has_ended() const { return status() <= CL_COMPLETE; }
  const EventTimes& times() const { return times_; }  // Once it is complete.

  // What a call that waited for this failed event returns.
  cl_int error_of_call() const { return is_fault_ ? status() : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST; }

 private:
  friend class EventList;
  friend class Scheduler;
  friend class Submission;

  Context* context_;
  Queue* queue_ = nullptr;
  Ref<Object> owner_;  // The queue, or else the context.
  cl_command_type type_;
  std::atomic<cl_int> status_;

  // The scheduler's lock guards the rest.
  std::unique_ptr<Command> command_;
  uint64_t id_ = 0;           // Rises with each command of the context.
  uint64_t batch_ = 0;        // The batch with which it ends, once it has one.
  uint64_t after_batch_ = 0;  // The last batch that holds something that it follows.
  uint32_t blockers_ = 0;
  cl_int error_ = CL_SUCCESS;
  bool is_fault_ = false;     // The error comes from the driver or the GPU, not from a user event.
  bool follows_all_ = false;  // It waits for all earlier commands of its queue.
  bool has_begun_ = false;
  std::vector<Event*> dependents_;
  std::list<EventCallback> callbacks_;
  EventTimes times_;
  Event* next_ = nullptr;     // In its EventList.
  Event* earlier_ = nullptr;  // Among the pending commands of its queue.
  Event* later_ = nullptr;
};

// A queue of events that never allocates. An event is in one list at a time.
class EventList {
 public:
  bool empty() const { return first_ == nullptr; }
  Event& front() const { return *first_; }

  void push(Event& event) {
    event.next_ = nullptr;
    (first_ ? last_->next_ : first_) = &event;
    last_ = &event;
  }
  Event& pop() { return *std::exchange(first_, first_->next_); }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (Event* event = first_; event; event = event->next_) visit(*event);
  }

 private:
  Event* first_ = nullptr;
  Event* last_ = nullptr;
};

// "read buffer", for logs and traces.
std::string_view command_name(cl_command_type type);

}  // namespace cruller::runtime
