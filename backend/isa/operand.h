// The operands of a Gen instruction: registers, regions, types and immediates.
#pragma once

#include <bit>
#include <cstdint>

namespace cruller::isa {

// UV and V pack eight 4-bit integers into an immediate, and VF four 8-bit floats.
enum class Type : uint8_t { UD, D, UW, W, UB, B, UQ, Q, HF, F, DF, UV, V, VF };
inline constexpr unsigned kTypeCount = 14;

// The size of one element, once a packed immediate is expanded.
constexpr unsigned size_bytes(Type type) {
  constexpr uint8_t kSizes[kTypeCount] = {4, 4, 2, 2, 1, 1, 8, 8, 2, 4, 8, 2, 2, 4};
  return kSizes[static_cast<unsigned>(type)];
}
constexpr bool is_float(Type t) { return t == Type::HF || t == Type::F || t == Type::DF || t == Type::VF; }
constexpr bool is_signed_integer(Type t) {
  return t == Type::B || t == Type::W || t == Type::D || t == Type::Q || t == Type::V;
}
constexpr bool is_packed_vector(Type t) { return t == Type::UV || t == Type::V || t == Type::VF; }

// An architecture register's value here is the high half of its encoded number.
enum class File : uint8_t {
  Null = 0,
  Address = 1,            // a0
  Accumulator = 2,        // acc0 and acc1; acc2 to acc9 are the macro accumulators
  Flag = 3,               // f0 and f1
  ChannelEnable = 4,      // ce0
  MessageControl = 5,     // msg0
  StackPointer = 6,       // sp
  State = 7,              // sr0
  Control = 8,            // cr0
  Notification = 9,       // n0
  Ip = 10,                // ip
  ThreadDependency = 11,  // tdr0
  Timestamp = 12,         // tm0
  FlowControl = 13,       // fc0
  Debug = 15,             // dbg0
  General = 16,           // r0 to r127
  Immediate = 17,
};

// Lane i reads element (i / width) * vertical + (i % width) * horizontal. A destination has only `horizontal`.
struct Region {
  uint8_t vertical = 0;
  uint8_t width = 1;
  uint8_t horizontal = 0;

  constexpr bool operator==(const Region&) const = default;
};

inline constexpr Region kScalar{0, 1, 0};
inline constexpr Region kContiguous{1, 1, 0};
// As the vertical stride of an indirect source: each row has its own address subregister (Vx1 and VxH).
inline constexpr uint8_t kAddressPerRow = 0xff;

inline constexpr uint8_t kIdentitySwizzle = 0xe4;  // .xyzw: two bits a channel, x lowest
inline constexpr uint8_t kAllChannels = 0xf;
inline constexpr uint8_t kNoMacroAccumulator = 8;  // `nomme`

struct Operand {
  File file = File::Null;
  Type type = Type::UD;
  uint8_t number = 0;  // The 12 of r12, the 1 of f1.
  uint8_t offset_bytes = 0;
  Region region;
  bool negate = false;  // Bitwise NOT for the logic opcodes, from Gen8.
  bool absolute = false;

  // r[a0.N, offset]: the byte address is the word in a0.N plus the offset.
  bool indirect = false;
  uint8_t address_subregister = 0;
  int16_t address_offset_bytes = 0;

  uint8_t swizzle = kIdentitySwizzle;  // Align16 sources.
  uint8_t write_mask = kAllChannels;   // Align16 destinations.
  // For madm, invm and rsqrtm: 0 to 7 are mme0 to mme7 (acc2 to acc9), which hold the extra bits of precision.
  uint8_t macro_accumulator = kNoMacroAccumulator;

  uint64_t immediate = 0;  // The bits of the value, zero-extended from the size of its type (32 for a packed vector).

  constexpr bool operator==(const Operand&) const = default;

  constexpr bool is_null() const { return file == File::Null; }
  constexpr bool is_immediate() const { return file == File::Immediate; }
  constexpr bool is_general() const { return file == File::General; }
  constexpr bool is_architecture() const { return file < File::General; }  // Null included.
  // Every lane reads the same value.
  constexpr bool is_scalar() const {
    if (is_immediate()) return !is_packed_vector(type);
    return region.vertical == 0 && (region.width == 1 || region.horizontal == 0);
  }
  // The distance from the start of the register file.
  constexpr unsigned address_bytes() const { return number * 32U + offset_bytes; }

  constexpr Operand with_type(Type new_type) const {
    Operand result = *this;
    result.type = new_type;
    return result;
  }
  constexpr Operand with_region(Region new_region) const {
    Operand result = *this;
    result.region = new_region;
    return result;
  }
  constexpr Operand advanced(unsigned bytes) const {
    Operand result = *this;
    result.number = static_cast<uint8_t>((address_bytes() + bytes) / 32);
    result.offset_bytes = static_cast<uint8_t>((address_bytes() + bytes) % 32);
    return result;
  }
  constexpr Operand operator-() const {
    Operand result = *this;
    result.negate = !negate;
    return result;
  }
};

// The region of a destination whose elements are `elements` apart.
constexpr Region stride(unsigned elements) { return {0, 1, static_cast<uint8_t>(elements)}; }

// `element` counts in units of the type, as in assembly: reg(File::Flag, 1, 1, Type::UW) is f1.1:uw.
constexpr Operand reg(File file, unsigned number, unsigned element, Type type, Region region = kScalar) {
  return {.file = file,
          .type = type,
          .number = static_cast<uint8_t>(number),
          .offset_bytes = static_cast<uint8_t>(element * size_bytes(type)),
          .region = region};
}
constexpr Operand source(unsigned number, unsigned element, Type type, Region region = {8, 8, 1}) {
  return reg(File::General, number, element, type, region);
}
constexpr Operand scalar(unsigned number, unsigned element, Type type) {
  return reg(File::General, number, element, type);
}
constexpr Operand destination(unsigned number, unsigned element, Type type, unsigned element_stride = 1) {
  return reg(File::General, number, element, type, stride(element_stride));
}
constexpr Operand null_destination(Type type = Type::UD) { return reg(File::Null, 0, 0, type, stride(1)); }
constexpr Operand indirect(unsigned address_subregister, int offset_bytes, Type type, Region region) {
  return {.file = File::General,
          .type = type,
          .region = region,
          .indirect = true,
          .address_subregister = static_cast<uint8_t>(address_subregister),
          .address_offset_bytes = static_cast<int16_t>(offset_bytes)};
}
constexpr Operand immediate(Type type, uint64_t bits) {
  const unsigned width = is_packed_vector(type) ? 32 : size_bytes(type) * 8;
  return {.file = File::Immediate, .type = type, .immediate = bits << (64 - width) >> (64 - width)};
}
constexpr Operand immediate(float value) { return immediate(Type::F, std::bit_cast<uint32_t>(value)); }
constexpr Operand immediate(double value) { return immediate(Type::DF, std::bit_cast<uint64_t>(value)); }

}  // namespace cruller::isa
