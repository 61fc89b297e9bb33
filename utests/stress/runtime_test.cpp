// The driver under many threads and long runs. Build the `tsan` preset to check the former for races.
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "utests/support/session.h"

namespace cruller::harness {
namespace {

constexpr int kThreads = 8;
constexpr int kRounds = 40;
constexpr const char* kSource = "kernel void add(global int* v, int n) { atomic_add(v + get_global_id(0), n); }";

void on_each_thread(const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, i);
}

int first_int(cl_command_queue queue, cl_mem buffer, cl_event after = nullptr) {
  int value = -1;
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, after ? 1 : 0, after ? &after : nullptr,
                            nullptr));
  return value;
}

TEST(Threads, ShareQueuesKernelsAndEvents) {
  const Session session;
  cl_program program = session.build(kSource);
  cl_mem total = session.new_buffer(64);
  cl_kernel count = create(clCreateKernel, program, "add");
  set_arguments(count, total, 1);
  const std::vector queues{session.queue, session.new_queue(CL_QUEUE_PROFILING_ENABLE),
                           session.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
  std::atomic<int> callbacks = 0;
  const auto on_complete = [](cl_event, cl_int, void* counter) { ++*static_cast<std::atomic<int>*>(counter); };

  on_each_thread([&](int thread) {
    for (int round = 0; round < kRounds; ++round) {
      cl_command_queue queue = queues[(thread + round) % queues.size()];
      cl_command_queue other = queues[round % queues.size()];
      cl_kernel kernel = create(clCreateKernel, program, "add");
      cl_mem buffer = session.new_buffer(size_t{64} << round % 13);
      cl_event gate = create(clCreateUserEvent, session.context);
      cl_event filled = nullptr;
      cl_event added = nullptr;
      const size_t items = 16;
      check(clEnqueueFillBuffer(queue, buffer, &thread, sizeof thread, 0, 64, 1, &gate, &filled));
      set_arguments(kernel, buffer, round);
      check(clEnqueueNDRangeKernel(other, kernel, 1, nullptr, &items, nullptr, 1, &filled, &added));
      check(clSetEventCallback(added, CL_COMPLETE, on_complete, &callbacks));
      launch(queue, count, items);
      check(clReleaseKernel(kernel));
      check(clSetUserEventStatus(gate, CL_COMPLETE));
      EXPECT_EQ(first_int(queue, buffer, added), thread + round);
      check(clReleaseMemObject(buffer));
      for (cl_event event : {gate, filled, added}) check(clReleaseEvent(event));
      if (round % 8 == thread) check(clFinish(other));
    }
  });

  for (cl_command_queue queue : queues) check(clFinish(queue));
  EXPECT_EQ(first_int(session.queue, total), kThreads * kRounds);
  while (callbacks != kThreads * kRounds) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  for (cl_command_queue queue : {queues[1], queues[2]}) check(clReleaseCommandQueue(queue));
  check(clReleaseKernel(count));
  check(clReleaseMemObject(total));
  check(clReleaseProgram(program));
}

// Releases everything with a launch still pending, unless it is asked for the result.
int use_new_context(bool wants_result) {
  const Session session;
  cl_program program = session.build(kSource);
  cl_kernel kernel = create(clCreateKernel, program, "add");
  cl_mem buffer = session.new_buffer(64);
  set_arguments(kernel, buffer, 7);
  launch(session.queue, kernel, 16);
  const int result = wants_result ? first_int(session.queue, buffer) : 0;
  check(clReleaseMemObject(buffer));
  check(clReleaseKernel(kernel));
  check(clReleaseProgram(program));
  return result;
}

TEST(Threads, ContextsComeAndGo) {
  on_each_thread([](int) {
    for (int round = 0; round < 5; ++round) {
      use_new_context(false);
      EXPECT_EQ(use_new_context(true), 7);
    }
  });
}

struct Footprint {
  size_t resident_bytes = [] {
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  }();
  ptrdiff_t descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
};

// A tenth of the rounds fill the pools; the rest must need no more.
void expect_flat(int rounds, const std::function<void(int)>& round) {
  for (int i = 0; i < rounds / 10; ++i) round(i);
  const Footprint before;
  for (int i = rounds / 10; i < rounds; ++i) round(i);
  const Footprint after;
  EXPECT_LE(after.resident_bytes, before.resident_bytes + (8 << 20));
  EXPECT_LE(after.descriptors, before.descriptors);
  std::printf("resident: %zu KiB, then %zu KiB\n", before.resident_bytes / 1024, after.resident_bytes / 1024);
}

// Run with CRULLER_SIM_FAIL, at periods that bring each call's failure to every place in the round.
TEST(Faults, LeakNothing) {
  if (std::getenv("CRULLER_SIM_FAIL") == nullptr) GTEST_SKIP() << "needs CRULLER_SIM_FAIL";
  int refused = 0;
  int right = 0;
  expect_flat(4000, [&](int i) {
    try {
      const Session session;
      const std::shared_ptr<_cl_program> program(session.build(kSource), clReleaseProgram);
      const std::shared_ptr<_cl_kernel> kernel(create(clCreateKernel, program.get(), "add"), clReleaseKernel);
      // Too large to be kept for reuse, so that each round asks the kernel.
      const std::shared_ptr<_cl_mem> buffer(session.new_buffer(i % 2 == 0 ? 64 : 80 << 20), clReleaseMemObject);
      set_arguments(kernel.get(), buffer.get(), i);
      launch(session.queue, kernel.get(), 16);
      EXPECT_EQ(first_int(session.queue, buffer.get()), i);
      ++right;
    } catch (const std::runtime_error&) {
      ++refused;
    }
  });
  EXPECT_GT(refused, 100);
  EXPECT_GT(right, 100);
}

TEST(LongRun, AMillionLaunches) {
  const Session session;
  cl_program program = session.build(kSource);
  cl_kernel kernel = create(clCreateKernel, program, "add");
  cl_mem buffer = session.new_buffer(64);
  set_arguments(kernel, buffer, 1);
  expect_flat(1'000'000, [&](int i) {
    cl_event event = nullptr;
    launch(session.queue, kernel, 1, i % 2 == 0 ? &event : nullptr);
    if (event) check(clReleaseEvent(event));
  });
  EXPECT_EQ(first_int(session.queue, buffer), 1'000'000);
  check(clReleaseMemObject(buffer));
  check(clReleaseKernel(kernel));
  check(clReleaseProgram(program));
}

TEST(LongRun, AHundredThousandOfEachObject) {
  const Session session;
  cl_program program = session.build(kSource);
  expect_flat(100'000, [&](int i) {
    if (i % 100 == 0) {
      ASSERT_EQ(use_new_context(true), 7);
    }
    const Session idle;
    cl_command_queue queue = session.new_queue();
    cl_kernel kernel = create(clCreateKernel, program, "add");
    cl_mem buffer = session.new_buffer(size_t{4} << i % 17);
    cl_event event = nullptr;
    set_arguments(kernel, buffer, i);
    launch(queue, kernel, 1, &event);
    ASSERT_EQ(first_int(queue, buffer), i);
    clSVMFree(session.context, clSVMAlloc(session.context, 0, 100, 0));
    check(clReleaseEvent(event));
    check(clReleaseMemObject(buffer));
    check(clReleaseKernel(kernel));
    check(clReleaseCommandQueue(queue));
  });
  check(clReleaseProgram(program));
}

}  // namespace
}  // namespace cruller::harness
