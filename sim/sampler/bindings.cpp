#include "sim/sampler/bindings.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "hw/messages.h"
#include "sim/memory/swizzle.h"
#include "sim/rules/violation.h"

namespace cruller::sim::sampler {
namespace {

// Haswell keeps the border colour of integer formats apart. Source: Mesa, genxml/gen75.xml.
constexpr uint64_t kHaswellIntegerBorderOffset = 64;

}  // namespace

template <typename Layout>
hw::Packed<Layout> Bindings::read_state(uint64_t address) {
  return hw::Packed<Layout>::read(isa(), launch_.memory->bytes(address, Layout::kDwords[isa()] * 4U, Access::State));
}

Surface& Bindings::surface(uint32_t index, Access access) {
  std::unique_ptr<Surface>& surface = surfaces_[access == Access::Sampler ? 0 : 1 + is_write(access)][index];
  if (surface) return *surface;
  if (index >= hw::msg::kBindlessSurface) {
    throw Violation(kUnsupported, "an image message names the special surface " + std::to_string(index));
  }
  const uint64_t heap = launch_.surface_state.base;
  const auto entry = read_state<hw::BindingTableState>(heap + launch_.binding_table_offset + uint64_t{index} * 4);
  const auto state = read_state<hw::RenderSurfaceState>(heap + entry.get(hw::BindingTableState::kSurfaceStatePointer));
  surface = std::make_unique<Surface>(state, swizzles_tiles(*launch_.platform), *launch_.memory, access,
                                      launch_.wants_stats ? &lines_ : nullptr);
  return *surface;
}

const Filter& Bindings::filter(uint32_t offset, bool for_integers) {
  if (const auto found = filters_.find({offset, for_integers}); found != filters_.end()) return found->second;
  const uint64_t heap = launch_.dynamic_state.base;
  const auto state = read_state<hw::SamplerState>(heap + offset);
  Filter filter(state);
  if (std::ranges::count(filter.address_modes, hw::SamplerState::ClampBorder)) {
    const uint64_t color = heap + state.get(hw::SamplerState::kBorderColorPointer) +
                           (for_integers && isa() == hw::Isa::Gen75 ? kHaswellIntegerBorderOffset : 0);
    std::memcpy(filter.border.data(), launch_.memory->bytes(color, sizeof(Texel), Access::State), sizeof(Texel));
  }
  return filters_.emplace(std::pair(offset, for_integers), filter).first->second;
}

unsigned Bindings::take_line_count() {
  std::ranges::sort(lines_);
  const auto count = static_cast<unsigned>(std::unique(lines_.begin(), lines_.end()) - lines_.begin());
  lines_.clear();
  return count;
}

}  // namespace cruller::sim::sampler
