// The data port's ways into an image: typed messages, which convert formats, and media blocks, which do not.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <string>

#include "base/bits.h"
#include "hw/messages.h"
#include "sim/memory/atomics.h"
#include "sim/sampler/bindings.h"
#include "sim/sampler/messages.h"

namespace cruller::sim::sampler {
namespace {

namespace msg = hw::msg;
using std::to_string;

constexpr Rule kTypedFormat{"typed-format", "Mesa 24.3, the format table in isl_format.c"};
constexpr Rule kMediaBlock{"media-block", "Sandy Bridge PRM vol. 4 part 1, Media Block Read/Write"};
constexpr unsigned kTypedLanes = 8;

bool is_render_cache(const eu::Message& message) {
  return static_cast<hw::SharedFunction>(message.shared_function) == hw::SharedFunction::RenderCache;
}

Surface& surface_of(const eu::Message& message, Bindings& bindings, bool writes) {
  const Access write = is_render_cache(message) ? Access::RenderWrite : Access::DataWrite;
  return bindings.surface(msg::kSurface.get(message.descriptor), writes ? write : Access::DataRead);
}

void expect_response(const eu::Message& message, size_t registers) {
  if (message.response.size() == registers * kRegisterDwords) return;
  throw Violation(kImageMessageLayout, "the message returns " + to_string(registers) + " registers, not " +
                                           to_string(message.response.size() / kRegisterDwords));
}

// An optional header; then u, v, r and the mip level, or the first few of them; then the data. One register each.
class TypedPayload {
 public:
  TypedPayload(const eu::Message& message, hw::Isa isa, unsigned data_registers, bool high_slots)
      : lanes_(message.lanes & low_bits(kTypedLanes)) {
    const bool has_header = msg::kHasHeader.get(message.descriptor);
    if (has_header ? isa >= hw::Isa::Gen11 : isa < hw::Isa::Gen9) {
      throw Violation(kImageMessageLayout, "a typed message needs a header before Gen9, and takes none from Gen11");
    }
    if (has_header) lanes_ &= message.payload[7] >> (high_slots ? kTypedLanes : 0);
    const auto rest = message.payload.subspan(has_header ? kRegisterDwords : 0);
    const size_t registers = rest.size() / kRegisterDwords;
    if (registers <= data_registers || registers > data_registers + 4) {
      throw Violation(kImageMessageLayout, "a typed message has " + to_string(registers) + " registers for " +
                                               to_string(data_registers) + " of data and one to four coordinates");
    }
    addresses_ = rest.first((registers - data_registers) * kRegisterDwords);
    data_ = rest.subspan(addresses_.size());
  }

  uint32_t lanes() const { return lanes_; }
  uint32_t data(size_t index, unsigned lane) const { return at(data_, index, lane); }

  std::byte* pixel(Surface& surface, unsigned lane) const {
    if (at(addresses_, 3, lane) != 0) return nullptr;
    return surface.pixel({at(addresses_, 0, lane), at(addresses_, 1, lane), at(addresses_, 2, lane)});
  }

 private:
  static uint32_t at(std::span<const uint32_t> registers, size_t index, unsigned lane) {
    return index * kRegisterDwords < registers.size() ? registers[index * kRegisterDwords + lane] : 0;
  }

