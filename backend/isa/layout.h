// Where each field of an instruction lies, shared by the encoder and the decoder.
//
// There are two layouts, that of Gen7 and 7.5 and that of Gen8 to Gen11. Gen11 also renumbers the types and
// replaces the three-source form.
// Source: Ivy Bridge PRM vol4 part3, section 4; Mesa 24.3, elk_inst.h and brw_inst.h.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "backend/isa/operand.h"
#include "base/bits.h"
#include "hw/platform.h"

namespace cruller::isa::layout {

// No field straddles bit 64. The default one is absent: it reads as 0 and takes only 0.
struct Field {
  uint8_t low = 0;
  uint8_t width = 0;
};
constexpr Field bits(unsigned high, unsigned low) {
  return {static_cast<uint8_t>(low), static_cast<uint8_t>(high - low + 1)};
}
constexpr Field bit(unsigned position) { return bits(position, position); }

[[noreturn]] void throw_overflow(Field field, uint64_t value);

// The 128 bits of an instruction that is not compacted.
struct Word {
  std::array<uint64_t, 2> halves{};

  constexpr bool operator==(const Word&) const = default;

  template <typename T = uint64_t>
  constexpr T get(Field field) const {
    return static_cast<T>(halves[field.low / 64] >> (field.low % 64) & low_bits(field.width));
  }
  // The field must still be zero.
  template <typename T>
  constexpr void set(Field field, T value) {
    const auto raw = static_cast<uint64_t>(value);
    if (raw > low_bits(field.width)) throw_overflow(field, raw);
    halves[field.low / 64] |= raw << (field.low % 64);
  }
};

// The same on every generation.
inline constexpr Field kOpcode = bits(6, 0);
inline constexpr Field kAlign16 = bit(8);
inline constexpr Field kQuarter = bits(13, 12);
inline constexpr Field kThreadControl = bits(15, 14);
inline constexpr Field kPredicate = bits(19, 16);
inline constexpr Field kInvertPredicate = bit(20);
inline constexpr Field kLog2ExecSize = bits(23, 21);
inline constexpr Field kFunction = bits(27, 24);  // The condition, the maths function or the shared function.
inline constexpr Field kOpcodeOption = bit(28);   // AccWrEn, branch control or NoSrcDepSet.
inline constexpr Field kCompacted = bit(29);
inline constexpr Field kBreakpoint = bit(30);
inline constexpr Field kSaturate = bit(31);
inline constexpr Field kImmediate32 = bits(127, 96);
inline constexpr Field kImmediate64 = bits(127, 64);

enum RegisterFile : uint8_t { kArchitectureFile = 0, kGeneralFile = 1, kImmediateFile = 3 };
inline constexpr unsigned kAddressPerRowCode = 15;

// An operand of a one- or two-source instruction.
struct OperandFields {
  Field file, type;
  Field number, offset, indirect, horizontal;
  Field address_subregister, address_offset, address_offset_sign;
  Field align16_offset, channels_low;  // Sixteens of bytes; the write mask, or the swizzle of x and y.
  Field channels_high, width, vertical, absolute, negate;
};

constexpr OperandFields operand_fields(bool gen8, unsigned base, Field file, Field type, unsigned sign_bit) {
  const unsigned address_bits = gen8 ? 9 : 10;
  return {.file = file,
          .type = type,
          .number = bits(base + 12, base + 5),
          .offset = bits(base + 4, base),
          .address_subregister = bits(base + 12, base + address_bits),
          .address_offset = bits(base + 8, base),
          .address_offset_sign = bit(gen8 ? sign_bit : base + 9),
          .align16_offset = bit(base + 4),
          .channels_low = bits(base + 3, base)};
}

constexpr OperandFields destination_fields(bool gen8, Field file, Field type) {
  OperandFields fields = operand_fields(gen8, 48, file, type, 47);
  fields.horizontal = bits(62, 61);
  fields.indirect = bit(63);
  return fields;
}

constexpr OperandFields source_fields(bool gen8, unsigned base, Field file, Field type, unsigned sign_bit) {
  OperandFields fields = operand_fields(gen8, base, file, type, sign_bit);
  fields.absolute = bit(base + 13);
  fields.negate = bit(base + 14);
  fields.indirect = bit(base + 15);
  fields.horizontal = bits(base + 17, base + 16);
  fields.channels_high = bits(base + 19, base + 16);
  fields.width = bits(base + 20, base + 18);
  fields.vertical = bits(base + 24, base + 21);
  return fields;
}

// Indexed by a type's code. The inverse is made at compile time.
struct TypeCodes {
  static constexpr auto kNoType = static_cast<Type>(kTypeCount);
  static constexpr uint8_t kNoCode = 0xff;
  std::array<Type, 16> types{};
  std::array<uint8_t, kTypeCount> codes{};

