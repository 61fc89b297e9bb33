#include "backend/isa/layout.h"

#include <string>

#include "backend/isa/encoding.h"

namespace cruller::isa::layout {
namespace {

using enum Type;

constexpr Layout kGen7{
    .no_mask = bit(9),
    .no_dependency_clear = bit(10),
    .no_dependency_check = bit(11),
    .nibble = bit(47),
    .flag = bits(90, 89),
    .jip = bits(111, 96),
    .uip = bits(127, 112),
    .dst = destination_fields(false, bits(33, 32), bits(36, 34)),
    .src = {source_fields(false, 64, bits(38, 37), bits(41, 39), 0),
            source_fields(false, 96, bits(43, 42), bits(46, 44), 0)},
    .ternary = ternary_fields(false),
    .register_types = {UD, D, UW, W, UB, B, DF, F},
    .immediate_types = {UD, D, UW, W, UV, VF, V, F},
};

constexpr Layout kGen8{
    .no_mask = bit(34),
    .no_dependency_clear = bit(9),
    .no_dependency_check = bit(10),
    .nibble = bit(11),
    .flag = bits(33, 32),
    .jip = bits(127, 96),
    .uip = bits(95, 64),
    .dst = destination_fields(true, bits(36, 35), bits(40, 37)),
    .src = {source_fields(true, 64, bits(42, 41), bits(46, 43), 95),
            source_fields(true, 96, bits(90, 89), bits(94, 91), 121)},
    .ternary = ternary_fields(true),
    .register_types = {UD, D, UW, W, UB, B, DF, F, UQ, Q, HF},
    .immediate_types = {UD, D, UW, W, UV, VF, V, F, UQ, Q, DF, HF},
};

constexpr Layout kGen11 = [] {
  Layout layout = kGen8;
  layout.register_types = {UD, D, UW, W, UB, B, UQ, Q, HF, F, DF};
  layout.immediate_types = {UD, D, UW, W, UV, V, UQ, Q, HF, F, DF, VF};
  return layout;
}();

}  // namespace

const Layout& layout_of(hw::Isa isa) {
  if (isa < hw::Isa::Gen8) return kGen7;
  return isa < hw::Isa::Gen11 ? kGen8 : kGen11;
}

void throw_overflow(Field field, uint64_t value) {
  if (field.width == 0) throw EncodingError("this generation lacks a field that the instruction uses");
  throw EncodingError(std::to_string(value) + " does not fit bits " + std::to_string(field.low + field.width - 1) +
                      ":" + std::to_string(field.low));
}

}  // namespace cruller::isa::layout
