#pragma once

#include "backend/emit/assembler.h"

namespace cruller::emit {

// Emits the edges between blocks, in block order.
class Branches {
 public:
  explicit Branches(Assembler& assembler) : assembler_(assembler), labels_(assembler.function.blocks.size()) {}

  void enter(mir::BlockIndex block);
  void leave(mir::BlockIndex block);
  // Fills in the offsets, once every block has been entered.
  void resolve();

 private:
  struct Reference {
    size_t instruction;
    mir::BlockIndex jip;  // kNone for the next instruction.
    mir::BlockIndex uip;
  };

  isa::Instruction& add(isa::Opcode opcode, Lanes lanes, mir::BlockIndex jip, mir::BlockIndex uip = mir::kNone);
  void take_edge(mir::BlockIndex from, mir::BlockIndex to);
  void take_edge_if(const mir::Operand& flag, mir::BlockIndex from, mir::BlockIndex to);

  Assembler& assembler_;
  std::vector<size_t> labels_;
  std::vector<Reference> references_;
};

}  // namespace cruller::emit
