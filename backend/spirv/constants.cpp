#include "backend/spirv/constants.h"

#include <algorithm>
#include <span>

#include "abi/compile_error.h"

namespace cruller::spirv {

void Constants::fold(Instruction& instruction) {
  const Words& operands = instruction.operands;
  switch (instruction.opcode) {
    case spv::OpTypeBool: widths_[instruction.result] = 1; return;
    case spv::OpTypeInt:
    case spv::OpTypeFloat:
      if (std::ranges::count(Words{8, 16, 32, 64}, operands[0]) == 0) {
        throw abi::CompileError("the SPIR-V module has a type of " + std::to_string(operands[0]) + " bits");
      }
      widths_[instruction.result] = operands[0];
      return;
    case spv::OpSpecConstantComposite: instruction.opcode = spv::OpConstantComposite; return;
    case spv::OpConstantTrue:
    case spv::OpSpecConstantTrue: return define(instruction, 1);
    case spv::OpConstantNull:
    case spv::OpConstantFalse:
    case spv::OpSpecConstantFalse: return define(instruction, 0);
    case spv::OpConstant:
    case spv::OpSpecConstant:
      return define(instruction, operands[0] | (operands.size() > 1 ? uint64_t{operands[1]} << 32 : 0));
    case spv::OpSpecConstantOp:
      if (const std::optional<uint64_t> bits = evaluate(operands)) define(instruction, *bits);
      return;
    default: return;
  }
}

uint64_t Constants::value(Id id) const {
  const auto found = values_.find(id);
  if (found != values_.end()) return found->second.bits;
  throw abi::CompileError("%" + std::to_string(id) + " of the SPIR-V module must be a constant, or integer arithmetic");
}

// What is left, the translator folds. Undefined results, such as that of a division by zero, are left too.
std::optional<uint64_t> Constants::evaluate(const Words& operation) const {
  std::vector<Integer> x;
  for (const Id id : std::span(operation).subspan(1)) {
    const auto found = values_.find(id);
    if (found == values_.end()) return std::nullopt;
    x.push_back(found->second);
  }
  if (x.empty()) return std::nullopt;
  const uint64_t a = x.front().bits, b = x.back().bits;
  const int64_t signed_a = x.front().as_signed(), signed_b = x.back().as_signed();
  const auto only_if = [](bool is_defined, auto compute) {
    return is_defined ? std::optional<uint64_t>(compute()) : std::nullopt;
  };
  switch (operation[0]) {
    case spv::OpUConvert: return a;
    case spv::OpSConvert: return signed_a;
    case spv::OpSNegate: return -a;
    case spv::OpFNegate: return a ^ uint64_t{1} << (x[0].width - 1);
    case spv::OpNot:
    case spv::OpLogicalNot: return ~a;
    case spv::OpIAdd: return a + b;
    case spv::OpISub: return a - b;
    case spv::OpIMul: return a * b;
    case spv::OpUDiv: return only_if(b != 0, [&] { return a / b; });
    case spv::OpUMod: return only_if(b != 0, [&] { return a % b; });
    case spv::OpSDiv: return only_if(signed_b > 0, [&] { return signed_a / signed_b; });
    case spv::OpSRem: return only_if(signed_b > 0, [&] { return signed_a % signed_b; });
    case spv::OpShiftLeftLogical: return only_if(b < 64, [&] { return a << b; });
    case spv::OpShiftRightLogical: return only_if(b < 64, [&] { return a >> b; });
    case spv::OpShiftRightArithmetic: return only_if(b < 64, [&] { return signed_a >> b; });
    case spv::OpBitwiseAnd:
    case spv::OpLogicalAnd: return a & b;
    case spv::OpBitwiseOr:
    case spv::OpLogicalOr: return a | b;
    case spv::OpBitwiseXor: return a ^ b;
    case spv::OpIEqual:
    case spv::OpLogicalEqual: return a == b;
    case spv::OpINotEqual:
    case spv::OpLogicalNotEqual: return a != b;
    case spv::OpULessThan: return a < b;
    case spv::OpULessThanEqual: return a <= b;
    case spv::OpUGreaterThan: return a > b;
    case spv::OpUGreaterThanEqual: return a >= b;
    case spv::OpSLessThan: return signed_a < signed_b;
    case spv::OpSLessThanEqual: return signed_a <= signed_b;
    case spv::OpSGreaterThan: return signed_a > signed_b;
    case spv::OpSGreaterThanEqual: return signed_a >= signed_b;
    case spv::OpSelect: return only_if(x.size() == 3, [&] { return a ? x[1].bits : b; });
    default: return std::nullopt;
  }
}

void Constants::define(Instruction& instruction, uint64_t bits) {
  const auto type = widths_.find(instruction.type);
  if (type == widths_.end()) return;
  const uint32_t width = type->second;
  bits &= ~uint64_t{0} >> (64 - width);
  values_[instruction.result] = {bits, width};
  instruction.opcode = width > 1 ? spv::OpConstant : bits ? spv::OpConstantTrue : spv::OpConstantFalse;
  instruction.operands = {static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)};
  instruction.operands.resize(width == 1 ? 0 : width <= 32 ? 1 : 2);
}

}  // namespace cruller::spirv
