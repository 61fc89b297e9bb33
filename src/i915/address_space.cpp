#include "src/i915/address_space.h"

namespace cruller::i915 {
namespace {

// Nothing lives where a null pointer plus a small index points.
constexpr uint64_t kLowestAddress = 16 << 20;

}  // namespace

AddressSpace::AddressSpace(uint64_t size) : size_(size) {}

std::optional<uint64_t> AddressSpace::take(uint64_t size, std::optional<uint64_t> preferred) {
  const std::lock_guard lock(mutex_);
  const auto is_free = [&](uint64_t start) {
    if (start < kLowestAddress || start + size > size_) return false;
    const auto after = taken_.lower_bound(start + size);
    return after == taken_.begin() || std::prev(after)->second <= start;
  };
  uint64_t address = kLowestAddress;
  if (preferred && is_free(*preferred)) {
    address = *preferred;
  } else if (is_free(next_)) {
    address = next_;
    next_ += size;
  } else {
    for (const auto& [start, end] : taken_) {
      if (address + size <= start) break;
      address = end;
    }
    if (address + size > size_) return std::nullopt;
    next_ = address + size;
  }
  taken_.emplace(address, address + size);
  return address;
}

void AddressSpace::give_back(uint64_t address) noexcept {
  const std::lock_guard lock(mutex_);
  const auto range = taken_.find(address);
  if (range->second == next_) next_ = address;
  taken_.erase(range);
}

}  // namespace cruller::i915
