// What a compile or a link produces.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "abi/kernel.h"
#include "abi/printf.h"

namespace cruller::abi {

// The build options that still matter after the front end.
struct UnitOptions {
  bool disable_optimizations = false;
  bool fast_math = false;
  bool denormals_are_zero = false;
  bool correctly_rounded_divide = false;
  bool ignores_link_options = false;  // It went into a library that was made without -enable-link-options.

  bool operator==(const UnitOptions&) const = default;
};

// Portable IR, from which any later Cruller can generate code for any GPU.
struct Unit {
  std::string name;  // What a link error calls it.
  std::string bitcode;
  UnitOptions options;

  bool operator==(const Unit&) const = default;
};

struct Executable {
  std::vector<Kernel> kernels;
  ProgramData data;
  std::vector<PrintfCall> printf_calls;

  bool operator==(const Executable&) const = default;
};

// Program binaries store these numbers.
enum class ProgramKind : uint8_t { Object = 0, Library = 1, Executable = 2 };

struct Program {
  ProgramKind kind = ProgramKind::Object;
  std::vector<Unit> units;               // Only a library has more than one.
  std::string gpu;                       // The short name of the family that `executable` is for.
  std::optional<Executable> executable;  // Absent from a binary that another build of Cruller wrote.

  bool operator==(const Program&) const = default;
};

// A digest of everything that decides what code the compiler generates, and how it is described.
const char* compiler_id();

}  // namespace cruller::abi
