// Coarse-grained shared virtual memory: allocations whose GPU address is their CPU address.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "src/runtime/allocation.h"
#include "src/runtime/object.h"

namespace cruller::runtime {

class Device;

// Commands hold it, so freeing it while they run is safe.
class SvmAllocation : public Object {
 public:
  SvmAllocation(Allocation allocation, size_t size) : allocation_(std::move(allocation)), size_(size) {}

  const Allocation& allocation() const { return allocation_; }
  size_t size() const { return size_; }
  size_t offset_of(const void* pointer) const { return reinterpret_cast<uintptr_t>(pointer) - allocation_.address(); }
  bool contains(const void* pointer, size_t bytes) const {
    return offset_of(pointer) <= size_ && bytes <= size_ - offset_of(pointer);
  }

 private:
  Allocation allocation_;
  size_t size_;
};

// A context's allocations. Any thread may call it.
class SvmHeap {
 public:
  static constexpr size_t kMaxAlignment = 4096;

  void* allocate(Device& device, size_t bytes, size_t alignment);
  // False if `pointer` is not the start of an allocation.
  bool free(const void* pointer);
  // The allocation that `pointer` is in or just past the end of, or null.
  Ref<SvmAllocation> find(const void* pointer) const;

 private:
  mutable std::mutex mutex_;
  std::map<const void*, Ref<SvmAllocation>> allocations_;
};

}  // namespace cruller::runtime
