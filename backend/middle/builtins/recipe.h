// The tables that say what each built-in means.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "backend/middle/builtins/expression.h"

namespace cruller::middle::builtins {

// One call of a built-in.
struct Call {
  llvm::IRBuilderBase& builder;
  const Signature& signature;
  std::vector<Expr> operands;
  llvm::Type* result_type;
  bool is_exact;  // Division and square root of float are to be correctly rounded.
  bool has_fused_mad;

  const Expr& operator[](size_t index) const { return operands[index]; }
};

// Emits a built-in's code and gives its result, which is ignored if the built-in returns void. A
// comparison's result becomes 1 for a scalar and -1 for a vector.
class Recipe {
 public:
  template <class Function>
  constexpr Recipe(Function function) : function_(+function) {}

  Expr operator()(const Call& call) const;

 private:
  std::variant<Expr (*)(const Call&), Expr (*)(Expr), Expr (*)(Expr, Expr), Expr (*)(Expr, Expr, Expr)> function_;
};

struct Builtin {
  // A name that ends in * is a prefix, and its recipe reads the rest.
  std::string_view name;
  // A letter for each parameter, and then * if more may follow:
  //   f  floating point    F  the same, but half is computed in float
  //   s  float             S  the same, or half, which is computed in float
  //   i  integer           x  an integer that stays a scalar
  //   n  any number        p  pointer            -  anything
  // Beside a vector, a scalar becomes a vector. The first row that fits a call is the one used.
  std::string_view parameters;
  Recipe recipe;
};

std::span<const Builtin> maths_builtins();
std::span<const Builtin> relaxed_maths_builtins();  // Tried first when a call is relaxed.
std::span<const Builtin> integer_builtins();
std::span<const Builtin> vector_builtins();
std::span<const Builtin> memory_builtins();
std::span<const Builtin> sub_group_builtins();

// Fails the build: the program declared a function of its own with a built-in's name, and no body.
[[noreturn]] void reject(const Call& call);

}  // namespace cruller::middle::builtins
