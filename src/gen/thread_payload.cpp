#include "src/gen/thread_payload.h"

#include <algorithm>

#include "base/bits.h"
#include "hw/platform.h"

namespace cruller::gen {
namespace {

constexpr uint32_t kIdsInRegister = hw::kRegisterBytes / sizeof(uint16_t);

uint32_t registers_for_one_dimension(const GroupShape& shape) { return divide_up(shape.simd_width, kIdsInRegister); }

}  // namespace

PayloadLayout::PayloadLayout(const GroupShape& shape, size_t constant_bytes)
    : shared_registers(constant_bytes / hw::kRegisterBytes),
      thread_registers(shape.local_id_dimensions * registers_for_one_dimension(shape)) {
  // Indirect data may not be shared registers alone (Broxton PRM vol. 2c, INTERFACE_DESCRIPTOR_DATA). With no local
  // ids, each thread gets its own copy of the first register of constants.
  if (thread_registers == 0 && shared_registers != 0) {
    --shared_registers;
    thread_registers = 1;
  }
  bytes = (shared_registers + shape.threads() * thread_registers) * hw::kRegisterBytes;
}

void PayloadWriter::write(std::byte* target, const GroupShape& shape, std::span<const std::byte> constants) {
  if (shape.local_id_dimensions != 0) {
    if (shape != shape_) compute_local_ids(shape);
    target = std::ranges::copy(constants, target).out;
    std::ranges::copy(std::as_bytes(std::span(local_ids_)), target);
  } else if (!constants.empty()) {
    target = std::ranges::copy(constants.subspan(hw::kRegisterBytes), target).out;
    for (uint32_t thread = 0; thread < shape.threads(); ++thread) {
      target = std::ranges::copy(constants.first(hw::kRegisterBytes), target).out;
    }
  }
}

void PayloadWriter::compute_local_ids(const GroupShape& shape) {
  const uint32_t dimension_stride = registers_for_one_dimension(shape) * kIdsInRegister;
  const uint32_t thread_stride = shape.local_id_dimensions * dimension_stride;
  local_ids_.assign(size_t{shape.threads()} * thread_stride, 0);
  shape_ = shape;

  uint16_t* thread = local_ids_.data();
  uint32_t lane = 0;
  for (uint32_t z = 0; z < shape.size[2]; ++z) {
    for (uint32_t y = 0; y < shape.size[1]; ++y) {
      for (uint32_t x = 0; x < shape.size[0]; ++x) {
        thread[lane] = x;
        if (shape.local_id_dimensions > 1) thread[dimension_stride + lane] = y;
        if (shape.local_id_dimensions > 2) thread[2 * dimension_stride + lane] = z;
        if (++lane == shape.simd_width) {
          lane = 0;
          thread += thread_stride;
        }
      }
    }
  }
}

}  // namespace cruller::gen
