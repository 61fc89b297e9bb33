// A kernel, decoded, checked and translated into steps.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sim/eu/launch.h"
#include "sim/eu/step.h"
#include "sim/timing/cost.h"

namespace cruller::sim::eu {

// Everything besides the code that the steps depend on.
struct Target {
  const hw::Platform* platform = nullptr;
  bool use_avx2 = false;
  bool observed = false;  // Each instruction starts by calling the thread's Observer.
  isa::Opcode wrong_opcode = isa::Opcode::Illegal;

  bool operator==(const Target&) const = default;
};

class Program {
 public:
  struct Located {
    isa::Instruction instruction;  // Opcode::Illegal for bytes that are none.
    uint32_t offset = 0;
    uint32_t first_step = 0;
  };

  // `code` runs from the kernel's start to the end of its object. Throws a Violation if an instruction breaks a rule.
  Program(const Target& target, std::span<const uint8_t> code);

  // The launch's kernel, from a cache if the same bytes ran there before.
  static std::shared_ptr<const Program> of(const Launch& launch);

  const Target& target() const { return target_; }
  const Step* entry() const { return steps_.data(); }
  std::span<const uint8_t> code() const { return code_; }
  std::span<const Located> instructions() const { return instructions_; }
  const isa::Instruction& instruction_of(const Step& step) const { return instructions_[step.instruction].instruction; }
  uint32_t offset_of(const Step& step) const { return instructions_[step.instruction].offset; }

  // Only of an observed program.
  const timing::Cost& cost_of(uint32_t instruction) const { return costs_[instruction]; }

  // The object that holds the launch's scratch, if this kernel may use it.
  Span scratch(const Launch& launch) const;

  // Null unless an instruction starts there.
  const Step* step_at(int64_t offset) const;

  // Its offset and assembly.
  std::string describe(uint32_t instruction) const;

  // For the translation. A reference to a step lasts until the next is added.
  Step& add_step(Handler handler);
  Step& last_step() { return steps_.back(); }
  void note_stateless_message(bool is_scratch) {
    (is_scratch ? has_scratch_messages_ : has_stateless_messages_) = true;
  }
  template <typename T>
  const T* keep(const T& table) {
    return static_cast<const T*>(tables_.emplace_back(std::make_shared<const T>(table)).get());
  }

 private:
  const Located* find(int64_t offset) const;
  void decode(std::span<const uint8_t> code);
  void translate(const isa::Instruction& instruction);
  void link(Step& step);

  Target target_;
  std::vector<uint8_t> code_;
  std::vector<Located> instructions_;
  std::vector<Step> steps_;
  std::vector<timing::Cost> costs_;
  std::vector<std::shared_ptr<const void>> tables_;
  uint32_t translating_ = 0;
  bool has_scratch_messages_ = false;
  bool has_stateless_messages_ = false;
};

// Each adds the steps of one instruction.
void translate_arithmetic(Program& program, const isa::Instruction& instruction);
void translate_branch(Program& program, const isa::Instruction& instruction);
void translate_send(Program& program, const isa::Instruction& instruction);
void translate_wait(Program& program, const isa::Instruction& instruction);

}  // namespace cruller::sim::eu
