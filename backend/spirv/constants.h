// The values of a module's integer constants, which array lengths and work-group sizes are made of.
#pragma once

#include <optional>
#include <unordered_map>

#include "backend/spirv/module.h"

namespace cruller::spirv {

class Constants {
 public:
  // Sees each instruction in order. Makes a plain constant of a specialisation constant, of a null
  // scalar, and of an operation on known integers.
  void fold(Instruction& instruction);

  // Throws abi::CompileError unless `id` is a known integer.
  uint64_t value(Id id) const;

 private:
  struct Integer {
    uint64_t bits;
    uint32_t width;

    int64_t as_signed() const { return static_cast<int64_t>(bits << (64 - width)) >> (64 - width); }
  };

  std::optional<uint64_t> evaluate(const Words& operation) const;
  void define(Instruction& instruction, uint64_t bits);

  std::unordered_map<Id, uint32_t> widths_;  // Of scalar types; 1 for a Boolean.
  std::unordered_map<Id, Integer> values_;
};

}  // namespace cruller::spirv
