// Rewrites a module into the part of SPIR-V that llvm-spirv 15 reads rightly. On the rest it
// aborts, or gives wrong code.
#pragma once

#include <map>
#include <string>

#include "backend/spirv/module.h"

namespace cruller::spirv {

// An instruction that passes through the translator as a call of an undefined function.
//
//   %sum = OpIAddCarry %pair %a %b   =>   %sum = OpFunctionCall %pair %deferred_7 %a %b
//
// Where the instruction needs the type that its first operand points to, the call's last argument has that type.
struct Deferred {
  spv::Op opcode;
  Words literals;  // The operands that are not ids.

  auto operator<=>(const Deferred&) const = default;
};

// What the translator would lose.
struct Notes {
  std::map<std::string, Deferred> deferred;    // By the function's name.
  std::map<std::string, uint32_t> sub_groups;  // In a work-group, by the name of a kernel that states it.
};

// Throws abi::CompileError.
Notes prepare(Module& module);

}  // namespace cruller::spirv
