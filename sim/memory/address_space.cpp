#include "sim/memory/address_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "hw/layout.h"
#include "sim/rules/violation.h"

namespace cruller::sim {
namespace {

constexpr Rule kMissingObject{"missing-object",
                              "i915, gem/i915_gem_execbuffer.c: only the listed objects are bound and kept resident"};
constexpr Rule kReadOnlyObject{"read-only-object", "i915, gem/i915_gem_userptr.c: I915_USERPTR_READ_ONLY"};

constexpr uint64_t kAddressMask = low_bits(hw::kAddressBits);

[[noreturn]] void throw_missing(uint64_t address, Access access) {
  throw Violation(kMissingObject, fmt::format("{} {:#x}, which is in no object of the submission",
                                              is_write(access) ? "write to" : "read of", address));
}

}  // namespace

AddressSpace::AddressSpace(std::vector<Binding> bindings) : bindings_(std::move(bindings)) {
  std::ranges::sort(bindings_, {}, [](const Binding& binding) { return binding.span.address; });
}

const Binding* AddressSpace::find(uint64_t address) const {
  address &= kAddressMask;
  const auto after = std::ranges::upper_bound(bindings_, address, {}, [](const Binding& b) { return b.span.address; });
  return after != bindings_.begin() && after[-1].span.contains(address, 1) ? &after[-1] : nullptr;
}

void AddressSpace::record(const Binding& binding, const Use& use) {
  if (binding.read_only && is_write(use.access)) {
    throw Violation(kReadOnlyObject, fmt::format("write to object {}, at {:#x}", binding.handle, use.span.address));
  }
  const std::lock_guard lock(uses_mutex_);
  // A launch repeats a few lookups many times. Merging neighbours keeps the list as short as its list of surfaces.
  for (Use& known : uses_) {
    if (known.access != use.access || known.whole_object != use.whole_object) continue;
    const uint64_t known_end = known.span.address + known.span.size;
    const uint64_t end = use.span.address + use.span.size;
    if (!binding.span.contains(known.span.address, 1) || use.span.address > known_end || known.span.address > end) {
      continue;
    }
    const uint64_t start = std::min(known.span.address, use.span.address);
    known.span = {start, std::max(known_end, end) - start, binding.span.at(start)};
    return;
  }
  uses_.push_back(use);
}

Span AddressSpace::object_at(uint64_t address, Access access) {
  const Binding* binding = find(address);
  if (binding == nullptr) throw_missing(address, access);
  record(*binding, {binding->span, access, true});
  return {binding->span.address | (address & ~kAddressMask), binding->span.size, binding->span.host};
}

Span AddressSpace::range(uint64_t address, uint64_t size, Access access) {
  const Binding* binding = find(address);
  if (binding == nullptr) return {};
  const uint64_t start = address & kAddressMask;
  const Span span{start, std::min(size, binding->span.address + binding->span.size - start), binding->span.at(start)};
  record(*binding, {span, access, false});
  return {address, span.size, span.host};
}

std::byte* AddressSpace::bytes(uint64_t address, uint64_t size, Access access) {
  const Span span = range(address, size, access);
  if (span.size < size) throw_missing(address + span.size, access);
  return span.host;
}

Span AddressSpace::peek(uint64_t address) const {
  const Binding* binding = find(address);
  if (binding == nullptr) return {};
  return {binding->span.address | (address & ~kAddressMask), binding->span.size, binding->span.host};
}

std::vector<Use> AddressSpace::take_uses() {
  const std::lock_guard lock(uses_mutex_);
  return std::exchange(uses_, {});
}

}  // namespace cruller::sim
