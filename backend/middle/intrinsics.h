// The lowered form: the subset of LLVM IR that the middle end hands to instruction selection.
//
// A kernel is one function with no parameters, no pointers and no unreachable blocks. Its control
// flow is reducible and uses only br, ret and unreachable.
//
// Types: i1, i8, i16, i32, i64, half, float and double. A vector appears only as the result of an
// Intrinsic, taken apart by extractelement, or as the operand of one, built by insertelement; the
// indices are constants. Constants are plain numbers, undef or poison.
//
// Instructions:
//   - phi, select, freeze, icmp, fcmp, fneg, fadd, fsub, fmul, and bitcast between scalars;
//   - integer add, sub, mul, shifts, and, or and xor (only the last three on i1), and division and
//     remainder of i32;
//   - every cast between the types above, except half to or from a 64-bit type. Conversions to
//     floating point round to nearest even.
//
// LLVM's intrinsics:
//   - fma, fmuladd, fabs, minnum and maxnum of half, float and double;
//   - floor, ceil, trunc and roundeven of float;
//   - smin, smax, umin, umax and abs of i8 to i64; fshl and fshr of i32 and i64;
//   - ctlz, cttz, ctpop and bitreverse of i32;
//   - fptosi.sat and fptoui.sat, for the same types as the plain casts.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <cstdint>
#include <optional>

namespace llvm {
class CallInst;
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

namespace cruller::middle {

// The `surface` of a memory access is an index in the binding table or one of these.
inline constexpr uint32_t kLocalSurface = 254;
inline constexpr uint32_t kStatelessSurface = 255;  // The address is an i64; all others are i32 byte offsets.
inline constexpr uint32_t kPrivateSurface = 256;    // The offset is within the work-item's own private memory.

enum class AtomicOp : uint8_t {
  Add,
  Sub,
  And,
  Or,
  Xor,
  Exchange,
  SignedMin,
  SignedMax,
  UnsignedMin,
  UnsignedMax,
  CompareExchange,
};

enum class Combination : uint8_t { Add, Min, Max, UnsignedMin, UnsignedMax };

// Operands marked # are i32 constants.
enum class Intrinsic : uint8_t {
  Constant,   // T (#offset): a naturally aligned scalar in the launch's shared constants.
  GroupId,    // i32 (#dimension)
  LocalId,    // i32 (#dimension), below 1024.
  Lane,       // i32 (): the work-item's place in its hardware thread.
  SimdWidth,  // i32 ()

  // T is i8, i16 or i32 at any alignment, or two to four i32 aligned to at least 4 bytes.
  Load,          // T (#surface, address, #alignment)
  LoadReadOnly,  // The same, of memory that nothing writes during the launch.
  LoadVolatile,  // The same, but never moved, merged or removed.
  Store,         // void (#surface, address, #alignment, T value)
  // T (#surface, address, #AtomicOp, T operand[, T expected]): returns the old value.
  // T is i32, or i64 on the stateless surface.
  Atomic,
  Fence,    // void (#flags): CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE and CLK_IMAGE_MEM_FENCE.
  Barrier,  // void (): waits for the work-group, and orders no memory.

  // T is four i32 or four float. Coordinates are u[, v[, r]], where r may be an array's layer.
  ImageSample,        // T (#surface, #sampler, float coordinates)
  ImageLoad,          // T (#surface, i32 coordinates): through the sampler; outside the image, the border colour.
  ImageLoadReadOnly,  // The same, of an image that nothing writes during the launch.
  ImageStore,         // void (#surface, T color, i32 coordinates)

  // Every lane runs these, with the same address. T is an integer or a vector of them, and element k of lane i is
  // element k * SimdWidth + i of the block. Until accesses are lowered, the address is a global pointer.
  BlockLoad,        // T (#surface, address aligned to 4 bytes), of at least 16 bytes in all.
  BlockStore,       // void (#surface, address aligned to 16 bytes, T value)
  ImageBlockLoad,   // T (#surface, i32 x in bytes, i32 y, #width in elements, #height)
  ImageBlockStore,  // void (the same, T value)

  // Between the lanes of a hardware thread.
  Shuffle,  // T (T value, i32 lane), for i16 and i32: the value of that lane, modulo SimdWidth, if the lane runs.
  Scan,     // T (T value, #Combination), for i32 and float: of the lanes up to each one, all of which must run.
  Reduce,   // T (T value, #Combination, T identity, a constant): of the running lanes.
  Ballot,   // i32 (i1): a bit for each running lane in which the operand is true.

  Pack,             // i64 (i32 low, i32 high)
  SignedMulHigh,    // i32 (i32, i32)
  UnsignedMulHigh,  // i32 (i32, i32)

  // The extended maths unit, as exact as the hardware is: float (float[, float]).
  Reciprocal,
  Sqrt,
  ReciprocalSqrt,
  Exp2,
  Log2,
  Sin,
  Cos,
  Pow,
  Divide,
  Fraction,  // float (float): x - floor(x).
};

// Inserts a call, declaring the intrinsic for these types with attributes that describe its effects.
llvm::CallInst* call(llvm::IRBuilderBase& builder, Intrinsic intrinsic, llvm::Type* result,
                     llvm::ArrayRef<llvm::Value*> operands = {});

// Which intrinsic a value is a call of, if any.
std::optional<Intrinsic> called_intrinsic(const llvm::Value& value);

}  // namespace cruller::middle
