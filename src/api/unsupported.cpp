// Core entry points of optional features that the device does not have. Each gives the code that says so.
#include "src/api/call.h"
#include "src/runtime/memory.h"
#include "src/runtime/queue.h"

using namespace cruller::api;

cl_int clCreateSubDevices(cl_device_id device, const cl_device_partition_property*, cl_uint, cl_device_id*, cl_uint*) {
  return api_call([&] {
    lookup<Device>(device);
    fail(CL_INVALID_VALUE, "the device cannot be partitioned");
  });
}

cl_int clSetCommandQueueProperty(cl_command_queue queue, cl_command_queue_properties, cl_bool,
                                 cl_command_queue_properties*) {
  return api_call([&] {
    lookup<Queue>(queue);
    fail(CL_INVALID_OPERATION, "a queue's properties cannot change after OpenCL 1.0");
  });
}

cl_int clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device, cl_command_queue) {
  return api_call([&] {
    lookup<Context>(context);
    lookup<Device>(device);
    fail(CL_INVALID_OPERATION, "the device has no queues of its own");
  });
}

cl_int clEnqueueNativeKernel(cl_command_queue queue, void(CL_CALLBACK*)(void*), void*, size_t, cl_uint, const cl_mem*,
                             const void**, cl_uint, const cl_event*, cl_event*) {
  return api_call([&] {
    lookup<Queue>(queue);
    fail(CL_INVALID_OPERATION, "the device cannot run native kernels");
  });
}

cl_mem clCreatePipe(cl_context context, cl_mem_flags, cl_uint, cl_uint, const cl_pipe_properties*, cl_int* error) {
  return api_create(error, [&]() -> cl_mem {
    lookup<Context>(context);
    fail(CL_INVALID_OPERATION, "the device has no pipes");
  });
}

cl_int clGetPipeInfo(cl_mem, cl_pipe_info, size_t, void*, size_t*) {
  return api_call([] { fail(CL_INVALID_MEM_OBJECT, "the device has no pipes"); });
}
