#include "tools/probe/steps.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <numeric>

#include "base/descriptor.h"
#include "tools/probe/gpu.h"

namespace cruller::probe {
namespace {

// Enough to occupy every thread of most of these GPUs.
constexpr uint32_t kItems = 8192;
constexpr uint32_t kGroupSize = 128;
constexpr size_t kBytes = kItems * sizeof(uint32_t);

using Expected = std::function<uint32_t(uint32_t item)>;

uint32_t input(uint32_t item) { return (item + 1) * 2654435761U; }

std::vector<uint32_t> inputs() {
  std::vector<uint32_t> words(kItems);
  for (uint32_t item = 0; item < kItems; ++item) words[item] = input(item);
  return words;
}

// A kernel whose `body` turns the work-item's input `x` into its result.
std::string kernel_with(std::string_view body, std::string_view more_parameters = "") {
  return fmt::format(
      "kernel void test(global uint* words{}) {{\n"
      "  const uint id = get_global_id(0), lane = get_local_id(0);\n"
      "  uint x = words[id];\n{}\n  words[id] = x;\n}}\n",
      more_parameters, body);
}

cl::Kernel build(const Gpu& gpu, const std::string& source) {
  const cl::Program program(gpu.context, source);
  program.build(fmt::format("-D GROUP_SIZE={}", kGroupSize).c_str());
  return {program, "test"};
}

void launch(const Gpu& gpu, cl::Kernel& kernel, const cl::Buffer& words) {
  kernel.setArg(0, words);
  gpu.queue.enqueueNDRangeKernel(kernel, cl::NullRange, kItems, kGroupSize);
}

void compare(std::span<const uint32_t> words, const Expected& expected) {
  for (uint32_t i = 0; i < words.size(); ++i) {
    if (words[i] == expected(i)) continue;
    throw WrongResult(fmt::format("word {} is {:#x}, and should be {:#x}", i, words[i], expected(i)));
  }
}

void run(const Gpu& gpu, cl::Kernel kernel, const Expected& expected) {
  std::vector<uint32_t> words = inputs();
  const cl::Buffer buffer(gpu.context, CL_MEM_COPY_HOST_PTR, kBytes, words.data());
  launch(gpu, kernel, buffer);
  gpu.queue.enqueueReadBuffer(buffer, CL_TRUE, 0, kBytes, words.data());
  compare(words, expected);
}

void run(std::string_view body, const Expected& expected) {
  const Gpu gpu;
  run(gpu, build(gpu, kernel_with(body)), expected);
}

void simplest_kernel() {
  run("x = id;", [](uint32_t item) { return item; });
}

void arithmetic() {
  run(R"(
    x = (uint)((ulong)x * (id + 3) >> 13) ^ x / (lane + 1);
    x += (uint)((float)(x & 0x3ff) * (float)lane + 5.0f);
  )",
      [](uint32_t item) {
        const uint32_t lane = item % kGroupSize;
        const uint32_t x = static_cast<uint32_t>(uint64_t{input(item)} * (item + 3) >> 13) ^ input(item) / (lane + 1);
        return x + (x & 0x3ff) * lane + 5;
      });
}

void control_flow() {
  run(R"(
    x = 0;
    for (uint n = id % 97 + 1; n != 1 && x < 60; ++x) n = n % 2 ? 3 * n + 1 : n / 2;
  )",
      [](uint32_t item) {
        uint32_t x = 0;
        for (uint32_t n = item % 97 + 1; n != 1 && x < 60; ++x) n = n % 2 ? 3 * n + 1 : n / 2;
        return x;
      });
}

void local_memory() {
  run(R"(
    volatile local uint table[32][GROUP_SIZE];
    for (uint row = 0; row < 32; ++row) table[row][lane] = x + row;
    x = table[x >> 27][lane];
  )",
      [](uint32_t item) { return input(item) + (input(item) >> 27); });
}

void barriers() {
  run(R"(
    local uint sums[GROUP_SIZE];
    sums[lane] = x;
    for (uint half_size = GROUP_SIZE / 2; half_size != 0; half_size /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      if (lane < half_size) sums[lane] += sums[lane + half_size];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    x = sums[0];
  )",
      [](uint32_t item) {
        uint32_t sum = 0;
        for (uint32_t lane = 0; lane < kGroupSize; ++lane) sum += input(item - item % kGroupSize + lane);
        return sum;
      });
}

void atomics() {
  const Gpu gpu;
  cl::Kernel kernel = build(gpu, kernel_with(R"(
    local uint count;
    if (lane == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&count);
    atomic_inc(&counts[x >> 28]);
    barrier(CLK_LOCAL_MEM_FENCE);
    x = count;
  )",
                                             ", global uint* counts"));
  std::array<uint32_t, 16> counts{};
  const cl::Buffer buffer(gpu.context, CL_MEM_COPY_HOST_PTR, sizeof counts, counts.data());
  kernel.setArg(1, buffer);
  run(gpu, kernel, [](uint32_t) { return kGroupSize; });
  gpu.queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof counts, counts.data());
  std::array<uint32_t, 16> expected{};
  for (const uint32_t word : inputs()) ++expected[word >> 28];
  compare(counts, [&](uint32_t bin) { return expected[bin]; });
}

