#include "backend/mir/opcode.h"

namespace cruller::mir {
namespace {

using Native = isa::Opcode;
using Math = isa::MathFunction;

constexpr uint16_t kInteger = kStrided | kMixedWidths;
constexpr uint16_t kArithmetic = kInteger | kModifiers;
constexpr uint16_t kFloat = kModifiers | kSaturates;

constexpr OpcodeInfo kOpcodes[kOpcodeCount] = {
    {Opcode::Phi, "phi"},
    {Opcode::Undefined, "undefined"},
    {Opcode::Constant, "constant", kPreloaded},
    {Opcode::ThreadHeader, "thread_header", kPreloaded},
    {Opcode::LocalId, "local_id", kPreloaded | kAlwaysVarying},
    {Opcode::Lane, "lane", kAlwaysVarying | kUnmasked},
    {Opcode::SimdWidth, "simd_width"},
    {Opcode::SpillBytes, "spill_bytes"},
    {Opcode::ScratchBytes, "scratch_bytes"},
    {Opcode::Mov, "mov", kArithmetic | kSaturates, Native::Mov},
    {Opcode::Select, "select", kInteger, Native::Sel},
    {Opcode::Min, "min", kArithmetic | kCommutes | kSaturates, Native::Sel},
    {Opcode::Max, "max", kArithmetic | kCommutes | kSaturates, Native::Sel},
    {Opcode::Cmp, "cmp", kArithmetic, Native::Cmp},
    {Opcode::CmpAnd, "cmp_and", kArithmetic, Native::Cmp},
    {Opcode::CmpOr, "cmp_or", kArithmetic, Native::Cmp},
    {Opcode::Not, "not", kStrided, Native::Not},
    {Opcode::And, "and", kInteger | kCommutes, Native::And},
    {Opcode::Or, "or", kInteger | kCommutes, Native::Or},
    {Opcode::Xor, "xor", kInteger | kCommutes, Native::Xor},
    {Opcode::Shl, "shl", kInteger, Native::Shl},
    {Opcode::Shr, "shr", kInteger, Native::Shr},
    {Opcode::Asr, "asr", kInteger, Native::Asr},
    {Opcode::Add, "add", kArithmetic | kCommutes | kSaturates, Native::Add},
    {Opcode::Mul, "mul", kArithmetic | kCommutes | kSaturates, Native::Mul},
    {Opcode::RotateLeft, "rotate_left", 0, Native::Rol},
    {Opcode::Insert, "insert", kThreeSources, Native::Bfi2},
    {Opcode::Mad, "mad", kFloat | kThreeSources, Native::Mad},
    {Opcode::Fraction, "fraction", kModifiers | kStrided, Native::Frc},
    {Opcode::Floor, "floor", kFloat | kStrided, Native::Rndd},
    {Opcode::Ceil, "ceil", kFloat | kStrided, Native::Rndu},
    {Opcode::Trunc, "trunc", kFloat | kStrided, Native::Rndz},
    {Opcode::RoundEven, "round_even", kFloat | kStrided, Native::Rnde},
    {Opcode::LeadingZeros, "leading_zeros", kStrided, Native::Lzd},
    {Opcode::LowestBit, "lowest_bit", kStrided, Native::Fbl},
    {Opcode::CountBits, "count_bits", kStrided, Native::Cbit},
    {Opcode::ReverseBits, "reverse_bits", kStrided, Native::Bfrev},
    {Opcode::Reciprocal, "reciprocal", kFloat, Native::Math, Math::Inv},
    {Opcode::Sqrt, "sqrt", kFloat, Native::Math, Math::Sqrt},
    {Opcode::ReciprocalSqrt, "reciprocal_sqrt", kFloat, Native::Math, Math::Rsqrt},
    {Opcode::Exp2, "exp2", kFloat, Native::Math, Math::Exp},
    {Opcode::Log2, "log2", kFloat, Native::Math, Math::Log},
    {Opcode::Sin, "sin", kFloat, Native::Math, Math::Sin},
    {Opcode::Cos, "cos", kFloat, Native::Math, Math::Cos},
    {Opcode::Pow, "pow", kFloat, Native::Math, Math::Pow},
    {Opcode::Divide, "divide", kFloat, Native::Math, Math::Fdiv},
    // Integer division is SIMD8 only and takes no modifiers (Ivy Bridge PRM vol4 part3, "math").
    {Opcode::Quotient, "quotient", kEightLanes, Native::Math, Math::IntQuotient},
    {Opcode::Remainder, "remainder", kEightLanes, Native::Math, Math::IntRemainder},
    {Opcode::MulHigh, "mul_high", kEightLanes},
    {Opcode::MulWord, "mul_word", kArithmetic | kEarlyWrite},
    {Opcode::Pack, "pack", kStrided | kEarlyWrite},
    {Opcode::Shuffle, "shuffle", kEarlyWrite | kAcrossLanes},
    {Opcode::Ballot, "ballot", kAcrossLanes},
    {Opcode::Scan, "scan", kAlwaysVarying | kUnmasked},
    {Opcode::Reduce, "reduce", kEarlyWrite | kAlwaysVarying | kUnmasked},
    {Opcode::Spread, "spread", kEarlyWrite | kAlwaysVarying | kUnmasked},
    {Opcode::Collect, "collect", kEarlyWrite | kAcrossLanes},
    {Opcode::DwordSteps, "dword_steps"},
    {Opcode::AddToEach, "add_to_each", kEarlyWrite},
    {Opcode::Header, "header", kEarlyWrite | kAcrossLanes | kStrided},
    {Opcode::Send, "send", kEarlyWrite},
    {Opcode::Barrier, "barrier", kEffect},
    {Opcode::Fence, "fence", kEffect},
    {Opcode::Await, "await", kEffect},
    {Opcode::Fill, "fill", kUnmasked},
    {Opcode::Spill, "spill", kEffect},
    {Opcode::MergeSpill, "merge_spill", kEffect},
    {Opcode::Jump, "jump", kEffect | kTerminator},
    {Opcode::Branch, "branch", kEffect | kTerminator},
    {Opcode::End, "end", kEffect | kTerminator},
};

constexpr bool rows_are_in_order() {
  for (unsigned i = 0; i < kOpcodeCount; ++i) {
    if (kOpcodes[i].opcode != static_cast<Opcode>(i)) return false;
  }
  return true;
}
static_assert(rows_are_in_order());

}  // namespace

const OpcodeInfo& info(Opcode opcode) { return kOpcodes[static_cast<unsigned>(opcode)]; }

}  // namespace cruller::mir
