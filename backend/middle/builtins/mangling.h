// Reads the Itanium-mangled names of OpenCL C's overloaded functions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace cruller::middle::builtins {

enum class TypeKind : uint8_t { Void, Bool, Signed, Unsigned, Float, Named };

// For a pointer, the other fields describe what it points to. Qualifiers and _Atomic are dropped.
struct ParameterType {
  TypeKind kind = TypeKind::Void;
  unsigned bits = 0;  // Of one element.
  unsigned lanes = 1;
  bool is_pointer = false;
  std::string_view name;  // Of a Named type, such as "ocl_image2d_ro" or "memory_order".
};

struct Signature {
  std::string_view name;
  std::vector<ParameterType> parameters;
};

// "_Z3maxDv4_jS_" gives max(uint4, uint4). The result refers to the text of `symbol`.
std::optional<Signature> demangle(std::string_view symbol);

// The code of a scalar type, such as "j" for uint.
std::string_view mangle(TypeKind kind, unsigned bits);

}  // namespace cruller::middle::builtins
