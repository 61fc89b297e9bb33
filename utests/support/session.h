// A context on the first GPU of the first platform, for stress tests and benchmarks. A failed call throws.
#pragma once

#include <CL/cl.h>

#include <stdexcept>
#include <string>

namespace cruller::harness {

inline void check(cl_int code, int line = __builtin_LINE()) {
  if (code != CL_SUCCESS) {
    throw std::runtime_error("OpenCL error " + std::to_string(code) + " at line " + std::to_string(line));
  }
}

// Calls an entry point whose last parameter receives the error code.
template <typename Function, typename... Args>
auto create(Function function, Args... args) {
  cl_int code = CL_SUCCESS;
  const auto result = function(args..., &code);
  check(code);
  return result;
}

template <typename... Values>
void set_arguments(cl_kernel kernel, const Values&... values) {
  cl_uint index = 0;
  (check(clSetKernelArg(kernel, index++, sizeof(Values), static_cast<const void*>(&values))), ...);
}

inline void launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event* event = nullptr) {
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, event));
}

struct Session {
  Session() {
    cl_platform_id platform = nullptr;
    check(clGetPlatformIDs(1, &platform, nullptr));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr));
    context = create(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
    queue = new_queue();
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
  }

  cl_command_queue new_queue(cl_command_queue_properties flags = 0) const {
    const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
    return create(clCreateCommandQueueWithProperties, context, device, properties);
  }

  cl_mem new_buffer(size_t bytes) const { return create(clCreateBuffer, context, CL_MEM_READ_WRITE, bytes, nullptr); }

  cl_program build(const char* source) const {
    cl_program program = create(clCreateProgramWithSource, context, 1, &source, nullptr);
    check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
    return program;
  }

  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

}  // namespace cruller::harness
