#include "src/runtime/memory_pool.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <system_error>

#include "base/bits.h"
#include "src/i915/drm.h"
#include "src/runtime/error.h"
#include "src/support/log.h"

namespace cruller::runtime {
namespace {

constexpr size_t kSmallestSlabBytes = 64 * 1024;
constexpr size_t kFewestBlocksInSlab = 16;
constexpr size_t kMaxSpareBytes = 128 << 20;
constexpr size_t kLargestSpareBytes = 64 << 20;
constexpr size_t kMaxSpares = 64;
constexpr size_t kCacheLineBytes = 64;

// Sizes that may be recycled come in eight steps between powers of two.
size_t object_size(size_t bytes) {
  return align_up(bytes, std::max(bytes > kLargestSpareBytes ? 0 : std::bit_floor(bytes) / 8, i915::kPageBytes));
}

}  // namespace

Allocation& Allocation::operator=(Allocation&& other) noexcept {
  std::swap(pool_, other.pool_);
  std::swap(block_, other.block_);
  std::swap(size_, other.size_);
  const bool was_stale = is_stale_.load(std::memory_order_relaxed);
  is_stale_.store(other.is_stale_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  other.is_stale_.store(was_stale, std::memory_order_relaxed);
  return *this;
}

Allocation::~Allocation() {
  if (pool_) pool_->give_back(block_);
}

void Allocation::clear(size_t from) const {
  // Two threads may make the first use at once.
  static auto& mutex = *new support::ForkSafeMutex;
  const std::lock_guard lock(mutex);
  if (!is_stale_.load(std::memory_order_relaxed)) return;
  // Surfaces end on a multiple of 4.
  std::memset(block_.data + from, 0, align_up(size_, 4) - from);
  is_stale_.store(false, std::memory_order_release);
}

MemoryPool::MemoryPool(i915::Drm& drm, uint64_t limit_bytes) : drm_(drm), limit_bytes_(limit_bytes) {
  spares_.reserve(kMaxSpares);  // Giving back must not fail.
}

Allocation MemoryPool::allocate(size_t bytes, Use use) {
  require(bytes <= limit_bytes_, CL_MEM_OBJECT_ALLOCATION_FAILURE, "{} bytes exceed the GPU's {}", bytes, limit_bytes_);
  Allocation allocation;
  const std::lock_guard lock(mutex_);
  if (origin_.is_inherited()) set_inheritance_aside();
  const bool fits_slab = bytes <= size_t{1} << kLargestBlockBits && use != Use::WholeObject;
  const bool is_recycled =
      fits_slab ? take_from_slab(bytes, use, allocation.block_) : take_object(bytes, allocation.block_);
  allocation.is_stale_.store(is_recycled, std::memory_order_relaxed);
  allocation.size_ = bytes;
  allocation.pool_ = this;
  return allocation;
}

bool MemoryPool::take_from_slab(size_t bytes, Use use, Block& block) {
  const unsigned bits = std::bit_width(std::max(bytes, size_t{1} << kSmallestBlockBits) - 1);
  const unsigned size_class = static_cast<unsigned>(use) * kSizesForEachUse + bits - kSmallestBlockBits;
  std::list<Slab>& slabs = slabs_[size_class];
  if (slabs.empty() || slabs.front().is_full()) {
    const size_t slab_bytes = std::max(kSmallestSlabBytes, kFewestBlocksInSlab << bits);
    Slab fresh{.size_class = size_class, .block_bytes = 1U << bits};
    fresh.freed_offsets.reserve(slab_bytes >> bits);
    fresh.object = create_object(slab_bytes);
    slabs.push_front(std::move(fresh));
    slabs.front().position = slabs.begin();
  }

  Slab& slab = slabs.front();
  const bool is_recycled = !slab.freed_offsets.empty();
  const uint32_t offset = is_recycled ? slab.freed_offsets.back() : slab.untouched_offset;
  if (is_recycled) {
    slab.freed_offsets.pop_back();
  } else {
    slab.untouched_offset += slab.block_bytes;
  }
  ++slab.blocks_in_use;
  if (slab.is_full()) slabs.splice(slabs.end(), slabs, slab.position);
  block = {slab.object.get(), slab.object->data() + offset, slab.object->address() + offset, &slab};
  return is_recycled;
}

bool MemoryPool::take_object(size_t bytes, Block& block) {
  const size_t size = object_size(bytes);
  const auto spare = std::find_if(spares_.rbegin(), spares_.rend(), [&](const auto& s) { return s->size() == size; });
  const bool is_recycled = spare != spares_.rend();
  ObjectPointer object;
  if (is_recycled) {
    object = std::move(*spare);
    spares_.erase(std::next(spare).base());
    spare_bytes_ -= size;
  } else {
    object = create_object(size);
  }
  block = {.data = object->data(), .address = object->address()};
  block.object = object.release();
  return is_recycled;
}

MemoryPool::ObjectPointer MemoryPool::create_object(size_t bytes) {
  // The kernel finds pages only when they are touched, and then its answer to a shortage is to kill a process.
  if (total_bytes_ + bytes > limit_bytes_) drop_unused();
  require(total_bytes_ + bytes <= limit_bytes_, CL_MEM_OBJECT_ALLOCATION_FAILURE,
          "{} more bytes do not fit: {} of the GPU's {} are in use", bytes, total_bytes_, limit_bytes_);
  for (bool is_last_try = false;; is_last_try = true) {
    try {
      ObjectPointer object = i915::BufferObject::create(drm_, bytes);
      total_bytes_ += bytes;
      return object;
    } catch (const std::system_error& error) {
      if (is_last_try) fail(CL_MEM_OBJECT_ALLOCATION_FAILURE, "cannot allocate {} bytes: {}", bytes, error.what());
      drop_unused();
    }
  }
}

std::optional<Allocation> MemoryPool::wrap(std::byte* memory, size_t bytes) {
  // The GPU's caches write back whole lines, which must not hold anything else. Less than a page is quicker to copy.
  const auto start = reinterpret_cast<uintptr_t>(memory);
  if (start % kCacheLineBytes != 0 || bytes % kCacheLineBytes != 0 || bytes < i915::kPageBytes) return std::nullopt;
  const size_t offset = start % i915::kPageBytes;
  try {
    ObjectPointer object = i915::BufferObject::wrap(drm_, memory - offset, align_up(offset + bytes, i915::kPageBytes));
    Allocation allocation;
    allocation.block_ = {.data = memory, .address = object->address() + offset};
    allocation.block_.object = object.release();
    allocation.size_ = bytes;
    allocation.pool_ = this;
    return allocation;
  } catch (const std::system_error& error) {
    support::log("the GPU cannot use {} bytes of host memory in place, so it works on a copy: {}", bytes, error.what());
    return std::nullopt;
  }
}

Allocation MemoryPool::import(int dma_buf, size_t offset, size_t bytes, cl_int code) {
  Allocation allocation;  // Declared first, so that it is given back with the lock released.
  const std::lock_guard lock(mutex_);
  const std::optional<uint32_t> handle = drm_.handle_of(dma_buf);
  require(handle.has_value(), code, "descriptor {} is not a dma-buf", dma_buf);
  auto found = imports_.find(*handle);
  if (found == imports_.end()) {
    found = imports_.emplace(*handle, Import{i915::BufferObject::import(drm_, *handle, dma_buf)}).first;
  }
  ++found->second.users;
  i915::BufferObject& object = *found->second.object;
  allocation.block_.object = &object;
  allocation.pool_ = this;
  require(offset <= object.size() && bytes <= object.size() - offset, code,
          "offset {} + size {} exceeds the dma-buf's {} bytes", offset, bytes, object.size());
  allocation.block_.data = object.data() + offset;
  allocation.block_.address = object.address() + offset;
  allocation.size_ = bytes;
  return allocation;
}

void MemoryPool::give_back(const Block& block) noexcept {
  if (block.object->is_imported()) {
    const std::lock_guard lock(mutex_);
    const auto found = imports_.find(block.object->handle());
    if (--found->second.users == 0) imports_.erase(found);
    return;
  }
  // Declared first, so that a large object is unmapped with the lock released.
  ObjectPointer object(block.slab ? nullptr : block.object);
  const std::lock_guard lock(mutex_);
  if (block.object->is_inherited()) return;
  if (block.slab) return give_back_to_slab(block);
  if (object->is_wrapped()) return;
  const size_t size = object->size();
  if (size > kLargestSpareBytes) {
    total_bytes_ -= size;
    return;
  }
  while (spare_bytes_ + size > kMaxSpareBytes || spares_.size() == kMaxSpares) drop_oldest_spare();
  object->set_self_pointers({});
  spares_.push_back(std::move(object));
  spare_bytes_ += size;
}

void MemoryPool::give_back_to_slab(const Block& block) {
  Slab& slab = *block.slab;
  std::list<Slab>& slabs = slabs_[slab.size_class];
  slab.freed_offsets.push_back(block.data - slab.object->data());
  slabs.splice(slabs.begin(), slabs, slab.position);
  // An empty slab stays only if no other has room.
  if (--slab.blocks_in_use == 0 && slabs.size() > 1 && !std::next(slab.position)->is_full()) {
    total_bytes_ -= slab.object->size();
    slabs.pop_front();
  }
}

void MemoryPool::drop_oldest_spare() {
  spare_bytes_ -= spares_.front()->size();
  total_bytes_ -= spares_.front()->size();
  spares_.erase(spares_.begin());
}

void MemoryPool::drop_unused() {
  while (!spares_.empty()) drop_oldest_spare();
  for (std::list<Slab>& slabs : slabs_) {
    slabs.remove_if([&](const Slab& slab) {
      if (slab.blocks_in_use == 0) total_bytes_ -= slab.object->size();
      return slab.blocks_in_use == 0;
    });
  }
}

// The parent goes on handing out the same free blocks.
void MemoryPool::set_inheritance_aside() {
  drop_unused();
  for (std::list<Slab>& slabs : slabs_) inherited_slabs_.splice(inherited_slabs_.end(), slabs);
  origin_ = {};
}

void MemoryPool::trim() {
  const std::lock_guard lock(mutex_);
  drop_unused();
}

}  // namespace cruller::runtime
