#include "src/gen/thread_payload.h"

#include <algorithm>

#include "base/bits.h"
#include "hw/platform.h"

namespace cruller::gen {
namespace {

constexpr uint32_t kIdsInRegister = hw::kRegisterBytes / sizeof(uint16_t);
constexpr uint32_t kBlockWidth = 2;
constexpr uint32_t kBlockHeight = 4;

uint32_t registers_for_one_dimension(const GroupShape& shape) { return divide_up(shape.simd_width, kIdsInRegister); }

}  // namespace

PayloadLayout::PayloadLayout(const GroupShape& shape, size_t constant_bytes, bool can_share)
    : id_registers(shape.local_id_dimensions * registers_for_one_dimension(shape)) {
  const uint32_t constant_registers = constant_bytes / hw::kRegisterBytes;
  // Indirect data may not be shared registers alone (Broxton PRM vol. 2c, INTERFACE_DESCRIPTOR_DATA).
  const uint32_t least_copied = id_registers == 0 ? std::min(constant_registers, 1U) : 0;
  const uint32_t copied = can_share ? least_copied : constant_registers;
  shared_registers = constant_registers - copied;
  thread_registers = id_registers + copied;
  bytes = (shared_registers + shape.threads() * thread_registers) * hw::kRegisterBytes;
}

void PayloadWriter::write(std::byte* target, const PayloadLayout& layout, const GroupShape& shape,
                          std::span<const std::byte> constants) {
  if (shape != shape_) compute_local_ids(shape);
  const std::span<const std::byte> ids = std::as_bytes(std::span(local_ids_));
  const size_t id_bytes = size_t{layout.id_registers} * hw::kRegisterBytes;
  const size_t copied_bytes = size_t{layout.thread_registers} * hw::kRegisterBytes - id_bytes;
  target = std::ranges::copy(constants.subspan(copied_bytes), target).out;
  if (copied_bytes == 0) {
    std::ranges::copy(ids, target);
    return;
  }
  for (uint32_t thread = 0; thread < shape.threads(); ++thread) {
    target = std::ranges::copy(ids.subspan(thread * id_bytes, id_bytes), target).out;
    target = std::ranges::copy(constants.first(copied_bytes), target).out;
  }
}

void PayloadWriter::compute_local_ids(const GroupShape& shape) {
  const uint32_t dimension_stride = registers_for_one_dimension(shape) * kIdsInRegister;
  const uint32_t thread_stride = shape.local_id_dimensions * dimension_stride;
  local_ids_.assign(size_t{shape.threads()} * thread_stride, 0);
  shape_ = shape;
  if (local_ids_.empty()) return;

  const auto [width, height, depth] = shape.size;
  const bool in_blocks = shape.prefers_blocks && width % kBlockWidth == 0 && height % kBlockHeight == 0;
  const uint32_t block_width = in_blocks ? kBlockWidth : width;
  const uint32_t block_height = in_blocks ? kBlockHeight : height;
  uint16_t* thread = local_ids_.data();
  uint32_t lane = 0;
  const auto add_block = [&](uint32_t left, uint32_t top, uint32_t z) {
    for (uint32_t y = top; y < top + block_height; ++y) {
      for (uint32_t x = left; x < left + block_width; ++x) {
        thread[lane] = x;
        if (shape.local_id_dimensions > 1) thread[dimension_stride + lane] = y;
        if (shape.local_id_dimensions > 2) thread[2 * dimension_stride + lane] = z;
        if (++lane == shape.simd_width) {
          lane = 0;
          thread += thread_stride;
        }
      }
    }
  };
  for (uint32_t z = 0; z < depth; ++z) {
    for (uint32_t top = 0; top < height; top += block_height) {
      for (uint32_t left = 0; left < width; left += block_width) add_block(left, top, z);
    }
  }
}

}  // namespace cruller::gen
