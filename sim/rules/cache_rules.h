// Follows what the GPU's caches hold during one batch. The kernel flushes and invalidates all of them in between.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "hw/commands.h"
#include "sim/memory/address_space.h"

namespace cruller::sim {

class CacheChecker {
 public:
  // A PIPE_CONTROL invalidates as soon as it is parsed, and flushes when the work before it has ended.
  void invalidate(const hw::Packed<hw::PipeControl>& control);
  void flush(const hw::Packed<hw::PipeControl>& control);

  void before_launch();
  void after_launch(const std::vector<Use>& uses);

  // For a value that tells the CPU that work is done.
  void check_signal() const;

 private:
  struct Cached {
    Use use;
    // Set when another launch follows. A surface only bounds what a kernel wrote; the contents tell for certain.
    std::optional<size_t> hash;
  };

  void check_read(const Use& read) const;

  std::vector<Use> written_;
  std::vector<Use> unflushed_;
  std::vector<Cached> cached_;
};

}  // namespace cruller::sim