  constexpr TypeCodes(std::initializer_list<Type> list) {
    types.fill(kNoType);
    codes.fill(kNoCode);
    uint8_t code = 0;
    for (const Type type : list) {
      if (type != kNoType) codes[static_cast<unsigned>(type)] = code;
      types[code++] = type;
    }
  }
};

// A source of a three-source instruction. Align1 (Gen11) and Align16 use different fields.
struct TernarySource {
  Field number, absolute, negate;
  Field replicate, swizzle, offset_dwords, offset_word, is_half;
  Field type, vertical, horizontal, offset, other_file, immediate;
};

struct Ternary {
  Field flag;
  Field dst_number = bits(63, 56);
  Field dst_offset_dwords = bits(55, 53);
  Field write_mask = bits(52, 49);
  Field dst_type, source_type;
  std::array<TernarySource, 3> src;
};

// Whether `is_half` gives the types of the second and third Align16 sources. Broadwell has no such bits and
// Cherryview does, so on Gen8 a half in the first source stands for three.
constexpr bool can_mix_floats(hw::Isa isa, Type first) {
  return first == Type::F || (first == Type::HF && isa >= hw::Isa::Gen9);
}

inline constexpr Field kTernaryIsFloat = bit(35);
inline constexpr Field kTernaryDstIsAccumulator = bit(36);
inline constexpr Field kTernaryDstStride2 = bit(49);
inline constexpr Field kTernaryDstOffsetQwords = bits(55, 54);

constexpr Ternary ternary_fields(bool gen8) {
  Ternary fields{.flag = gen8 ? bits(33, 32) : bits(34, 33),
                 .dst_type = gen8 ? bits(48, 46) : bits(45, 44),
                 .source_type = gen8 ? bits(45, 43) : bits(43, 42)};
  for (unsigned i = 0; i < 3; ++i) {
    const unsigned base = 64 + 21 * i;
    const unsigned modifiers = (gen8 ? 37 : 36) + 2 * i;
    const bool has_vertical = i < 2;
    fields.src[i] = {.number = bits(base + 19, base + 12),
                     .absolute = bit(modifiers),
                     .negate = bit(modifiers + 1),
                     .replicate = bit(base),
                     .swizzle = bits(base + 8, base + 1),
                     .offset_dwords = bits(base + 11, base + 9),
                     .offset_word = gen8 ? bit(base + 20) : Field{},
                     .is_half = gen8 && i > 0 ? bit(37 - i) : Field{},
                     .type = bits(base + 2, base),
                     .vertical = has_vertical ? bits(base + 4, base + 3) : Field{},
                     .horizontal = bits(base + 6, base + 5),
                     .offset = bits(base + 11, base + 7),
                     .other_file = bit(43 + i),  // An immediate, but for src[1] the accumulator.
                     .immediate = bits(base + 18, base + 3)};
  }
  return fields;
}

// Sends.
inline constexpr Field kDescriptor = bits(126, 96);
inline constexpr Field kEndOfThread = bit(127);
inline constexpr Field kExtendedNibbles[] = {bits(67, 64), bits(83, 80), bits(88, 85), bits(94, 91)};  // From Gen9.
inline constexpr Field kSplitDstIsGeneral = bit(35);
inline constexpr Field kSplitSecondIsGeneral = bit(36);
inline constexpr Field kSplitSecondNumber = bits(51, 44);
inline constexpr Field kSplitExtendedInRegister = bit(61);
inline constexpr Field kSplitSecondLength = bits(67, 64);
inline constexpr Field kSplitDescriptorInRegister = bit(77);
inline constexpr Field kSplitExtendedSubregister = bits(82, 80);
inline constexpr Field kSplitExtendedControl = bits(95, 80);

struct Layout {
  Field no_mask, no_dependency_clear, no_dependency_check, nibble, flag, jip, uip;
  OperandFields dst;
  std::array<OperandFields, 2> src;
  Ternary ternary;
  TypeCodes register_types, immediate_types;
};

inline constexpr TypeCodes kAlign16TernaryTypes = {Type::F, Type::D, Type::UD, Type::DF, Type::HF};
inline constexpr TypeCodes kAlign1TernaryFloats = {Type::HF, Type::F, Type::DF};
inline constexpr TypeCodes kAlign1TernaryIntegers = {Type::UD, Type::D, Type::UW, Type::W, Type::UB, Type::B};
inline constexpr uint8_t kAlign1TernaryVerticals[] = {0, 2, 4, 8};

const Layout& layout_of(hw::Isa isa);

}  // namespace cruller::isa::layout
