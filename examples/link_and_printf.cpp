// Compiles two units, links them, runs a kernel that calls printf, and checks its result.
//
// This is plain OpenCL, through the ICD loader. It exits with 77 if there is no GPU.
#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

constexpr int kNoGpu = 77;
constexpr size_t kCount = 64;

constexpr const char* kLibrary = R"(
uint collatz_steps(uint n) {
  uint steps = 0;
  for (; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}
)";

constexpr const char* kKernel = R"(
uint collatz_steps(uint n);

kernel void collatz(global uint* steps) {
  const uint n = get_global_id(0) + 1;
  steps[n - 1] = collatz_steps(n);
  if (steps[n - 1] > 105) printf("  the GPU says: %2u takes %u steps to reach 1\n", n, steps[n - 1]);
}
)";

cl_uint expected_steps(cl_uint n) { return n == 1 ? 0 : 1 + expected_steps(n % 2 ? 3 * n + 1 : n / 2); }

void check(cl_int status, const char* what) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "%s failed with error %d\n", what, status);
  std::exit(EXIT_FAILURE);
}

void check_build(cl_int status, const char* what, cl_program program, cl_device_id device) {
  size_t size = 0;
  if (status != CL_SUCCESS && clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size) == 0) {
    std::string log(size, '\0');
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
    std::fputs(log.c_str(), stderr);
  }
  check(status, what);
}

cl_program compile(cl_context context, cl_device_id device, const char* source) {
  cl_int status = CL_SUCCESS;
  cl_program unit = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
  check(status, "clCreateProgramWithSource");
  status = clCompileProgram(unit, 1, &device, "", 0, nullptr, nullptr, nullptr, nullptr);
  check_build(status, "clCompileProgram", unit, device);
  return unit;
}

}  // namespace

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
  cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr);
  if (status == CL_DEVICE_NOT_FOUND) return kNoGpu;
  check(status, "clGetDeviceIDs");
  char name[256];
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, nullptr), "clGetDeviceInfo");
  std::printf("Running on %s\n", name);

  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status, "clCreateContext");
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, &status);
  check(status, "clCreateCommandQueueWithProperties");

  const std::array units = {compile(context, device, kLibrary), compile(context, device, kKernel)};
  cl_program program = clLinkProgram(context, 1, &device, "", units.size(), units.data(), nullptr, nullptr, &status);
  check_build(status, "clLinkProgram", program, device);
  cl_kernel kernel = clCreateKernel(program, "collatz", &status);
  check(status, "clCreateKernel");

  std::array<cl_uint, kCount> steps{};
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof steps, nullptr, &status);
  check(status, "clCreateBuffer");
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kCount, nullptr, 0, nullptr, nullptr),
        "clEnqueueNDRangeKernel");
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof steps, steps.data(), 0, nullptr, nullptr),
        "clEnqueueReadBuffer");

  clReleaseMemObject(buffer);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  for (cl_program unit : units) clReleaseProgram(unit);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);

  for (cl_uint n = 1; n <= kCount; ++n) {
    if (steps[n - 1] == expected_steps(n)) continue;
    std::fprintf(stderr, "Wrong: %u takes %u steps, not %u\n", n, expected_steps(n), steps[n - 1]);
    return EXIT_FAILURE;
  }
  std::printf("All %zu results are right.\n", kCount);
}
