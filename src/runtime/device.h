// The platform and its GPU. Both last as long as the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "hw/platform.h"
#include "src/runtime/allocation.h"
#include "src/runtime/object.h"

namespace cruller::i915 {
class Drm;
}

namespace cruller::gen {
struct Gpu;
}

namespace cruller::runtime {

class GpuClock;

// Limits that entry points enforce and clGetDeviceInfo reports.
inline constexpr size_t kMaxGroupSize = 256;
inline constexpr size_t kLocalMemoryBytes = 64 * 1024;
inline constexpr size_t kBufferAlignment = 128;  // Of long16.

class Device : public ApiObject<cl_device_id, ObjectKind::Device, CL_INVALID_DEVICE> {
 public:
  explicit Device(std::unique_ptr<i915::Drm> drm);
  ~Device() override;

  const hw::Platform& family() const { return family_; }
  const std::string& name() const { return name_; }
  uint16_t pci_id() const;
  uint64_t memory_bytes() const { return memory_bytes_; }
  uint64_t max_allocation_bytes() const { return max_allocation_bytes_; }
  bool has_svm() const;

  // Aligned to kBufferAlignment, and to a page from 4 KiB up. Throws CL_MEM_OBJECT_ALLOCATION_FAILURE.
  Allocation allocate(size_t bytes);

  i915::Drm& drm() const { return *drm_; }
  const gen::Gpu& gpu() const { return *gpu_; }
  MemoryPool& pool() const { return *pool_; }
  GpuClock& clock() const { return *clock_; }

 private:
  std::unique_ptr<i915::Drm> drm_;
  const hw::Platform& family_;
  std::string name_;
  uint64_t memory_bytes_;
  uint64_t max_allocation_bytes_;
  std::unique_ptr<gen::Gpu> gpu_;
  std::unique_ptr<MemoryPool> pool_;
  std::unique_ptr<GpuClock> clock_;
};

class Platform : public ApiObject<cl_platform_id, ObjectKind::Platform, CL_INVALID_PLATFORM> {
 public:
  static Platform& instance();

  // These GPUs are all integrated, so a machine has one at most. The first call looks for it. Null if there is none,
  // or it fails its self-test.
  Device* device();
};

}  // namespace cruller::runtime
