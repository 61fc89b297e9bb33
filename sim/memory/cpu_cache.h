// The CPU's view of an object that the GPU does not snoop, on a part with no shared cache.
//
// It is the worst cache that a CPU could have: it holds every line, and gives none up until it is told to.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sim/memory/pages.h"

namespace cruller::sim {

class CpuCache {
 public:
  CpuCache(std::shared_ptr<Pages> memory, std::shared_ptr<Pages> lines);

  // What a write-back mapping shows.
  const std::shared_ptr<Pages>& lines() const { return lines_; }

  bool is_dirty(uint64_t offset) const;

  // clflush over the object: each line that the CPU changed is written back whole, and the rest are read again.
  void flush();

 private:
  std::shared_ptr<Pages> memory_;
  std::shared_ptr<Pages> lines_;
  std::vector<std::byte> clean_;  // The lines as they were read.
};

}  // namespace cruller::sim
