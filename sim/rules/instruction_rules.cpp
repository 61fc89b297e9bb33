#include "sim/rules/instruction_rules.h"

#include <map>
#include <string>
#include <vector>

#include "backend/isa/disassemble.h"
#include "backend/isa/encoding.h"
#include "sim/rules/instruction_facts.h"

namespace cruller::sim {
namespace {

using isa::File;
using isa::Instruction;
using isa::Opcode;
using isa::Operand;

constexpr Rule kEncoding{"encoding", "Ivy Bridge PRM vol4 part3, 5 Instruction Set Summary"};
constexpr Rule kBranchTarget{"branch-target", cited::kReference};
constexpr Rule kPadding{"code-padding", "Ivy Bridge PRM vol4 part3, 3.9 Instruction Prefetch"};
constexpr Rule kUnreadFlag{"unread-flag", "Skylake PRM vol16, WaClearArfDependenciesBeforeEot"};
constexpr Rule kLocalMemoryIndex{"local-memory-index", "Mesa 24.3, elk_fs_visitor::run_cs()"};

void apply(std::span<const InstructionRule> rules, const InstructionFacts& facts) {
  for (const InstructionRule& rule : rules) {
    if (rule.is_broken(facts)) throw Violation(rule.rule, "it must be that " + std::string(rule.requirement));
  }
}

// A bit for f0 and one for f1.
unsigned flags_read(const Instruction& instruction) {
  unsigned flags = instruction.predicate != isa::Predicate::None ? 1U << (instruction.flag / 2) : 0;
  for (const Operand& source : instruction.src) flags |= source.file == File::Flag ? 1U << source.number : 0;
  return flags;
}

unsigned flags_written(const Instruction& instruction) {
  const bool selects = instruction.opcode == Opcode::Sel || instruction.opcode == Opcode::Csel;
  const bool sets =
      (instruction.condition != isa::Condition::None && !selects) || instruction.math >= isa::MathFunction::Invm;
  return (sets ? 1U << (instruction.flag / 2) : 0) |
         (instruction.dst.file == File::Flag ? 1U << instruction.dst.number : 0);
}

bool uses_local_memory(const Instruction& instruction) {
  const isa::Message& message = instruction.message;
  const bool is_data =
      message.function == hw::SharedFunction::DataPort1 ||
      (message.function == hw::SharedFunction::DataPort0 && !hw::msg::kIsScratch.get<bool>(message.descriptor));
  return is_data && hw::msg::kSurface.get(message.descriptor) == hw::msg::kLocalMemorySurface;
}

// Walks the control-flow graph of the thread. An instruction is visited again only when more is pending on arrival.
class ProgramChecker {
 public:
  ProgramChecker(const hw::Platform& platform, std::span<const uint8_t> code) : platform_(platform), code_(code) {}

  void check() {
    work_.push_back({0, platform_.has(hw::kLocalMemoryIndexInState) ? kIndexNotCopied : 0});
    while (!work_.empty()) {
      const Arrival arrival = work_.back();
      work_.pop_back();
      try {
        visit(arrival);
      } catch (Violation& violation) {
        const auto node = nodes_.find(arrival.offset);
        const std::string text =
            node == nodes_.end() ? "" : ": " + isa::to_string(platform_.isa, node->second.instruction, arrival.offset);
        violation.add_context("instruction", "at byte " + std::to_string(arrival.offset) + text);
        throw;
      }
    }
    uint32_t end = 0;
    for (const auto& [offset, node] : nodes_) {
      if (offset < end)
        throw Violation(kBranchTarget, "a branch lands inside an instruction, at byte " + std::to_string(offset));
      end = offset + node.instruction.size_bytes();
    }
    if (end + kPrefetchBytes > code_.size())
      throw Violation(kPadding, "the 128 bytes after the kernel are not readable");
  }

 private:
  static constexpr unsigned kFlagsUnread = 3;
  static constexpr unsigned kIndexNotCopied = 4;

  struct Arrival {
    uint32_t offset;
    unsigned pending;
  };
  struct Node {
    Instruction instruction;
    unsigned pending;
  };

  Instruction decode_at(uint32_t offset) const {
    try {
      return isa::decode(platform_.isa, code_.subspan(offset));
    } catch (const isa::EncodingError& error) {
      throw Violation(kEncoding, error.what());
    }
  }

  void follow(int64_t target, unsigned pending) {
    if (target < 0 || target >= std::ssize(code_) || target % isa::kCompactInstructionBytes != 0) {
      throw Violation(kBranchTarget, "it leads to byte " + std::to_string(target) + ", where no instruction can be");
    }
    work_.push_back({static_cast<uint32_t>(target), pending});
  }

  void visit(Arrival arrival) {
    auto node = nodes_.find(arrival.offset);
    if (node == nodes_.end()) {
      node = nodes_.emplace(arrival.offset, Node{decode_at(arrival.offset), 0}).first;
      check_instruction(platform_, node->second.instruction);
    } else if ((arrival.pending & ~node->second.pending) == 0) {
      return;
    }
    const Instruction& in = node->second.instruction;
    unsigned pending = node->second.pending |= arrival.pending;
    pending = (pending & ~flags_read(in)) | (platform_.has(hw::kReadFlagsBeforeEnd) ? flags_written(in) : 0);
    if (in.dst.file == File::State) pending &= ~kIndexNotCopied;
    if ((pending & kIndexNotCopied) != 0 && uses_local_memory(in)) {
      throw Violation(kLocalMemoryIndex, "local memory is used before its index is copied from r0.0 to sr0.1");
    }
    // Gen8's manuals list the erratum too, but Mesa ignores it there.
    if (in.message.end_of_thread && (pending & kFlagsUnread) != 0 && platform_.isa > hw::Isa::Gen8) {
      throw Violation(kUnreadFlag, "the thread can end with a flag register written and not read since");
    }

    const int64_t here = arrival.offset;
    if (in.is(isa::kHasJip) && in.src[0].is_null())
      follow(in.opcode == Opcode::Calla ? in.jip : here + in.jip, pending);
    if (in.uip != 0) follow(here + in.uip, pending);
    const bool leaves =
        in.message.end_of_thread || in.opcode == Opcode::Jmpi || in.opcode == Opcode::Ret || in.dst.file == File::Ip;
    if (!leaves || in.predicate != isa::Predicate::None) follow(here + in.size_bytes(), pending);
  }

  const hw::Platform& platform_;
  std::span<const uint8_t> code_;
  std::map<uint32_t, Node> nodes_;
  std::vector<Arrival> work_;
};

}  // namespace

void check_instruction(const hw::Platform& platform, const Instruction& instruction) {
  const InstructionFacts facts(platform, instruction);
  apply(control_rules(), facts);
  if (instruction.is(isa::kSend)) {
    apply(send_rules(), facts);
  } else if (instruction.is(isa::kBranch)) {
    apply(branch_rules(), facts);
  } else if (instruction.is(isa::kWrites)) {
    apply(type_rules(), facts);
    apply(opcode_rules(), facts);
    apply(region_rules(), facts);
  }
}

void check_program(const hw::Platform& platform, std::span<const uint8_t> code) {
  ProgramChecker(platform, code).check();
}

}  // namespace cruller::sim
