// What common calls cost on the host, with whichever driver the environment selects. host_cost.py compares drivers.
//
// Usage: host_cost [NAME...]    Prints one JSON object of nanoseconds of CPU time, of all threads, for each operation.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <functional>
#include <string_view>
#include <vector>

#include "utests/support/session.h"

namespace {

using namespace cruller::harness;

constexpr size_t kSmall = 64;
constexpr size_t kLarge = 16 << 20;
constexpr size_t kItems = 4096;
constexpr const char* kSource = R"(
  kernel void axpy(global float* out, global const float* x, global const float* y, float a) {
    const size_t i = get_global_id(0);
    out[i] = a * x[i] + y[i];
  })";

double cpu_ns() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

double resident_bytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

class Report {
 public:
  explicit Report(std::vector<std::string_view> names) : names_(std::move(names)) {}

  void add(const char* name, double value) {
    std::printf("%s\n\"%s\": %.1f", separator_, name, value);
    separator_ = ",";
  }

  // The median of several runs, each of `count` operations and a finish of the queue.
  void time(const char* name, cl_command_queue queue, int count, const std::function<void()>& operation) {
    if (!names_.empty() && std::ranges::find(names_, name) == names_.end()) return;
    std::vector<double> runs(7);
    for (double& run : runs) {
      const double start = cpu_ns();
      for (int i = 0; i < count; ++i) operation();
      check(clFinish(queue));
      run = (cpu_ns() - start) / count;
    }
    std::ranges::sort(runs);
    add(name, runs[runs.size() / 2]);
  }

 private:
  std::vector<std::string_view> names_;
  const char* separator_ = "{";
};

void time_launches(Report& report, const Session& session) {
  cl_command_queue queue = session.queue;
  cl_kernel kernel = create(clCreateKernel, session.build(kSource), "axpy");
  cl_mem a = session.new_buffer(kLarge);
  cl_mem b = session.new_buffer(kLarge);
  cl_mem c = session.new_buffer(kLarge);

  const double start = cpu_ns();
  set_arguments(kernel, a, b, c, 2.0F);
  launch(queue, kernel, kItems);
  check(clFinish(queue));
  report.add("first launch", cpu_ns() - start);

  report.time("set four arguments", queue, 20000, [&] {
    std::swap(a, b);
    set_arguments(kernel, a, b, c, 2.0F);
  });
  report.time("launch", queue, 2000, [&] { launch(queue, kernel, kItems); });
  report.time("launch of a million items", queue, 500, [&] { launch(queue, kernel, 1 << 20); });
  report.time("launch and finish", queue, 500, [&] {
    launch(queue, kernel, kItems);
    check(clFinish(queue));
  });
  const auto launch_with_event = [&](cl_command_queue on) {
    cl_event event = nullptr;
    launch(on, kernel, kItems, &event);
    check(clReleaseEvent(event));
  };
  report.time("launch with an event", queue, 2000, [&] { launch_with_event(queue); });
  cl_command_queue profiled = session.new_queue(CL_QUEUE_PROFILING_ENABLE);
  report.time("profiled launch", profiled, 1000, [&] { launch_with_event(profiled); });

  char bytes[kSmall] = {};
  report.time("write, launch and read", queue, 500, [&] {
    check(clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, kSmall, bytes, 0, nullptr, nullptr));
    launch(queue, kernel, kItems);
    check(clEnqueueReadBuffer(queue, a, CL_TRUE, 0, kSmall, bytes, 0, nullptr, nullptr));
  });
  report.time("100 launches behind a user event", queue, 10, [&] {
    cl_event gate = create(clCreateUserEvent, session.context);
    check(clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr));
    for (int i = 0; i < 100; ++i) launch(queue, kernel, kItems);
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    check(clReleaseEvent(gate));
  });
}

