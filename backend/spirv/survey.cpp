#include "backend/spirv/survey.h"

#include <algorithm>
#include <bit>

#include "abi/compile_error.h"

namespace cruller::spirv {

Survey::Survey(Module& module) {
  Id block = 0;
  for (Instruction& instruction : module.instructions) {
    constants_.fold(instruction);
    const auto& [opcode, type, result, operands] = instruction;
    if (result) definitions_[result] = &instruction;
    if ((opcode == spv::OpDecorate && operands[1] == spv::DecorationAlignment) ||
        (opcode == spv::OpDecorateId && operands[1] == spv::DecorationAlignmentId)) {
      aligned_.insert(operands[0]);
    }
    if (opcode == spv::OpLabel) block = result;
    count_edges(block, instruction);
    if (const uint32_t alignment = alignment_from_parts(instruction)) alignments_[result] = alignment;
  }
}

const Instruction& Survey::definition(Id id) const {
  const auto found = definitions_.find(id);
  if (found == definitions_.end()) throw abi::CompileError("the SPIR-V module uses something else as a value");
  return *found->second;
}

Id Survey::pointee_of(Id pointer) const {
  const Instruction& type = type_of(pointer);
  if (!is_pointer(type)) throw abi::CompileError("the SPIR-V module uses a value as a pointer");
  return type.operands[1];
}

Id Survey::member_type(Id composite, size_t index) const {
  const Instruction& layout = definition(composite);
  const size_t field = layout.opcode == spv::OpTypeStruct ? index : 0;
  if (field >= layout.operands.size()) throw abi::CompileError("the SPIR-V module uses a member that a type lacks");
  return layout.operands[field];
}

uint32_t Survey::natural_alignment(Id type) const {
  const auto found = alignments_.find(type);
  return found == alignments_.end() ? 0 : found->second;
}

size_t Survey::edge_count(Id from, Id to) const {
  const auto found = edges_.find({from, to});
  return found == edges_.end() ? 1 : found->second;
}

uint32_t Survey::alignment_from_parts(const Instruction& type) const {
  const Words& operands = type.operands;
  switch (type.opcode) {
    case spv::OpTypeInt:
    case spv::OpTypeFloat: return operands[0] / 8;
    case spv::OpTypePointer: return sizeof(uint64_t);
    case spv::OpTypeVector: return natural_alignment(operands[0]) * std::bit_ceil(std::min(operands[1], 16U));
    case spv::OpTypeArray: return natural_alignment(operands[0]);
    case spv::OpTypeStruct: {
      uint32_t largest = 0;
      for (const Id member : operands) largest = std::max(largest, natural_alignment(member));
      return largest;
    }
    default: return 0;
  }
}

void Survey::count_edges(Id block, const Instruction& branch) {
  const Words& operands = branch.operands;
  if (branch.opcode == spv::OpBranchConditional && operands[1] == operands[2]) edges_[{block, operands[1]}] = 2;
  if (branch.opcode != spv::OpSwitch) return;
  // The default is followed by a literal and a label for each case.
  const size_t stride = natural_alignment(definition(operands[0]).type) == sizeof(uint64_t) ? 3 : 2;
  for (size_t i = 1; i < operands.size(); i += stride) ++edges_[{block, operands[i]}];
}

}  // namespace cruller::spirv
