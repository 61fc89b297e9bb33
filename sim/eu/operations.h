// The handlers that compute. Sources and result have the type asked for, unless a comment says otherwise.
#pragma once

#include "sim/eu/step.h"

namespace cruller::sim::eu {

// For D, UD, Q and UQ. The 32-bit ones from CountLeadingZeros on have no 64-bit form.
// clang-format off
enum class IntegerOperation : uint8_t {
  And, Or, Xor, Add, Subtract, Multiply, ShiftLeft, ShiftRight, Min, Max, AddSaturated,
  CountLeadingZeros, FindHighBit, FindLowBit, CountBits, ReverseBits, RotateLeft, RotateRight,
  ExtractField, FieldMask, InsertField, Quotient, Remainder,
};

// For F and DF.
enum class FloatOperation : uint8_t {
  Add, Subtract, Multiply, MultiplyAdd, Min, Max, Saturate, Flush, Floor, Ceiling, Truncate, RoundEven,
};
// clang-format on

Handlers integer_handlers(IntegerOperation operation, isa::Type type);
Handlers float_handlers(FloatOperation operation, isa::Type type);

// Writes Mask::Choice, and the flag register at `dst` unless that is 0. The other relations swap or invert these.
enum class Relation : uint8_t { Equal, Less, LessEqual };
Handlers compare_handlers(Relation relation, isa::Type type);

// These move bits, so only the size matters.
Handlers move_handlers(unsigned bytes);
Handlers select_handlers(unsigned bytes);

// (wide, shift) to narrow, and (wide, narrow, shift) to wide: strided regions. Empty for sizes that have none.
Handlers extract_handlers(unsigned wide_bytes, unsigned narrow_bytes);
Handlers deposit_handlers(unsigned wide_bytes, unsigned narrow_bytes);

// Direct conversions: an integer to the next of 32 and 64 bits; those to and from F and DF; and among the floats.
// The results of arithmetic obey the denormal mode of HF, and plain conversions do not.
Handlers conversion_handlers(isa::Type from, isa::Type to, bool is_arithmetic);

// For F, and for the macros DF too. Empty for the integer divisions.
Handlers math_handlers(isa::MathFunction function, isa::Type type, hw::Isa isa);

// For invm and rsqrtm: non-zero in the lanes whose result needs no refining.
Handlers early_out_handlers(isa::MathFunction function, isa::Type type);

}  // namespace cruller::sim::eu