void time_memory(Report& report, const Session& session) {
  cl_command_queue queue = session.queue;
  std::vector<char> host(kLarge, 1);
  for (const bool is_large : {false, true}) {
    const size_t size = is_large ? kLarge : kSmall;
    const auto time = [&](std::string name, const std::function<void()>& operation) {
      report.time(name.append(is_large ? " 16 MiB" : " 64 bytes").c_str(), queue, is_large ? 5 : 2000, operation);
    };
    cl_mem a = session.new_buffer(size);
    cl_mem b = session.new_buffer(size);
    time("create and release", [&] { check(clReleaseMemObject(session.new_buffer(size))); });
    time("create with contents", [&] {
      check(clReleaseMemObject(create(clCreateBuffer, session.context, CL_MEM_COPY_HOST_PTR, size, host.data())));
    });
    time("write", [&] { check(clEnqueueWriteBuffer(queue, a, CL_TRUE, 0, size, host.data(), 0, nullptr, nullptr)); });
    time("read", [&] { check(clEnqueueReadBuffer(queue, a, CL_TRUE, 0, size, host.data(), 0, nullptr, nullptr)); });
    time("copy", [&] { check(clEnqueueCopyBuffer(queue, a, b, 0, 0, size, 0, nullptr, nullptr)); });
    time("fill", [&] { check(clEnqueueFillBuffer(queue, a, host.data(), 4, 0, size, 0, nullptr, nullptr)); });
    time("copy a rectangle of", [&] {
      const size_t origin[] = {0, 0, 0};
      const size_t region[] = {size / 4, 4, 1};
      check(clEnqueueCopyBufferRect(queue, a, b, origin, origin, region, 0, 0, 0, 0, 0, nullptr, nullptr));
    });
    time("map and unmap", [&] {
      void* pointer = create(clEnqueueMapBuffer, queue, a, CL_TRUE, CL_MAP_WRITE, 0, size, 0, nullptr, nullptr);
      check(clEnqueueUnmapMemObject(queue, a, pointer, 0, nullptr, nullptr));
    });
  }
}

// A frame of full HD video, as FFmpeg moves its luma plane.
void time_images(Report& report, const Session& session) {
  cl_command_queue queue = session.queue;
  const size_t origin[] = {0, 0, 0};
  const size_t region[] = {1920, 1080, 1};
  std::vector<char> host(region[0] * region[1], 1);
  const cl_image_format format{CL_R, CL_UNORM_INT8};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, region[0], region[1]};
  const auto new_image = [&] { return create(clCreateImage, session.context, 0, &format, &shape, nullptr); };
  cl_mem a = new_image();
  cl_mem b = new_image();
  report.time("create and release an image", queue, 50, [&] { check(clReleaseMemObject(new_image())); });
  report.time("write an image", queue, 20, [&] {
    check(clEnqueueWriteImage(queue, a, CL_TRUE, origin, region, 0, 0, host.data(), 0, nullptr, nullptr));
  });
  report.time("read an image", queue, 20, [&] {
    check(clEnqueueReadImage(queue, a, CL_TRUE, origin, region, 0, 0, host.data(), 0, nullptr, nullptr));
  });
  report.time("copy an image", queue, 200,
              [&] { check(clEnqueueCopyImage(queue, a, b, origin, origin, region, 0, nullptr, nullptr)); });
}

void run(Report& report) {
  const double bytes_before = resident_bytes();
  const double start = cpu_ns();
  const Session session;
  report.add("start-up", cpu_ns() - start);
  report.add("start-up bytes", resident_bytes() - bytes_before);

  time_launches(report, session);
  time_memory(report, session);
  time_images(report, session);
  report.time("user event", session.queue, 20000, [&] {
    cl_event event = create(clCreateUserEvent, session.context);
    check(clSetUserEventStatus(event, CL_COMPLETE));
    check(clReleaseEvent(event));
  });
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Report report({argv + 1, argv + argc});
    run(report);
    std::puts("}");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "host_cost: %s\n", error.what());
    return 1;
  }
}
