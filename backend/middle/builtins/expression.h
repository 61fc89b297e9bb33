// Emits LLVM IR from ordinary C++ expressions: `select(x < 0, -x, x)` inserts three instructions.
//
// An Expr is a scalar or a vector, and knows its signedness. A C++ number takes the type of the
// operand beside it. Nothing is promoted, and nothing gets a fast-math flag unless its name says so.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "backend/middle/builtins/mangling.h"

namespace llvm {
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

namespace cruller::middle {
enum class Intrinsic : uint8_t;
}

namespace cruller::middle::builtins {

// The type of a scalar, or of a vector's elements.
struct Element {
  TypeKind kind;
  unsigned bits;

  bool operator==(const Element&) const = default;
  bool is_float() const { return kind == TypeKind::Float; }
  bool is_signed() const { return kind == TypeKind::Signed; }
  Element as_signed() const { return {TypeKind::Signed, bits}; }
  Element as_unsigned() const { return {TypeKind::Unsigned, bits}; }
  Element widened() const { return {kind, bits * 2}; }

  // Of an integer type, as two's complement.
  uint64_t max() const { return ~uint64_t{0} >> (64 - bits + (is_signed() ? 1 : 0)); }
  int64_t min() const { return is_signed() ? static_cast<int64_t>(~max()) : 0; }

  // Of a floating-point type.
  int fraction_bits() const { return bits == 16 ? 10 : bits == 32 ? 23 : 52; }
  int bias() const { return bits == 16 ? 15 : bits == 32 ? 127 : 1023; }
};

inline constexpr Element kInt{TypeKind::Signed, 32};
inline constexpr Element kUint{TypeKind::Unsigned, 32};
inline constexpr Element kHalf{TypeKind::Float, 16};
inline constexpr Element kFloat{TypeKind::Float, 32};
inline constexpr Element kDouble{TypeKind::Float, 64};

// Starts the name of each function in the library, so that none can clash with a program's own.
inline constexpr std::string_view kLibraryPrefix = "library.";

class Expr {
 public:
  Expr(llvm::IRBuilderBase& builder, llvm::Value* value, bool is_signed = true)
      : builder_(&builder), value_(value), is_signed_(is_signed) {}
  template <std::integral T>
  Expr(T number) : number_(static_cast<int64_t>(number)) {}
  Expr(double number) : number_(number) {}

  llvm::IRBuilderBase& builder() const { return *builder_; }
  llvm::Value* value() const { return value_; }  // Null for a C++ number.
  Element element() const;
  unsigned lanes() const;
  llvm::Type* type(Element element, unsigned lanes) const;

  // `other` as it is, or if it is a C++ number, as a constant of this type.
  Expr adopt(const Expr& other) const;
  Expr with(llvm::Value* value) const { return {*builder_, value, is_signed_}; }
  bool is_constant() const;
  bool is_constant(double number) const;

  Expr to(Element element) const;  // Converts as C does, but saturates from floating point.
  Expr as(Element element) const;  // Keeps the bits.
  Expr bits() const { return as(element().as_signed()); }
  Expr operator[](const Expr& lane) const;
  Expr splat(unsigned count) const;

 private:
  llvm::IRBuilderBase* builder_ = nullptr;
  llvm::Value* value_ = nullptr;
  bool is_signed_ = true;
  std::variant<int64_t, double> number_;
};

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);  // Floating point only. For float, good to 2.5 ulp.
Expr operator&(Expr a, Expr b);
Expr operator|(Expr a, Expr b);
Expr operator^(Expr a, Expr b);
Expr operator<<(Expr a, Expr b);
Expr operator>>(Expr a, Expr b);
Expr operator-(Expr a);
Expr operator~(Expr a);

// As in C, only != holds for a NaN. Combine the results with &, | and ~.
Expr operator==(Expr a, Expr b);
Expr operator!=(Expr a, Expr b);
Expr operator<(Expr a, Expr b);
Expr operator<=(Expr a, Expr b);
Expr operator>(Expr a, Expr b);
Expr operator>=(Expr a, Expr b);

Expr select(Expr condition, Expr if_true, Expr if_false);
// Like select, but splits the block and runs only one side. The condition is a scalar.
Expr branch(Expr condition, const std::function<Expr()>& if_true, const std::function<Expr()>& if_false);

// Of integers or floating point; a NaN loses.
Expr min(Expr a, Expr b);
Expr max(Expr a, Expr b);
Expr clamp(Expr x, Expr low, Expr high);

Expr abs(Expr x);
Expr copysign(Expr magnitude, Expr sign);
Expr fma(Expr a, Expr b, Expr c);
Expr mad(Expr a, Expr b, Expr c);
Expr sqrt(Expr x);  // For float, good to 3 ulp.
Expr floor(Expr x);
Expr ceil(Expr x);
Expr trunc(Expr x);
Expr rint(Expr x);
Expr fast_divide(Expr a, Expr b);  // May multiply by the reciprocal.

Expr add_sat(Expr a, Expr b);
Expr sub_sat(Expr a, Expr b);
Expr rotate(Expr x, Expr count);
Expr clz(Expr x);
Expr ctz(Expr x);
Expr popcount(Expr x);
Expr bit_reverse(Expr x);

Expr store(Expr pointer, Expr value);  // Gives the value.

// The scalar or vector whose lanes are make_lane(0), make_lane(1) and so on.
Expr build_vector(unsigned lanes, const std::function<Expr(unsigned)>& make_lane);
// Applies a function of scalars to each lane of the operands.
Expr each_lane(std::span<const Expr> operands, const std::function<Expr(std::span<const Expr>)>& function);

// Declares the function if need be.
Expr call_function(llvm::IRBuilderBase& builder, std::string_view symbol, llvm::Type* result,
                   std::span<const Expr> operands);

// These give a uint.
Expr constant(llvm::IRBuilderBase& builder, unsigned number);
Expr thread_query(llvm::IRBuilderBase& builder, Intrinsic intrinsic, std::initializer_list<Expr> operands = {});
Expr work_item_query(llvm::IRBuilderBase& builder, std::string_view name, std::optional<unsigned> dimension = {});

// These work lane by lane, and return the type of the first operand.
Expr hardware(Intrinsic intrinsic, std::initializer_list<Expr> operands);
Expr library(std::string_view name, std::span<const Expr> operands);  // A function in kernels/builtins or libclc.

}  // namespace cruller::middle::builtins
