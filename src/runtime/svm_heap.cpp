#include "src/runtime/svm_heap.h"

#include <algorithm>

#include "src/runtime/device.h"
#include "src/runtime/error.h"

namespace cruller::runtime {

void* SvmHeap::allocate(Device& device, size_t bytes, size_t alignment) {
  const auto svm = make_ref<SvmAllocation>(device.allocate(std::max(bytes, alignment)), bytes);
  void* pointer = svm->allocation().data();
  require(svm->offset_of(pointer) == 0, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the address {} is taken on the GPU",
          pointer);
  const std::lock_guard lock(mutex_);
  allocations_.emplace(pointer, svm);
  return pointer;
}

bool SvmHeap::free(const void* pointer) {
  const std::lock_guard lock(mutex_);
  return allocations_.erase(pointer) != 0;
}

Ref<SvmAllocation> SvmHeap::find(const void* pointer) const {
  const std::lock_guard lock(mutex_);
  const auto after = allocations_.upper_bound(pointer);
  if (after == allocations_.begin()) return {};
  const Ref<SvmAllocation>& candidate = std::prev(after)->second;
  return candidate->contains(pointer, 0) ? candidate : Ref<SvmAllocation>();
}

}  // namespace cruller::runtime
