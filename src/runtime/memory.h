// What buffers and images have in common.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "src/runtime/allocation.h"
#include "src/runtime/context.h"
#include "src/runtime/svm_heap.h"

namespace cruller::runtime {

struct Sharing;

// A region that the application has mapped.
struct Mapping {
  void* pointer = nullptr;
  std::function<void()> write_back;  // Run by the unmap command, if set. It must not hold a Ref to the object.
};

class Memory : public ApiObject<cl_mem, ObjectKind::Memory, CL_INVALID_MEM_OBJECT> {
 public:
  // What clGetMemObjectInfo reports.
  struct Description {
    cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
    cl_mem_flags flags = 0;
    size_t size = 0;
    void* host_pointer = nullptr;  // Set only with CL_MEM_USE_HOST_PTR.
    std::vector<cl_mem_properties> properties;
    std::shared_ptr<Sharing> sharing;  // Set if the bytes belong to another API.
  };

  Context& context() const { return *context_; }
  cl_mem_object_type type() const { return description_.type; }
  cl_mem_flags flags() const { return description_.flags; }
  size_t size() const { return description_.size; }
  std::byte* host_pointer() const { return static_cast<std::byte*>(description_.host_pointer); }
  const std::vector<cl_mem_properties>& properties() const { return description_.properties; }
  Sharing* sharing() const { return description_.sharing.get(); }
  Memory* parent() const { return parent_.get(); }
  bool uses_svm() const { return svm_ || (parent_ && parent_->uses_svm()); }

  // The bytes are at offset() in allocation(), which may be the parent's.
  const Allocation& allocation() const { return *storage_; }
  size_t offset() const { return offset_; }
  std::byte* data() const { return storage_->data() + offset_; }
  uint64_t address() const { return storage_->address() + offset_; }
  // data() + start, for a caller that is about to write all of the `bytes` bytes there.
  std::byte* data_to_overwrite(size_t start, size_t bytes) const {
    return storage_->data_to_overwrite(offset_ + start == 0 ? bytes : 0) + offset_ + start;
  }

  // True if the GPU works on a copy of the application's memory, which maps and unmaps must bring up to date.
  bool shadows_host_memory() const { return host_pointer() && host_pointer() != storage_->location() + offset_; }

  void add_mapping(Mapping mapping);
  std::optional<Mapping> take_mapping(void* pointer);
  cl_uint map_count() const;

  DestructorCallbacks& destructor_callbacks() { return destructor_callbacks_; }

 protected:
  // An object with bytes of its own.
  Memory(Context& context, Description description, Allocation allocation);
  // A view of its parent's bytes, from `offset` on.
  Memory(Memory& parent, Description description, size_t offset);
  // The part of an SVM allocation that the description's host pointer points to.
  Memory(Context& context, Description description, SvmAllocation& svm);

 private:
  // In this order, the callbacks run when the bytes are given up, and before those of the parent and the context.
  Ref<Context> context_;
  Ref<Memory> parent_;
  DestructorCallbacks destructor_callbacks_;
  Allocation own_storage_;
  Ref<SvmAllocation> svm_;

  Description description_;
  const Allocation* storage_;
  size_t offset_ = 0;
  mutable std::mutex mappings_mutex_;
  std::vector<Mapping> mappings_;
};

class Buffer : public Memory {
 public:
  using Family = Memory;
  static bool includes(const Memory& memory) { return memory.type() == CL_MEM_OBJECT_BUFFER; }

  Buffer(Context& context, Description description, Allocation allocation)
      : Memory(context, std::move(description), std::move(allocation)) {}
  Buffer(Memory& parent, Description description, size_t offset) : Memory(parent, std::move(description), offset) {}
  Buffer(Context& context, Description description, SvmAllocation& svm)
      : Memory(context, std::move(description), svm) {}
};

}  // namespace cruller::runtime
