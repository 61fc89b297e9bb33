#include "src/runtime/memory.h"

#include <algorithm>

namespace cruller::runtime {

Memory::Memory(Context& context, Description description, Allocation allocation)
    : context_(context),
      own_storage_(std::move(allocation)),
      description_(std::move(description)),
      storage_(&own_storage_) {}

Memory::Memory(Memory& parent, Description description, size_t offset)
    : context_(parent.context_),
      parent_(parent),
      description_(std::move(description)),
      storage_(parent.storage_),
      offset_(parent.offset_ + offset) {}

Memory::Memory(Context& context, Description description, SvmAllocation& svm)
    : context_(context),
      svm_(svm),
      description_(std::move(description)),
      storage_(&svm.allocation()),
      offset_(svm.offset_of(description_.host_pointer)) {}

void Memory::add_mapping(Mapping mapping) {
  const std::lock_guard lock(mappings_mutex_);
  mappings_.push_back(std::move(mapping));
}

std::optional<Mapping> Memory::take_mapping(void* pointer) {
  const std::lock_guard lock(mappings_mutex_);
  const auto found = std::ranges::find(mappings_.rbegin(), mappings_.rend(), pointer, &Mapping::pointer);
  if (found == mappings_.rend()) return std::nullopt;
  Mapping mapping = std::move(*found);
  mappings_.erase(std::next(found).base());
  return mapping;
}

cl_uint Memory::map_count() const {
  const std::lock_guard lock(mappings_mutex_);
  return mappings_.size();
}

}  // namespace cruller::runtime