  uint32_t lanes_;
  std::span<const uint32_t> addresses_;
  std::span<const uint32_t> data_;
};

bool uses_high_slots(const eu::Message& message) {
  if (is_render_cache(message)) return msg::kRenderCacheHighSlots.get(message.descriptor);
  const auto group = msg::kSlotGroup.get<msg::SlotGroup>(message.descriptor);
  if (group == msg::SlotGroup::Simd4x2) throw Violation(kUnsupported, "a SIMD4x2 typed message");
  return group == msg::SlotGroup::High;
}

unsigned enabled_channels(const eu::Message& message) { return ~msg::kDisabledChannels.get(message.descriptor) & 0xf; }

void check_format(const Surface& surface, bool is_allowed, const char* operation) {
  if (is_allowed || surface.type() == hw::RenderSurfaceState::Null) return;
  throw Violation(kTypedFormat, std::string("this GPU has no typed ") + operation + " of surface format " +
                                    to_string(static_cast<unsigned>(surface.layout().format)));
}

void typed_read(const eu::Message& message, Bindings& bindings) {
  const unsigned channels = enabled_channels(message);
  expect_response(message, std::popcount(channels));
  const TypedPayload payload(message, bindings.isa(), 0, uses_high_slots(message));
  Surface& surface = surface_of(message, bindings, false);
  const auto since = surface.layout().typed_read_since;
  check_format(surface, since && *since <= bindings.isa(), "read");
  for_each_bit(payload.lanes(), [&](unsigned lane) {
    // Zero in all channels when out of bounds. Source: Broadwell PRM vol. 15.
    const std::byte* pixel = payload.pixel(surface, lane);
    const Texel texel = pixel ? surface.select_channels(surface.codec().decode(pixel)) : Texel{};
    size_t index = 0;
    for_each_bit(channels,
                 [&](unsigned channel) { message.response[index++ * kRegisterDwords + lane] = texel[channel]; });
  });
}

void typed_write(const eu::Message& message, Bindings& bindings) {
  const unsigned channels = enabled_channels(message);
  expect_response(message, 0);
  const TypedPayload payload(message, bindings.isa(), std::popcount(channels), uses_high_slots(message));
  Surface& surface = surface_of(message, bindings, true);
  check_format(surface, surface.layout().has_typed_write, "write");
  for_each_bit(payload.lanes(), [&](unsigned lane) {
    std::byte* pixel = payload.pixel(surface, lane);
    if (!pixel) return;
    Texel color{};
    size_t index = 0;
    for_each_bit(channels, [&](unsigned channel) { color[channel] = payload.data(index++, lane); });
    surface.store(color, channels, pixel);
  });
}

void typed_atomic(const eu::Message& message, Bindings& bindings) {
  const auto operation = msg::kAtomicOperation.get<msg::Atomic>(message.descriptor);
  const bool returns = msg::kAtomicReturns.get(message.descriptor);
  expect_response(message, returns);
  const TypedPayload payload(message, bindings.isa(), msg::operand_count(operation),
                             msg::kTypedAtomicHighSlots.get(message.descriptor));
  Surface& surface = surface_of(message, bindings, true);
  check_format(surface, surface.layout().channels == "R" && surface.layout().pixel_bytes() == 4, "atomic");
  for_each_bit(payload.lanes(), [&](unsigned lane) {
    auto* pixel = reinterpret_cast<uint32_t*>(payload.pixel(surface, lane));
    const uint32_t result = pixel ? apply_atomic(operation, *pixel, payload.data(0, lane), payload.data(1, lane)) : 0;
    if (returns) message.response[lane] = result;
  });
}

// A rectangle of bytes. In registers, its rows lie a power of two apart.
struct MediaBlock {
  MediaBlock(const eu::Message& message, const Surface& surface)
      : left(static_cast<int32_t>(message.payload[0])),
        top(static_cast<int32_t>(message.payload[1])),
        width(msg::kMediaWidthBytesLessOne.get(message.payload[2]) + 1),
        height(msg::kMediaHeightLessOne.get(message.payload[2]) + 1),
        pitch(std::max(std::bit_ceil(width), 4U)),
        // These messages take the surface's width to be in dwords.
        surface_width(int64_t{surface.size(0)} * 4),
        surface_height(surface.size(1)) {
    if (msg::kMediaLineStride.get(message.descriptor)) throw Violation(kUnsupported, "an interlaced media block");
    if (surface.type() != hw::RenderSurfaceState::Surface2d || surface.is_array()) {
      throw Violation(kMediaBlock, "the surface is not a plain 2D one");
    }
    if (pitch * height > 256) {
      throw Violation(kMediaBlock,
                      "a block " + to_string(width) + " bytes wide cannot be " + to_string(height) + " high");
    }
  }

  size_t registers() const { return divide_up(pitch * height, hw::kRegisterBytes); }

  int64_t left;
  int64_t top;
  uint32_t width;
  uint32_t height;
  uint32_t pitch;
  int64_t surface_width;
  int64_t surface_height;
};

// Outside the surface, the nearest pixel repeats.
void media_block_read(const eu::Message& message, Bindings& bindings) {
  Surface& surface = surface_of(message, bindings, false);
  const MediaBlock block(message, surface);
  if (message.response.size() < block.registers() * kRegisterDwords) expect_response(message, block.registers());
  const int64_t pixel_bytes = std::min(surface.layout().pixel_bytes(), 4U);
  const auto target = std::as_writable_bytes(message.response);
  for (uint32_t y = 0; y < block.height; ++y) {
    const int64_t row = std::clamp<int64_t>(block.top + y, 0, block.surface_height - 1);
    for (uint32_t x = 0; x < block.width; ++x) {
      const int64_t within = (block.left + x) & (pixel_bytes - 1);
      const int64_t column =
          std::clamp<int64_t>(block.left + x - within, 0, block.surface_width - pixel_bytes) + within;
      target[y * block.pitch + x] = *surface.bytes(static_cast<uint32_t>(column), static_cast<uint32_t>(row), 1);
    }
  }
}

void media_block_write(const eu::Message& message, Bindings& bindings) {
  Surface& surface = surface_of(message, bindings, true);
  const MediaBlock block(message, surface);
  if (block.left % 4 || block.width % 4) throw Violation(kMediaBlock, "a written block is not aligned to dwords");
  const auto source = std::as_bytes(message.payload.subspan(kRegisterDwords));
  if (source.size() < block.registers() * hw::kRegisterBytes) {
    throw Violation(kImageMessageLayout, "the payload is smaller than the media block");
  }
  for (uint32_t y = 0; y < block.height; ++y) {
    for (uint32_t x = 0; x < block.width; x += 4) {
      const int64_t column = block.left + x;
      const int64_t row = block.top + y;
      if (column < 0 || column >= block.surface_width || row < 0 || row >= block.surface_height) continue;
      std::byte* target = surface.bytes(static_cast<uint32_t>(column), static_cast<uint32_t>(row), 4);
      std::memcpy(target, &source[y * block.pitch + x], 4);
    }
  }
}

}  // namespace

void run_data_port_message(const eu::Message& message, Bindings& bindings) {
  // The render cache numbers these five as data port 1 does.
  switch (msg::kType.get<msg::Port1>(message.descriptor)) {
    case msg::Port1::TypedRead: return typed_read(message, bindings);
    case msg::Port1::TypedWrite: return typed_write(message, bindings);
    case msg::Port1::TypedAtomic: return typed_atomic(message, bindings);
    case msg::Port1::MediaBlockRead: return media_block_read(message, bindings);
    case msg::Port1::MediaBlockWrite: return media_block_write(message, bindings);
    default: throw Violation(kUnsupported, "image message type " + to_string(msg::kType.get(message.descriptor)));
  }
}

}  // namespace cruller::sim::sampler
