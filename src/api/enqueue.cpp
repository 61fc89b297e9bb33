#include "src/api/enqueue.h"

#include <array>
#include <vector>

#include "src/runtime/scheduler.h"

namespace cruller::api {

void enqueue(Queue& queue, cl_command_type type, std::unique_ptr<Command> command, const EventArguments& events,
             bool blocking) {
  require((events.wait_count == 0) == (events.waits == nullptr), CL_INVALID_EVENT_WAIT_LIST,
          "the wait list is {}, but its length is {}", events.waits ? "given" : "null", events.wait_count);
  std::array<Event*, 16> few;
  std::vector<Event*> many(events.wait_count > few.size() ? events.wait_count : 0);
  const std::span<Event*> waits(many.empty() ? few.data() : many.data(), events.wait_count);
  for (size_t i = 0; i < waits.size(); ++i) {
    waits[i] = &lookup<Event>(events.waits[i], CL_INVALID_EVENT_WAIT_LIST);
    require(&waits[i]->context() == &queue.context(), CL_INVALID_CONTEXT,
            "event {} of the wait list belongs to another context", i);
  }

  const auto event = make_ref<Event>(queue, type, std::move(command));
  // Making the handle may fail, which it must not do once the command is under way.
  if (events.event) event->handle();
  queue.scheduler().enqueue(*event, waits, blocking);
  if (events.event) *events.event = publish(event);
}

}  // namespace cruller::api
