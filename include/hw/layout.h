// Bit layouts as data: where each field of a command, state structure or register lies on each Isa.
//
//   Packed<PipeControl> flush(isa);  // Zeroed, with its opcode and length in place.
//   flush.set(PipeControl::kDcFlushEnable, 1).set(PipeControl::kAddress, tag_address);
//   batch.append(flush.dwords());
//
//   const auto surface = Packed<RenderSurfaceState>::read(isa, bytes);
//   const uint64_t base = surface.get(RenderSurfaceState::kSurfaceBaseAddress);
//
// Fields hold the hardware's encodings: where the manual says "minus one", so does the caller.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/bits.h"
#include "hw/platform.h"

namespace cruller::hw {

inline constexpr unsigned kIsaCount = static_cast<unsigned>(Isa::Gen11) + 1;
inline constexpr unsigned kAddressBits = 48;

// Bits high:low counted from the start of a dword, as the manuals print them. They may run into the next dword.
struct Bits {
  uint8_t dword = 0;
  uint8_t high = 0;
  uint8_t low = 1;

  constexpr unsigned width() const { return high + 1U - low; }
  constexpr bool operator==(const Bits&) const = default;
};
inline constexpr Bits kAbsent{};

template <typename T>
class PerIsa {
 public:
  constexpr PerIsa(T all) : PerIsa(all, all) {}
  constexpr PerIsa(T gen7, T from_gen8) : PerIsa(gen7, gen7, from_gen8, from_gen8, from_gen8) {}
  constexpr PerIsa(T gen7, T gen75, T gen8, T gen9, T gen11) : values_{gen7, gen75, gen8, gen9, gen11} {}

  // The test folds away, and with it the table, for a constant that is the same everywhere.
  constexpr T operator[](Isa isa) const {
    const bool same =
        values_[0] == values_[1] && values_[0] == values_[2] && values_[0] == values_[3] && values_[0] == values_[4];
    return same ? values_[0] : values_[static_cast<unsigned>(isa)];
  }

 private:
  T values_[kIsaCount];
};

template <typename Owner>
struct FieldOf {
  PerIsa<Bits> bits;
  // An address or offset is given in bytes, and the bits below the field are its alignment.
  bool is_address;

  constexpr bool exists(Isa isa) const { return bits[isa] != kAbsent; }
};

// The base of every layout. A layout adds kDwords (a PerIsa), its fields and, for a command, kHeader.
template <typename Owner>
struct Layout {
 protected:
  static constexpr FieldOf<Owner> field(PerIsa<Bits> bits) { return {bits, false}; }
  static constexpr FieldOf<Owner> field(uint8_t dword, uint8_t high, uint8_t low) {
    return field(Bits{dword, high, low});
  }
  static constexpr FieldOf<Owner> flag(uint8_t dword, uint8_t bit) { return field(dword, bit, bit); }
  static constexpr FieldOf<Owner> address(PerIsa<Bits> bits) { return {bits, true}; }
  static constexpr FieldOf<Owner> address(uint8_t dword, uint8_t high, uint8_t low) {
    return address(Bits{dword, high, low});
  }
};

constexpr PerIsa<Bits> by_gen(Bits gen7, Bits from_gen8) { return {gen7, from_gen8}; }
constexpr PerIsa<Bits> by_gen(Bits gen7, Bits gen75, Bits gen8, Bits gen9, Bits gen11) {
  return {gen7, gen75, gen8, gen9, gen11};
}
constexpr PerIsa<Bits> between(Isa first, Isa last, Bits bits) {
  const auto on = [&](Isa isa) { return isa >= first && isa <= last ? bits : kAbsent; };
  return {on(Isa::Gen7), on(Isa::Gen75), on(Isa::Gen8), on(Isa::Gen9), on(Isa::Gen11)};
}
constexpr PerIsa<Bits> since(Isa first, Bits bits) { return between(first, Isa::Gen11, bits); }
constexpr PerIsa<Bits> until(Isa last, Bits bits) { return between(Isa::Gen7, last, bits); }

// Throws std::out_of_range.
[[noreturn]] void throw_field_overflow(Bits bits, uint64_t value);

// The dwords of one command or structure.
template <typename L>
class Packed {
 public:
  explicit constexpr Packed(Isa isa) : isa_(isa) {
    // A command's length field leaves out two dwords; one-dword commands have none.
    if constexpr (requires { L::kHeader; }) words_[0] = L::kHeader | (size() > 1 ? size() - 2 : 0);
  }

  static Packed read(Isa isa, const void* bytes) {
    Packed packed(isa);
    std::memcpy(packed.words_.data(), bytes, packed.size_bytes());
    return packed;
  }

  // Does nothing where the Isa lacks the field. Throws if the value is too large or misaligned.
  [[gnu::always_inline]] constexpr Packed& set(const FieldOf<L>& field, auto typed_value) {
    const Bits bits = field.bits[isa_];
    if (bits == kAbsent) return *this;
    const uint64_t mask = low_bits(bits.width()) << bits.low;
    const auto value = static_cast<uint64_t>(typed_value);
    const uint64_t placed = field.is_address ? value & low_bits(kAddressBits) : value << bits.low;
    if (field.is_address ? (placed & ~mask) != 0 : value > mask >> bits.low) throw_field_overflow(bits, value);
    const uint64_t merged = (load(bits) & ~mask) | placed;
    words_[bits.dword] = static_cast<uint32_t>(merged);
    if (bits.high >= 32) words_[bits.dword + 1] = static_cast<uint32_t>(merged >> 32);
    return *this;
  }

  // Zero where the Isa lacks the field. Addresses come back without their sign extension.
  [[gnu::always_inline]] constexpr uint64_t get(const FieldOf<L>& field) const {
    const Bits bits = field.bits[isa_];
    const uint64_t value = load(bits) >> bits.low & low_bits(bits.width());
    return field.is_address ? value << bits.low & low_bits(kAddressBits) : value;
  }

  // Where a field's first dword lies, for a relocation.
  constexpr unsigned byte_offset(const FieldOf<L>& field) const { return field.bits[isa_].dword * 4U; }

  constexpr Isa isa() const { return isa_; }
  constexpr unsigned size() const { return L::kDwords[isa_]; }
  constexpr unsigned size_bytes() const { return size() * 4; }
  constexpr std::span<const uint32_t> dwords() const { return {words_.data(), size()}; }
  void write(void* bytes) const { std::memcpy(bytes, words_.data(), size_bytes()); }

 private:
  constexpr uint64_t load(Bits bits) const {
    return words_[bits.dword] | (bits.high >= 32 ? uint64_t{words_[bits.dword + 1]} << 32 : 0);
  }

  // Layouts only grow. The spare dword lets load() be compiled for a field in the last one.
  std::array<uint32_t, L::kDwords[Isa::Gen11] + 1> words_{};
  Isa isa_;
};

}  // namespace cruller::hw
