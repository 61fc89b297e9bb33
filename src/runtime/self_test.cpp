#include "src/runtime/self_test.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "src/compile/cache.h"
#include "src/compile/compiler.h"
#include "src/i915/drm.h"
#include "src/runtime/launch.h"
#include "src/runtime/memory_pool.h"
#include "src/runtime/own_kernels.h"
#include "src/runtime/scheduler.h"
#include "src/support/log.h"
#include "src/support/settings.h"

namespace cruller::runtime {
namespace {

constexpr uint32_t kGroupSize = 64;
constexpr uint32_t kItems = 16 * kGroupSize;
constexpr uint32_t kFactor = 1664525;

// Another program may hold the GPU for a while, and i915 takes seconds to notice a hang.
constexpr std::chrono::seconds kPatience{20};
constexpr std::chrono::microseconds kPollInterval{200};

uint32_t input_of(uint32_t item) { return (item + 1) * 2654435761U; }

// What a work-item of kernels/runtime/self_test.cl puts in local memory.
uint32_t value_of(uint32_t item) {
  const uint32_t lane = item % kGroupSize;
  uint32_t value = input_of(item);
  for (uint32_t round = 0; round < lane % 4; ++round) value = value * kFactor + (value >> 7);
  value += value / (lane + 1);
  return value ^ ((value & 0x3ff) * lane + 5);
}

Ref<Buffer> make_words(Context& context, size_t count) {
  const size_t bytes = count * sizeof(uint32_t);
  return make_ref<Buffer>(context, Memory::Description{.size = bytes}, context.device().allocate(bytes));
}

uint32_t* words_of(const Buffer& buffer) { return reinterpret_cast<uint32_t*>(buffer.data()); }

void run_to_its_end(Context& context, const KernelCall& call) {
  const auto queue = make_ref<Queue>(context, 0, std::vector<cl_queue_properties>{});
  const NdRange range{.global = {kItems, 1, 1}, .local = {kGroupSize, 1, 1}};
  const auto event = make_ref<Event>(*queue, CL_COMMAND_NDRANGE_KERNEL, make_launch(context, call, range));
  Scheduler& scheduler = context.scheduler();
  scheduler.enqueue(*event, {}, false);
  scheduler.flush();
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (scheduler.poll(); !event->has_ended(); scheduler.poll()) {
    require(std::chrono::steady_clock::now() < deadline, CL_OUT_OF_RESOURCES, "a kernel did not end within {} seconds",
            kPatience.count());
    std::this_thread::sleep_for(kPollInterval);
  }
  require(event->status() == CL_COMPLETE, CL_OUT_OF_RESOURCES, "a kernel hung the GPU, or Linux refused to run it");
}

// Throws what is wrong.
void test(Device& device) {
  const auto context = make_ref<Context>(device, std::vector<cl_context_properties>{}, nullptr);
  const Ref<Buffer> values = make_words(*context, kItems);
  const Ref<Buffer> total = make_words(*context, 1);
  for (uint32_t item = 0; item < kItems; ++item) words_of(*values)[item] = input_of(item);

  KernelCall call = call_of(load_own_kernels(device), "self_test");
  call.set_memory(0, values.get());
  call.set_memory(1, total.get());
  call.set_value(2, &kFactor);
  run_to_its_end(*context, call);

  uint32_t sum = 0;
  for (uint32_t item = 0; item < kItems; ++item) {
    const uint32_t expected = value_of(item ^ (kGroupSize - 1));
    require(words_of(*values)[item] == expected, CL_OUT_OF_RESOURCES, "work-item {} computed {:#x} in place of {:#x}",
            item, words_of(*values)[item], expected);
    sum += expected;
  }
  require(*words_of(*total) == sum, CL_OUT_OF_RESOURCES, "atomic additions gave {:#x} in place of {:#x}",
          *words_of(*total), sum);
}

// All that a pass depends on. The board's ids tell apart machines that share a home directory.
std::string describe_setup(const Device& device) {
  utsname system{};
  uname(&system);
  struct stat library{};
  stat(compile::library_file().c_str(), &library);
  const i915::RenderNode& node = device.drm().node();
  return fmt::format("self-test of {:04x} on {:04x}:{:04x} with {} EUs; {} {}; driver {} {} {}", node.device_id,
                     node.board_vendor_id, node.board_id, device.drm().topology().eus, system.release, system.version,
                     abi::compiler_id(), library.st_size, library.st_mtime);
}

}  // namespace

bool passes_self_test(Device& device) {
  if (!support::settings().self_test) return true;
  const std::optional<compile::Cache> cache = compile::configured_cache();
  const std::string setup = describe_setup(device);
  if (cache && cache->read(setup)) return true;
  try {
    test(device);
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr,
                 "cruller: withholding %s, which failed its self-test: %s\n"
                 "cruller: `cruller doctor` tells more; CRULLER_SELF_TEST=0 offers the GPU untested\n",
                 device.name().c_str(), error.what());
    return false;
  }
  device.pool().trim();
  support::log("{} passed its self-test", device.name());
  if (cache) cache->write(setup, "passed");
  return true;
}

}  // namespace cruller::runtime
