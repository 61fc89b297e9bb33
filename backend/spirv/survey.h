// What one pass over a module tells about its ids. A query that a valid module would answer throws abi::CompileError.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "backend/spirv/constants.h"
#include "backend/spirv/module.h"

namespace cruller::spirv {

inline bool is_pointer(const Instruction& type) { return type.opcode == spv::OpTypePointer; }

class Survey {
 public:
  // Folds the module's constants, and refers to its instructions.
  explicit Survey(Module& module);

  const Instruction& definition(Id id) const;
  const Instruction& type_of(Id value) const { return definition(definition(value).type); }
  Id pointee_of(Id pointer) const;
  Id member_type(Id composite, size_t index) const;
  uint32_t number(Id constant) const { return constants_.value(constant); }

  // As OpenCL C aligns the type, or zero.
  uint32_t natural_alignment(Id type) const;
  bool has_stated_alignment(Id id) const { return aligned_.contains(id); }

  // Of a block's edges to one of its successors.
  size_t edge_count(Id from, Id to) const;

 private:
  uint32_t alignment_from_parts(const Instruction& type) const;
  void count_edges(Id block, const Instruction& branch);

  Constants constants_;
  std::unordered_map<Id, const Instruction*> definitions_;
  std::unordered_map<Id, uint32_t> alignments_;
  std::unordered_set<Id> aligned_;
  std::map<std::pair<Id, Id>, size_t> edges_;  // Only where there may be several.
};

}  // namespace cruller::spirv
