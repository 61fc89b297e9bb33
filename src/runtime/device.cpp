#include "src/runtime/device.h"

#include <unistd.h>

#include <algorithm>

#include "base/bits.h"
#include "src/gen/gpu.h"
#include "src/i915/drm.h"
#include "src/runtime/gpu_clock.h"
#include "src/runtime/memory_pool.h"
#include "src/runtime/self_test.h"

namespace cruller::runtime {
namespace {

// So that a buffer's size, rounded up, still fits in a surface and in 32 bits.
constexpr uint64_t kAllocationMargin = 1 << 20;

// The GPU's memory is the host's, of which a quarter is left for everything else.
uint64_t usable_memory(i915::Drm& drm) {
  const uint64_t host_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return align_down(std::min(host_bytes, drm.addresses().size()) / 4 * 3, 1 << 20);
}

std::unique_ptr<gen::Gpu> describe_gpu(const i915::Drm& drm) {
  const i915::Topology topology = drm.topology();
  return std::make_unique<gen::Gpu>(gen::Gpu{.family = *drm.model().platform,
                                             .slice_ids = topology.slice_ids,
                                             .subslices = topology.subslices,
                                             .eus = topology.eus,
                                             .threads = topology.eus * drm.model().topology.threads_per_eu,
                                             .relocates = drm.relocates()});
}

template <typename T>
T* immortal(T* object) {
  object->handle();
  object->retain();
  return object;
}

}  // namespace

Device::Device(std::unique_ptr<i915::Drm> drm)
    : drm_(std::move(drm)),
      family_(*drm_->model().platform),
      name_(drm_->model().name),
      memory_bytes_(usable_memory(*drm_)),
      max_allocation_bytes_(std::min(memory_bytes_ / 2, gen::max_buffer_bytes(family_) - kAllocationMargin)),
      gpu_(describe_gpu(*drm_)),
      pool_(std::make_unique<MemoryPool>(*drm_, memory_bytes_)),
      clock_(std::make_unique<GpuClock>(*drm_)) {}

Device::~Device() = default;

uint16_t Device::pci_id() const { return drm_->model().pci_id; }

bool Device::has_svm() const { return drm_->mirrors_cpu_addresses(); }

Allocation Device::allocate(size_t bytes) { return pool_->allocate(bytes); }

Platform& Platform::instance() {
  static Platform* const platform = immortal(new Platform);
  return *platform;
}

Device* Platform::device() {
  static Device* const device = []() -> Device* {
    std::unique_ptr<i915::Drm> drm = i915::Drm::open_first();
    if (!drm) return nullptr;
    // One that fails lives on too, since its kernel may still be running.
    static Device* const found = immortal(new Device(std::move(drm)));
    return passes_self_test(*found) ? found : nullptr;
  }();
  return device;
}

}  // namespace cruller::runtime
