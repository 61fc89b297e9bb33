#include "sim/eu/ports.h"

#include <fmt/core.h>

#include <algorithm>

#include "hw/state.h"
#include "sim/eu/rules.h"

namespace cruller::sim::eu {

uint16_t Ports::window_index(const Send& send, unsigned salt) {
  unsigned index = send.surface;
  if (send.space == Space::Stateless32) index = kSurfaces + salt % kStatelessWindows;
  if (send.space == Space::Stateless64) index = kSurfaces + kStatelessWindows + salt % kStatelessWindows;
  const unsigned path = send.access == Access::DataRead ? 0 : send.access == Access::DataWrite ? 1 : 2;
  return static_cast<uint16_t>(index * kPaths + path);
}

void Ports::use_local_memory(std::span<std::byte> memory) {
  std::fill_n(&windows_[hw::msg::kLocalMemorySurface * kPaths], kPaths, Span{0, memory.size(), memory.data()});
}

ImageUnit& Ports::image_unit() {
  if (!image_unit_) {
    if (launch_.make_image_unit == nullptr) throw Violation(kUnsupported, "an image message, with no sampler");
    image_unit_ = launch_.make_image_unit(launch_);
  }
  return *image_unit_;
}

Heap Ports::read_surface(uint8_t index) const {
  using Entry = hw::BindingTableState;
  using State = hw::RenderSurfaceState;
  const hw::Isa isa = launch_.platform->isa;
  const auto state_at = [&](uint64_t offset, unsigned dwords) {
    return launch_.memory->bytes(launch_.surface_state.base + offset, dwords * 4, Access::State);
  };
  const auto entry = hw::Packed<Entry>::read(isa, state_at(launch_.binding_table_offset + index * 4, 1));
  const auto state =
      hw::Packed<State>::read(isa, state_at(entry.get(Entry::kSurfaceStatePointer), State::kDwords[isa]));
  const uint64_t type = state.get(State::kSurfaceType);
  if (type == State::Null) return {0, 0};
  if (type != State::Buffer) {
    throw Violation(kSurfaceKind,
                    fmt::format("surface {} is of type {}, and this message needs a buffer", index, type));
  }
  const bool is_raw = state.get(State::kSurfaceFormat) == State::kRawFormat;
  const uint64_t pitch = is_raw ? 1 : state.get(State::kSurfacePitch) + 1;
  return {state.get(State::kSurfaceBaseAddress), hw::buffer_elements(state) * pitch};
}

const Heap& Ports::surface(uint8_t index) {
  if (!surfaces_[index]) surfaces_[index] = read_surface(index);
  return *surfaces_[index];
}

Span Ports::object_at(uint64_t address, Access access) {
  for (const Object& object : objects_) {
    if (object.access == access && object.span.contains(address, 1)) return object.span;
  }
  return objects_.emplace_back(Object{launch_.memory->object_at(address, access), access}).span;
}

std::byte* Ports::move_window(const Send& send, uint64_t address, unsigned bytes) {
  if (send.space == Space::Local) {
    if (launch_.local_memory_bytes == 0) throw Violation(kNoLocalMemory, "the launch has no local memory");
    return nullptr;
  }
  Span& window = windows_[send.window];
  Heap bounds{0, ~uint64_t{0}};
  if (send.space == Space::Stateless32) bounds = launch_.general_state;
  if (send.space == Space::Surface) bounds = surface(send.surface);
  if (send.space != Space::Stateless64 && address + bytes > bounds.size_bytes) return nullptr;

  // Naming no more than the surface lets the flush rules tell apart two buffers in one object.
  Span span =
      send.space == Space::Surface ? launch_.memory->range(bounds.base, bounds.size_bytes, send.access) : Span{};
  if (!span.contains(bounds.base + address, 1)) span = object_at(bounds.base + address, send.access);
  const uint64_t first = std::max(span.address, bounds.base);
  window = {first - bounds.base, span.address + span.size - first, span.at(first)};
  window.size = std::min(window.size, bounds.size_bytes - window.address);
  if (window.contains(address, bytes)) return window.at(address);
  return launch_.memory->bytes(bounds.base + address, bytes, send.access);
}

}  // namespace cruller::sim::eu
