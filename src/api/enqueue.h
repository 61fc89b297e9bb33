// What every clEnqueue... entry point shares.
#pragma once

#include <memory>

#include "src/api/call.h"
#include "src/runtime/command.h"
#include "src/runtime/memory.h"
#include "src/runtime/queue.h"

namespace cruller::api {

// The last three arguments of an entry point, unchecked.
struct EventArguments {
  cl_uint wait_count;
  const cl_event* waits;
  cl_event* event;
};

// Checks the wait list, queues the command, publishes its event and, if `blocking`, waits. A null command only
// takes its place in the order.
void enqueue(Queue& queue, cl_command_type type, std::unique_ptr<Command> command, const EventArguments& events,
             bool blocking = false);

// A memory object that belongs to the queue's context.
template <typename T = Memory>
T& lookup_memory(const Queue& queue, cl_mem handle) {
  T& memory = lookup<T>(handle);
  require(&memory.context() == &queue.context(), CL_INVALID_CONTEXT, "the memory object belongs to another context");
  return memory;
}

}  // namespace cruller::api
