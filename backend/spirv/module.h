// A SPIR-V module as a list of instructions, read and checked by SPIRV-Tools.
#pragma once

#include <spirv/unified1/spirv.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cruller::spirv {

using Id = uint32_t;  // Zero stands for none.
using Words = std::vector<uint32_t>;

struct Instruction {
  spv::Op opcode = spv::OpNop;
  Id type = 0;
  Id result = 0;
  Words operands;  // Those that the grammar requires are all there.
};

struct Module {
  uint32_t version = 0;
  Id bound = 0;  // Above every id.
  std::vector<Instruction> instructions;
};

// Throws abi::CompileError for what breaks the grammar, or uses an id that is not defined.
Module parse(std::string_view bytes);
std::string encode(const Module& module);

// The first rule that a module breaks, or nothing. Compilers break harmless ones, so this only explains a failure.
std::string broken_rule(std::string_view bytes);

// Such as "OpCapability Pipes". The instruction's form may not depend on others.
std::string to_string(const Instruction& instruction);

// The operands that spell a string.
Words to_words(std::string_view text);

}  // namespace cruller::spirv
