#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "src/support/fork.h"

namespace cruller::i915 {

// Hands out GPU addresses. Every context of the process sees an object at the same one.
class AddressSpace {
 public:
  explicit AddressSpace(uint64_t size);

  uint64_t size() const { return size_; }

  // Takes `preferred` if that range is free, and otherwise any that fits.
  std::optional<uint64_t> take(uint64_t size, std::optional<uint64_t> preferred);
  void give_back(uint64_t address) noexcept;

 private:
  const uint64_t size_;
  support::ForkSafeMutex mutex_;
  std::map<uint64_t, uint64_t> taken_;  // From start to end.
  uint64_t next_ = 0;                   // Just past the last range that was not a preferred one.
};

}  // namespace cruller::i915