// More live values than a thread has registers, at any width.
void spills() {
  constexpr uint32_t kValues = 160;
  std::string body;
  for (uint32_t i = 0; i < kValues; ++i) body += fmt::format("const uint v{} = x += (x >> 5) ^ {};\n", i, i);
  for (uint32_t i = kValues; i-- > 0;) body += fmt::format("x = (x >> 1) + v{};\n", i);
  run(body, [](uint32_t item) {
    uint32_t x = input(item);
    std::array<uint32_t, kValues> values;
    for (uint32_t i = 0; i < kValues; ++i) values[i] = x += (x >> 5) ^ i;
    return std::accumulate(values.rbegin(), values.rend(), x, [](uint32_t sum, uint32_t v) { return (sum >> 1) + v; });
  });
}

// The sampler reads one image, and the data port writes it mirrored to another.
void images() {
  constexpr size_t kRows = kItems / kGroupSize;
  const Gpu gpu;
  cl::Kernel kernel = build(gpu, kernel_with(R"(
    const sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    const uint4 pixel = read_imageui(source, sampler, (int2)(lane, get_group_id(0)));
    write_imageui(target, (int2)(GROUP_SIZE - 1 - lane, get_group_id(0)), pixel);
    x = as_uint(convert_uchar4(pixel));
  )",
                                             ", read_only image2d_t source, write_only image2d_t target"));
  std::vector<uint32_t> pixels = inputs();
  const cl::ImageFormat format(CL_RGBA, CL_UNSIGNED_INT8);
  const cl::Image2D source(gpu.context, CL_MEM_COPY_HOST_PTR, format, kGroupSize, kRows, 0, pixels.data());
  const cl::Image2D target(gpu.context, CL_MEM_WRITE_ONLY, format, kGroupSize, kRows);
  kernel.setArg(1, source);
  kernel.setArg(2, target);
  run(gpu, kernel, input);
  gpu.queue.enqueueReadImage(target, CL_TRUE, {0, 0, 0}, {kGroupSize, kRows, 1}, 0, 0, pixels.data());
  compare(pixels, [](uint32_t pixel) { return input(pixel ^ (kGroupSize - 1)); });
}

// Twice, so that each processor must see what the other has written over its cached copy.
void host_pointers() {
  alignas(4096) static std::array<uint32_t, kItems> words;
  const Gpu gpu;
  cl::Kernel kernel = build(gpu, kernel_with("x = ~x;"));
  const cl::Buffer buffer(gpu.context, CL_MEM_USE_HOST_PTR, kBytes, words.data());
  const auto map = [&] { gpu.queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, kBytes); };
  map();
  for (uint32_t round = 0; round < 2; ++round) {
    for (uint32_t item = 0; item < kItems; ++item) words[item] = input(item) + round;
    gpu.queue.enqueueUnmapMemObject(buffer, words.data());
    launch(gpu, kernel, buffer);
    map();
    compare(words, [&](uint32_t item) { return ~(input(item) + round); });
  }
}

void printing() {
  const Descriptor output(memfd_create("printf", 0));
  dup2(output.get(), STDOUT_FILENO);
  run(R"(if (id == 300) printf("%u %s %.2f %v2d\n", x, "text", lane / 8.0f, (int2)(id, -1));)", input);
  std::string text;
  lseek(output.get(), 0, SEEK_SET);
  read_up_to(output.get(), 256, text);
  const std::string expected = fmt::format("{} text 5.50 300,-1\n", input(300));
  if (text != expected) throw WrongResult(fmt::format("it printed:\n{}\nin place of:\n{}", text, expected));
}

void linking() {
  const Gpu gpu;
  const cl::Program library(gpu.context,
                            "constant uint kTable[] = {2, 3, 5, 7};\n"
                            "uint scale(uint x) { return x * kTable[x >> 30]; }");
  const cl::Program user(gpu.context, "uint scale(uint x);\n" + kernel_with("x = scale(x);"));
  library.compile();
  user.compile();
  run(gpu, {cl::linkProgram(library, user), "test"},
      [](uint32_t item) { return input(item) * std::array{2U, 3U, 5U, 7U}[input(item) >> 30]; });
}

// The driver's own, which decides whether applications are offered the GPU.
void first_use_check() {
  setenv("CRULLER_SELF_TEST", "1", 1);
  const Gpu gpu;
}

constexpr Step kSteps[] = {
    {"simplest kernel", simplest_kernel},
    {"arithmetic", arithmetic},
    {"control flow", control_flow},
    {"local memory", local_memory},
    {"barriers", barriers},
    {"atomics", atomics},
    {"spills", spills},
    {"images", images},
    {"host pointers", host_pointers},
    {"printf", printing},
    {"link", linking},
    {"first-use check", first_use_check},
};

}  // namespace

std::span<const Step> steps() { return kSteps; }

}  // namespace cruller::probe
