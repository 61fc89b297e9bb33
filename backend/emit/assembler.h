// What the parts of emission share: the growing program, and the way from values to register regions.
#pragma once

#include <optional>
#include <vector>

#include "backend/isa/instruction.h"
#include "backend/mir/ir.h"
#include "hw/platform.h"

namespace cruller::emit {

// The lanes that one hardware instruction runs.
struct Lanes {
  unsigned count = 1;
  unsigned first = 0;
  bool masked = false;

  static constexpr Lanes unmasked(unsigned count) { return {count, 0, false}; }
};

inline constexpr Lanes kOneLane = Lanes::unmasked(1);

// Each block's index is a label, and more can be made.
using Label = uint32_t;

class Assembler {
 public:
  Assembler(const mir::Function& code, const hw::Platform& target, uint32_t thread_scratch_bytes)
      : function(code), platform(target), scratch_bytes(thread_scratch_bytes), labels_(code.blocks.size()) {}

  isa::Instruction& add(isa::Opcode opcode, Lanes lanes, isa::Operand destination = isa::null_destination(),
                        isa::Operand source0 = {}, isa::Operand source1 = {}, isa::Operand source2 = {});
  isa::Instruction& mov(Lanes lanes, isa::Operand destination, isa::Operand source) {
    return add(isa::Opcode::Mov, lanes, destination, source);
  }
  isa::Instruction& send(Lanes lanes, hw::SharedFunction target, uint32_t descriptor, unsigned payload_register,
                         isa::Operand response = isa::null_destination());
  static void add_second_payload(isa::Instruction& send, unsigned first_register, unsigned registers);
  void predicate(isa::Instruction& instruction, const mir::Operand& flag) const;

  // For 64 bits too, where the GPU has no such type. The operands are integers of one size.
  void copy_bits(Lanes lanes, isa::Operand destination, isa::Operand source);
  void compare(Lanes lanes, isa::Condition condition, unsigned flag, isa::Operand a, isa::Operand b);
  void clear_flag(unsigned flag);
  isa::Operand flag_register(unsigned flag) const;  // With a bit for every lane.

  Label new_label();
  void place(Label label) { labels_[label] = program.size(); }
  isa::Instruction& branch(isa::Opcode opcode, Lanes lanes, Label jip, Label uip = mir::kNone);
  void remove_last_branch();
  // Fills in the branches' offsets, once every label has been placed.
  void resolve_labels();

  isa::Operand source(const mir::Operand& operand, Lanes lanes) const;
  isa::Operand destination(const mir::Operand& operand, Lanes lanes) const;

  // The most lanes that one instruction can run, given that an operand may span two registers.
  unsigned lane_limit(unsigned element_bytes) const;

  // Calls visit(lanes) for each part of `whole` of at most `limit` lanes.
  template <typename Visit>
  static void split(Lanes whole, unsigned limit, Visit&& visit) {
    const unsigned count = whole.count < limit ? whole.count : limit;
    for (unsigned first = whole.first; first < whole.first + whole.count; first += count) {
      visit(Lanes{count, first, whole.masked});
    }
  }
  Lanes all_lanes() const { return {function.simd_width, 0, true}; }

  const mir::Function& function;
  const hw::Platform& platform;
  const uint32_t scratch_bytes;
  std::vector<isa::Instruction> program;

  // What the last shuffle of this block left in the address register: where the lanes that `index` names lie in
  // `source`.
  struct LaneAddresses {
    mir::Operand index;
    unsigned first_lane;
    unsigned lanes;
    mir::Value source;
  };
  std::optional<LaneAddresses> lane_addresses;

 private:
  struct Reference {
    size_t instruction;
    Label jip;
    Label uip;
  };

  isa::Operand first_element(const mir::Operand& operand, Lanes lanes) const;

  std::vector<size_t> labels_;
  std::vector<Reference> references_;
};

// A source whose elements lie side by side from the start of a register.
isa::Operand packed(unsigned first_register, isa::Type type, unsigned lanes);

// arithmetic.cpp
isa::Condition selecting_condition(mir::Opcode opcode);  // What makes a `sel` Min or Max; None for the rest.
void emit_arithmetic(Assembler& assembler, const mir::Instruction& instruction);
void emit_pack(Assembler& assembler, const mir::Instruction& instruction);
void emit_mul_word(Assembler& assembler, const mir::Instruction& instruction);
void emit_mul_high(Assembler& assembler, const mir::Instruction& instruction);

// collectives.cpp
void emit_lane(Assembler& assembler, const mir::Instruction& instruction);
void emit_shuffle(Assembler& assembler, const mir::Instruction& instruction);
void emit_scan(Assembler& assembler, const mir::Instruction& instruction);
void emit_reduce(Assembler& assembler, const mir::Instruction& instruction);
void emit_spread(Assembler& assembler, const mir::Instruction& instruction);
void emit_collect(Assembler& assembler, const mir::Instruction& instruction);
void emit_ballot(Assembler& assembler, const mir::Instruction& instruction);

// messages.cpp
void emit_dword_steps(Assembler& assembler, const mir::Instruction& instruction);
void emit_add_to_each(Assembler& assembler, const mir::Instruction& instruction);
void emit_header(Assembler& assembler, const mir::Instruction& instruction);
void emit_send(Assembler& assembler, const mir::Instruction& instruction);
void emit_barrier(Assembler& assembler, const mir::Instruction& instruction);
void emit_await(Assembler& assembler, const mir::Instruction& instruction);
void emit_fence(Assembler& assembler, const mir::Instruction& instruction);
void emit_end_of_thread(Assembler& assembler);

// scratch.cpp
void emit_fill(Assembler& assembler, const mir::Instruction& instruction);
void emit_spill(Assembler& assembler, const mir::Instruction& instruction);

}  // namespace cruller::emit
