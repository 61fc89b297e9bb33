// Runs a kernel on the program's own memory and on the driver's, for the sanitizers and Valgrind to watch.
#include <CL/cl.h>

#include <cstdio>

namespace {

constexpr size_t kCount = 4096;
alignas(4096) cl_uint inputs[kCount];
cl_uint outputs[kCount];

}  // namespace

int main() {
  const char* source = R"(kernel void reverse(global uint* in, global uint* out) {
    local uint shared[64];
    shared[get_local_id(0)] = in[get_global_id(0)]++;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared[63 - get_local_id(0)];
  })";
  for (size_t i = 0; i < kCount; ++i) inputs[i] = i;

  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "reverse", nullptr);
  cl_mem in = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof inputs, inputs, nullptr);
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof outputs, nullptr, nullptr);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &in);
  clSetKernelArg(kernel, 1, sizeof(cl_mem), &out);
  const size_t group = 64;
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kCount, &group, 0, nullptr, nullptr);
  clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof outputs, outputs, 0, nullptr, nullptr);
  clEnqueueReadBuffer(queue, in, CL_TRUE, 0, sizeof inputs, inputs, 0, nullptr, nullptr);
  clReleaseMemObject(in);
  clReleaseMemObject(out);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);

  for (size_t i = 0; i < kCount; ++i) {
    if (outputs[i] == (i ^ 63) && inputs[i] == i + 1) continue;
    std::printf("element %zu is wrong: %u, %u\n", i, inputs[i], outputs[i]);
    return 1;
  }
}
