#include "backend/isa/regions.h"

#include <bit>

#include "backend/isa/encoding.h"

namespace cruller::isa {
namespace {

constexpr Region kFourWide{4, 4, 1};
constexpr unsigned kAlign16Bytes = 16;
// Doubles cannot be replicated. A lone one is reached as a pair of 32-bit channels instead.
constexpr uint8_t kSwizzleXyxy = 0x44;
constexpr uint8_t kSwizzleZwzw = 0xee;
constexpr uint8_t kMaskXy = 0x3;
constexpr uint8_t kMaskZw = 0xc;

void require(bool condition, const char* problem) {
  if (!condition) throw EncodingError(problem);
}

void add_offset(Operand& operand, unsigned bytes) {
  operand.offset_bytes = static_cast<uint8_t>(operand.offset_bytes + bytes);
}

bool source_to_align1(Operand& source, bool is_ternary, unsigned exec_size, unsigned channel) {
  if (source.is_immediate()) return true;
  const unsigned swizzle = source.swizzle;
  source.swizzle = kIdentitySwizzle;
  if (source.is_scalar()) return true;
  if (source.type == Type::DF && is_ternary && (swizzle == kSwizzleXyxy || swizzle == kSwizzleZwzw)) {
    add_offset(source, swizzle == kSwizzleZwzw ? 8 : 0);
    source.region = kScalar;
    return true;
  }
  if (exec_size == 1 && source.type != Type::DF) {
    add_offset(source, (swizzle >> (2 * channel) & 3) * size_bytes(source.type));
    source.region = kScalar;
    return true;
  }
  return swizzle == kIdentitySwizzle;
}

// Only whole groups of four channels run, so a lone element is chosen by the write mask.
void select_one_channel(Instruction& result) {
  Operand& dst = result.dst;
  const bool is_double = dst.type == Type::DF;
  const unsigned group_bytes = is_double ? kAlign16Bytes : 4 * size_bytes(dst.type);
  const unsigned channel = dst.offset_bytes % group_bytes / size_bytes(dst.type);
  require(
      channel == 0 || (result.no_mask && result.predicate == Predicate::None && result.condition == Condition::None),
      "a one-lane three-source instruction that uses a mask or flags must write the first of four channels");
  dst.offset_bytes = static_cast<uint8_t>(dst.offset_bytes / group_bytes * group_bytes);
  dst.write_mask = is_double ? (channel == 0 ? kMaskXy : kMaskZw) : static_cast<uint8_t>(1 << channel);
  result.exec_size = is_double ? 2 : 4;
}

}  // namespace

std::optional<Instruction> as_align1(const Instruction& instruction) {
  if (!instruction.align16) return instruction;
  if (instruction.predicate >= Predicate::ReplicateX) return std::nullopt;
  Instruction result = instruction;
  result.align16 = false;
  if (instruction.is(kSend) || instruction.is(kBranch)) return result;

  const bool is_ternary = instruction.source_count() == 3;
  Operand& dst = result.dst;
  unsigned channel = 0;
  if (dst.write_mask != kAllChannels) {
    if (!is_ternary || instruction.exec_size > 4) return std::nullopt;
    if (dst.type == Type::DF) {
      if (dst.write_mask != kMaskXy && dst.write_mask != kMaskZw) return std::nullopt;
      channel = dst.write_mask == kMaskZw;
    } else {
      if (!std::has_single_bit(dst.write_mask)) return std::nullopt;
      channel = std::countr_zero(dst.write_mask);
    }
    add_offset(dst, channel * size_bytes(dst.type));
    dst.write_mask = kAllChannels;
    result.exec_size = 1;
  }
  for (unsigned i = 0; i < instruction.source_count(); ++i) {
    if (!source_to_align1(result.src[i], is_ternary, result.exec_size, channel)) return std::nullopt;
  }
  return result;
}

Instruction as_align16(const Instruction& instruction) {
  if (instruction.align16) return instruction;
  Instruction result = instruction;
  result.align16 = true;
  const bool one_lane = instruction.exec_size == 1 && !instruction.is_macro();
  require(one_lane || instruction.dst.region.horizontal == 1, "an Align16 destination must be contiguous");
  require(one_lane || instruction.dst.offset_bytes % kAlign16Bytes == 0, "an Align16 destination is misaligned");
  result.dst.region = stride(1);
  if (one_lane) select_one_channel(result);

  for (unsigned i = 0; i < instruction.source_count(); ++i) {
    Operand& source = result.src[i];
    const std::optional<unsigned> step = linear_stride(source.region, instruction.exec_size);
    if (step == 1 || (instruction.is_macro() && instruction.exec_size == 1)) {
      require(source.offset_bytes % kAlign16Bytes == 0, "an Align16 source is misaligned");
      source.region = kFourWide;
      continue;
    }
    require(step == 0, "an Align16 source must be scalar or contiguous");
    require(!instruction.is_macro(), "a macro's sources must be contiguous");
    source.region = kScalar;
    if (source.type != Type::DF) continue;
    // Source: IGC, HWConformity::isGoodAlign16Src.
    require(one_lane, "a three-source instruction cannot replicate a double");
    source.region = kFourWide;
    source.swizzle = source.offset_bytes % kAlign16Bytes == 0 ? kSwizzleXyxy : kSwizzleZwzw;
    source.offset_bytes &= kAlign16Bytes;
  }
  return result;
}

}  // namespace cruller::isa
