#include "src/api/call.h"
#include "src/api/info.h"
#include "src/runtime/scheduler.h"

using namespace cruller::api;

cl_event clCreateUserEvent(cl_context context, cl_int* error) {
  return api_create(error, [&] { return publish(make_ref<Event>(lookup<Context>(context))); });
}

cl_int clSetUserEventStatus(cl_event handle, cl_int status) {
  return api_call([&] {
    const Ref event(lookup<Event>(handle));
    require(event->type() == CL_COMMAND_USER, CL_INVALID_EVENT, "the event is not a user event");
    require(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status {} is neither CL_COMPLETE nor negative", status);
    event->context().scheduler().set_user_event_status(*event, status);
  });
}

cl_int clRetainEvent(cl_event event) { return api_retain<Event>(event); }

cl_int clReleaseEvent(cl_event event) { return api_release<Event>(event); }

cl_int clWaitForEvents(cl_uint count, const cl_event* handles) {
  return api_call([&] {
    require(handles && count != 0, CL_INVALID_VALUE, "the list of events is empty");
    // Callbacks may release the events meanwhile.
    std::vector<Ref<Event>> events;
    events.reserve(count);
    for (cl_event handle : std::span(handles, count)) {
      events.emplace_back(lookup<Event>(handle));
      require(&events.back()->context() == &events.front()->context(), CL_INVALID_CONTEXT,
              "the events belong to different contexts");
    }
    for (const Ref<Event>& event : events) event->context().scheduler().wait(*event);
    for (size_t i = 0; i < count; ++i) {
      require(events[i]->status() == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
              "event {} ended with error {}", i, events[i]->status());
    }
  });
}

cl_int clSetEventCallback(cl_event handle, cl_int status, void(CL_CALLBACK* notify)(cl_event, cl_int, void*),
                          void* user_data) {
  return api_call([&] {
    Event& event = lookup<Event>(handle);
    require(notify, CL_INVALID_VALUE, "the callback is null");
    require(status == CL_SUBMITTED || status == CL_RUNNING || status == CL_COMPLETE, CL_INVALID_VALUE,
            "a callback cannot wait for status {}", status);
    const Ref held(event);
    event.context().scheduler().add_callback({notify, user_data, status, held});
  });
}

cl_int clGetEventInfo(cl_event handle, cl_event_info name, size_t capacity, void* value, size_t* size) {
  return api_call([&] {
    const Event& event = lookup<Event>(handle);
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_EVENT_COMMAND_QUEUE:
        return reply.value<cl_command_queue>(event.queue() ? event.queue()->handle() : nullptr);
      case CL_EVENT_CONTEXT: return reply.value<cl_context>(event.context().handle());
      case CL_EVENT_COMMAND_TYPE: return reply.value<cl_command_type>(event.type());
      case CL_EVENT_REFERENCE_COUNT: return reply.value<cl_uint>(event.reference_count());
      case CL_EVENT_COMMAND_EXECUTION_STATUS:
        if (event.queue() && !event.has_ended()) event.context().scheduler().poll();
        return reply.value<cl_int>(event.status());
      default: reject_query(name);
    }
  });
}

cl_int clGetEventProfilingInfo(cl_event handle, cl_profiling_info name, size_t capacity, void* value, size_t* size) {
  return api_call([&] {
    const Event& event = lookup<Event>(handle);
    require(event.queue() && event.queue()->is_profiled(), CL_PROFILING_INFO_NOT_AVAILABLE,
            "the event is not from a queue with CL_QUEUE_PROFILING_ENABLE");
    require(event.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not complete");
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_PROFILING_COMMAND_QUEUED: return reply.value<cl_ulong>(event.times().queued);
      case CL_PROFILING_COMMAND_SUBMIT: return reply.value<cl_ulong>(event.times().submitted);
      case CL_PROFILING_COMMAND_START: return reply.value<cl_ulong>(event.times().started);
      case CL_PROFILING_COMMAND_END:
      case CL_PROFILING_COMMAND_COMPLETE: return reply.value<cl_ulong>(event.times().ended);
      default: reject_query(name);
    }
  });
}
