// Lets an instruction read through the `mov` that made its operand, since Gen operands can be
// negated, extended and picked out of a wider element for free.
//
//   %n = mov.f -%a                               %s = add.f -%a, %b
//   %s = add.f %n, %b                    =>
//   %x = and.d %v, 255                           %t = add.d %v:ub, %w
//   %t = add.d %x, %w
//
// Needs: SSA.  Leaves: dead movs.  Cost: one visit for each operand, as definitions come before uses.
#include <optional>
#include <utility>

#include "backend/mir/uses.h"
#include "backend/passes/passes.h"
#include "backend/passes/simplify.h"

namespace cruller::passes {
namespace {

using namespace mir;
using isa::is_float;
using isa::is_signed_integer;
using isa::size_bytes;

bool is_shift(Opcode opcode) { return opcode == Opcode::Shl || opcode == Opcode::Shr || opcode == Opcode::Asr; }

// Whether the operand at `index` may become the narrower integer that it was extended from.
bool accepts_narrow(const Instruction& user, size_t index, Type narrow) {
  const Operand& operand = user.operands[index];
  if (!user.has(kMixedWidths) || operand.has_modifier() || is_float(operand.type)) return false;
  if (is_signed_integer(narrow) ? !is_signed_integer(operand.type) : user.opcode == Opcode::Asr) return false;
  const unsigned bytes = size_bytes(user.type);
  if (user.opcode == Opcode::Mov) {
    // The result's stride must match the type that the hardware computes in.
    if (bytes < size_bytes(operand.type)) return bytes == 4;
    return bytes < 8 || size_bytes(narrow) > 1;
  }
  if (is_shift(user.opcode) && (index == 1 || bytes == 8)) return false;
  if (user.opcode == Opcode::Mul && (bytes == 8 || size_bytes(narrow) == 1)) return false;

  // With two narrow operands the operation itself is narrow, which is safe only if they extend alike.
  const Operand& other = user.operands[1 - index];
  if (bytes == 8) return size_bytes(narrow) == 4 && other.is_value() && size_bytes(other.type) == 8;
  return size_bytes(other.type) == bytes || is_signed_integer(other.type) == is_signed_integer(narrow);
}

class Propagator {
 public:
  explicit Propagator(Function& function) : function_(function), definitions_(function.values.size()) {}

  void run() {
    for_each_instruction(function_, [&](Instruction& instruction, BlockIndex block) {
      if (instruction.opcode != Opcode::Phi) forward_operands(instruction, block);
      simplify(instruction);
      if (instruction.results.size() == 1) definitions_[instruction.result()] = {&instruction, block};
    });
    for_each_instruction(function_, [&](Instruction& instruction, BlockIndex block) {
      if (instruction.opcode == Opcode::Phi) forward_operands(instruction, block);
    });
  }

 private:
  void forward_operands(Instruction& user, BlockIndex block) {
    for (size_t index = 0; index < user.operands.size(); ++index) {
      // A definition has been forwarded already, so few steps remain.
      while (user.operands[index].is_value() && forward(user, index, block)) {
      }
    }
  }

  bool forward(Instruction& user, size_t index, BlockIndex block) {
    Operand& operand = user.operands[index];
    const auto& [definition, definition_block] = definitions_[operand.value];
    if (definition == nullptr || definition->saturate || function_.is_flag(operand)) return false;

    std::optional<Operand> replacement = same_bits(*definition, operand);
    if (!replacement && definition->opcode == Opcode::Mov) replacement = through_mov(*definition, user, index);
    if (!replacement) return false;

    if (replacement->is_immediate()) {
      const bool converts = user.opcode == Opcode::Mov && replacement->type != user.type &&
                            (user.saturate || is_float(user.type) || is_float(replacement->type));
      if (operand.absolute || converts) return false;
      if (std::exchange(replacement->negate, false)) replacement = -*replacement;
    } else {
      const unsigned from_bytes = function_.values[replacement->value].bytes;
      const unsigned bytes = function_.values[operand.value].bytes;
      const bool fills_slot = user.opcode == Opcode::Send && from_bytes == 4 && replacement->offset_bytes == 0;
      if (from_bytes != size_bytes(replacement->type) && !user.has(kStrided) && !fills_slot) return false;
      // Do not keep a wide value alive across blocks for the sake of half of it.
      if (from_bytes > bytes && definition_block != block) return false;
    }
    operand = *replacement;
    return true;
  }

  // The operand as a part of one of the definition's own operands, if it reads only bits that were copied.
  static std::optional<Operand> same_bits(const Instruction& definition, const Operand& operand) {
    const unsigned start = operand.offset_bytes;
    const unsigned end = start + size_bytes(operand.type);
    const auto part_of = [&](const Operand& source, unsigned offset) -> std::optional<Operand> {
      if (source.has_modifier() || offset % size_bytes(operand.type) != 0 ||
          offset + size_bytes(operand.type) > size_bytes(source.type)) {
        return std::nullopt;
      }
      Operand part = source.as(operand.type, offset);
      part.negate = operand.negate;
      part.absolute = operand.absolute;
      return part;
    };
    switch (definition.opcode) {
      case Opcode::Mov: {
        const Operand& source = definition.operands[0];
        const bool keeps_bits = source.type == definition.type || !(is_float(source.type) || is_float(definition.type));
        return keeps_bits && end <= size_bytes(definition.type) ? part_of(source, start) : std::nullopt;
      }
      case Opcode::Pack: return part_of(definition.operands[start / 4], start % 4);
      case Opcode::Shr:
      case Opcode::Asr: {
        const Operand& count = definition.operands[1];
        if (!count.is_immediate() || count.bits % 8 != 0 || count.bits >= 64) return std::nullopt;
        return part_of(definition.operands[0], start + count.bits / 8);
      }
      default: return std::nullopt;
    }
  }

  // The mov's source, if the user can apply the mov's modifier or extension itself.
  static std::optional<Operand> through_mov(const Instruction& mov, const Instruction& user, size_t index) {
    const Operand& operand = user.operands[index];
    Operand source = mov.operands[0];
    if (operand.offset_bytes != 0 || size_bytes(operand.type) != size_bytes(mov.type)) return std::nullopt;
    if (source.has_modifier()) {
      if (source.type != mov.type || operand.type != mov.type || !user.has(kModifiers)) return std::nullopt;
      // The hardware negates integers with an extra bit, which shows unless the user wraps too.
      const bool wraps = (user.opcode == Opcode::Add || user.opcode == Opcode::Mul) && user.type == mov.type;
      if (!is_float(mov.type) && !(wraps && !source.absolute && !operand.absolute)) return std::nullopt;
      source.negate = operand.absolute ? operand.negate : source.negate != operand.negate;
      source.absolute |= operand.absolute;
      return source;
    }
    if (is_float(source.type) || is_float(mov.type) || size_bytes(source.type) >= size_bytes(mov.type)) {
      return std::nullopt;
    }
    if (source.is_immediate()) return Operand::immediate(operand.type, source.integer());
    return accepts_narrow(user, index, source.type) ? std::optional(source) : std::nullopt;
  }

  Function& function_;
  IndexVector<Value, Uses::Site> definitions_;
};

}  // namespace

void propagate_copies(Function& function) { Propagator(function).run(); }

}  // namespace cruller::passes
