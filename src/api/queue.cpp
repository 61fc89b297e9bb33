// Command queues, and the commands that only order others.
#include "src/api/enqueue.h"
#include "src/api/info.h"
#include "src/runtime/scheduler.h"

using namespace cruller::api;

namespace {

cl_command_queue create_queue(Context& context, cl_command_queue_properties flags,
                              std::vector<cl_queue_properties> properties) {
  require(!(flags & ~Queue::kSupportedFlags), CL_INVALID_VALUE, "{:#x} is not a valid set of queue flags", flags);
  return publish(make_ref<Queue>(context, flags, std::move(properties)));
}

}  // namespace

cl_command_queue clCreateCommandQueue(cl_context handle, cl_device_id device, cl_command_queue_properties flags,
                                      cl_int* error) {
  return api_create(error, [&] {
    Context& context = lookup<Context>(handle);
    lookup<Device>(device);
    return create_queue(context, flags, {});
  });
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context handle, cl_device_id device,
                                                    const cl_queue_properties* properties, cl_int* error) {
  return api_create(error, [&] {
    Context& context = lookup<Context>(handle);
    lookup<Device>(device);
    if (!properties) return create_queue(context, 0, {});
    std::optional<cl_command_queue_properties> flags;
    bool has_size = false;
    const cl_queue_properties* next = properties;
    for (; *next != 0; next += 2) {
      require(*next == CL_QUEUE_PROPERTIES || *next == CL_QUEUE_SIZE, CL_INVALID_VALUE,
              "{:#x} is not a queue property that this driver knows", *next);
      require(*next == CL_QUEUE_SIZE ? !has_size : !flags, CL_INVALID_VALUE, "the property {:#x} is given twice",
              *next);
      if (*next == CL_QUEUE_PROPERTIES) flags = next[1];
      has_size |= *next == CL_QUEUE_SIZE;
    }
    require(!(flags.value_or(0) & CL_QUEUE_ON_DEVICE), CL_INVALID_QUEUE_PROPERTIES,
            "the device has no queues of its own");
    require(!has_size, CL_INVALID_VALUE, "CL_QUEUE_SIZE is only for queues on the device");
    return create_queue(context, flags.value_or(0), {properties, next + 1});
  });
}

cl_int clRetainCommandQueue(cl_command_queue queue) { return api_retain<Queue>(queue); }

cl_int clReleaseCommandQueue(cl_command_queue queue) { return api_release<Queue>(queue); }

cl_int clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name, size_t capacity, void* value,
                             size_t* size) {
  return api_call([&] {
    const Queue& queue = lookup<Queue>(handle);
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_QUEUE_CONTEXT: return reply.value<cl_context>(queue.context().handle());
      case CL_QUEUE_DEVICE: return reply.value<cl_device_id>(queue.device().handle());
      case CL_QUEUE_REFERENCE_COUNT: return reply.value<cl_uint>(queue.reference_count());
      case CL_QUEUE_PROPERTIES: return reply.value<cl_command_queue_properties>(queue.flags());
      case CL_QUEUE_PROPERTIES_ARRAY: return reply.array(queue.properties());
      case CL_QUEUE_DEVICE_DEFAULT: return reply.value<cl_command_queue>(nullptr);
      case CL_QUEUE_SIZE: fail(CL_INVALID_COMMAND_QUEUE, "only queues on the device have a size");
      default: reject_query(name);
    }
  });
}

cl_int clFlush(cl_command_queue handle) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(handle);
    queue.scheduler().flush(queue);
  });
}

cl_int clFinish(cl_command_queue handle) {
  return api_call([&] {
    // A callback may release the queue meanwhile.
    const Ref queue(lookup<Queue>(handle));
    queue->scheduler().finish(*queue);
  });
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] { enqueue(lookup<Queue>(queue), CL_COMMAND_MARKER, nullptr, {wait_count, waits, event}); });
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint wait_count, const cl_event* waits,
                                    cl_event* event) {
  return api_call([&] { enqueue(lookup<Queue>(queue), CL_COMMAND_BARRIER, nullptr, {wait_count, waits, event}); });
}

cl_int clEnqueueMarker(cl_command_queue handle, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(handle);
    require(event, CL_INVALID_VALUE, "there is nowhere to put the event");
    enqueue(queue, CL_COMMAND_MARKER, nullptr, {0, nullptr, event});
  });
}

cl_int clEnqueueBarrier(cl_command_queue queue) {
  return api_call([&] { enqueue(lookup<Queue>(queue), CL_COMMAND_BARRIER, nullptr, {}); });
}

cl_int clEnqueueWaitForEvents(cl_command_queue handle, cl_uint count, const cl_event* events) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(handle);
    require(events && count != 0, CL_INVALID_VALUE, "the list of events is empty");
    for (cl_event event : std::span(events, count)) lookup<Event>(event);
    enqueue(queue, CL_COMMAND_BARRIER, nullptr, {count, events, nullptr});
  });
}
