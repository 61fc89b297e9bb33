#include "sim/rules/cache_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "sim/rules/violation.h"

namespace cruller::sim {
namespace {

using hw::PipeControl;

constexpr Rule kUnflushedData{"unflushed-data", "Mesa hasvk, anv_pipe_flush_bits_for_access_flags()"};
constexpr Rule kStaleCache{"stale-cache", "Mesa hasvk, anv_pipe_invalidate_bits_for_access_flags()"};
constexpr Rule kSignalBeforeFlush{
    "signal-before-flush", "i915, gen8_emit_fini_breadcrumb_rcs(): caches are flushed before a fence is written"};

struct ReadCache {
  Access access;
  std::string_view name;
  hw::FieldOf<PipeControl> invalidate;
};

constexpr ReadCache kReadCaches[] = {
    {Access::State, "state", PipeControl::kStateCacheInvalidationEnable},
    {Access::Instruction, "instruction", PipeControl::kInstructionCacheInvalidateEnable},
    {Access::Sampler, "texture", PipeControl::kTextureCacheInvalidationEnable},
    {Access::Constant, "constant", PipeControl::kConstantCacheInvalidationEnable},
};

const ReadCache* read_cache(Access access) {
  const auto* found = std::ranges::find(kReadCaches, access, &ReadCache::access);
  return found != std::end(kReadCaches) ? found : nullptr;
}

bool overlap(const Use& a, const Use& b) {
  return a.span.address < b.span.address + b.span.size && b.span.address < a.span.address + a.span.size;
}

bool same(const Use& a, const Use& b) {
  return a.access == b.access && a.span.address == b.span.address && a.span.size == b.span.size;
}

void add_once(std::vector<Use>& uses, const Use& use) {
  if (std::ranges::none_of(uses, [&](const Use& known) { return same(known, use); })) uses.push_back(use);
}

size_t hash_of(const Span& span) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(span.host), span.size});
}

}  // namespace

void CacheChecker::invalidate(const hw::Packed<PipeControl>& control) {
  std::erase_if(cached_, [&](const Cached& c) { return control.get(read_cache(c.use.access)->invalidate) != 0; });
}

void CacheChecker::flush(const hw::Packed<PipeControl>& control) {
  std::erase_if(unflushed_, [&](const Use& use) {
    return control.get(use.access == Access::RenderWrite ? PipeControl::kRenderTargetCacheFlushEnable
                                                         : PipeControl::kDcFlushEnable) != 0;
  });
}

void CacheChecker::before_launch() {
  for (Cached& cached : cached_) {
    if (!cached.hash) cached.hash = hash_of(cached.use.span);
  }
}

void CacheChecker::check_read(const Use& read) const {
  const std::string_view cache = read_cache(read.access)->name;
  for (const Use& write : unflushed_) {
    if (write.whole_object || !overlap(write, read)) continue;
    throw Violation(kUnflushedData,
                    fmt::format("the {} cache reads {:#x}, which an earlier kernel wrote with no {} since", cache,
                                std::max(read.span.address, write.span.address),
                                write.access == Access::RenderWrite ? "render target flush" : "DC flush"));
  }
  for (const Cached& cached : cached_) {
    if (cached.use.access != read.access || !overlap(cached.use, read) || !cached.hash) continue;
    if (std::ranges::none_of(written_, [&](const Use& write) { return overlap(write, cached.use); })) continue;
    if (*cached.hash == hash_of(cached.use.span)) continue;
    throw Violation(kStaleCache, fmt::format("the {} cache was not invalidated after a kernel changed {:#x}", cache,
                                             cached.use.span.address));
  }
}

void CacheChecker::after_launch(const std::vector<Use>& uses) {
  // A read that names no range says too little to blame.
  const auto is_cached_read = [](const Use& use) { return !use.whole_object && read_cache(use.access) != nullptr; };
  for (const Use& use : uses) {
    if (is_cached_read(use)) check_read(use);
  }
  for (const Use& use : uses) {
    if (use.access == Access::DataWrite || use.access == Access::RenderWrite) {
      add_once(written_, use);
      add_once(unflushed_, use);
    } else if (is_cached_read(use) && std::ranges::none_of(cached_, [&](auto& c) { return same(c.use, use); })) {
      cached_.push_back({use, std::nullopt});
    }
  }
}

void CacheChecker::check_signal() const {
  if (unflushed_.empty()) return;
  throw Violation(kSignalBeforeFlush, fmt::format("a PIPE_CONTROL writes its value while a kernel's writes to {:#x} "
                                                  "may still be in the GPU's caches",
                                                  unflushed_.front().span.address));
}

}  // namespace cruller::sim
