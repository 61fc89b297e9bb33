#include "sim/memory/cpu_cache.h"

#include <cstring>
#include <utility>

#include "base/bits.h"

namespace cruller::sim {
namespace {

constexpr uint64_t kLineBytes = 64;

}  // namespace

CpuCache::CpuCache(std::shared_ptr<Pages> memory, std::shared_ptr<Pages> lines)
    : memory_(std::move(memory)), lines_(std::move(lines)), clean_(memory_->size()) {
  flush();
}

bool CpuCache::is_dirty(uint64_t offset) const {
  const uint64_t line = align_down(offset, kLineBytes);
  return std::memcmp(lines_->host() + line, &clean_[line], kLineBytes) != 0;
}

void CpuCache::flush() {
  for (uint64_t at = 0; at < clean_.size(); at += kLineBytes) {
    std::byte* line = lines_->host() + at;
    std::byte* memory = memory_->host() + at;
    if (is_dirty(at)) {
      std::memcpy(memory, line, kLineBytes);
    } else if (std::memcmp(line, memory, kLineBytes) != 0) {
      std::memcpy(line, memory, kLineBytes);
    }
    std::memcpy(&clean_[at], line, kLineBytes);
  }
}

}  // namespace cruller::sim
