// LLVM has done the real algebra. This clears up after selection and lowering, which are naive.
#include "backend/passes/simplify.h"

#include <optional>

#include "base/bits.h"

namespace cruller::passes {
namespace {

using namespace mir;
using isa::size_bytes;

std::optional<Operand> fold(const Instruction& instruction, uint64_t a, uint64_t b) {
  const unsigned count = b % (8 * size_bytes(instruction.type));
  const auto result = [&](uint64_t bits) { return Operand::immediate(instruction.type, bits); };
  switch (instruction.opcode) {
    case Opcode::Add: return result(a + b);
    case Opcode::Mul: return result(a * b);
    case Opcode::And: return result(a & b);
    case Opcode::Or: return result(a | b);
    case Opcode::Xor: return result(a ^ b);
    case Opcode::Shl: return result(a << count);
    case Opcode::Shr: return result(a >> count);
    case Opcode::Asr: return result(static_cast<int64_t>(a) >> count);
    default: return std::nullopt;
  }
}

// A mask or shift that only isolates some whole bytes is the extension of those bytes.
std::optional<Operand> as_extension(const Instruction& instruction, const Operand& source, uint64_t constant) {
  const unsigned bytes = size_bytes(instruction.type);
  if (size_bytes(source.type) != bytes) return std::nullopt;
  // A byte cannot be extended to 64 bits in one step.
  for (unsigned part = bytes == 8 ? 2 : 1; part < bytes; part *= 2) {
    const bool is_signed = instruction.opcode == Opcode::Asr;
    if (instruction.opcode == Opcode::And && constant == low_bits(8 * part))
      return source.as(integer_type(part, false));
    if ((instruction.opcode == Opcode::Shr || is_signed) && constant == 8 * (bytes - part)) {
      return source.as(integer_type(part, is_signed), bytes - part);
    }
  }
  return std::nullopt;
}

std::optional<Operand> with_constant(const Instruction& instruction, const Operand& source, const Operand& constant) {
  const Operand zero = Operand::immediate(instruction.type, 0);
  const uint64_t bits = Operand::immediate(instruction.type, constant.integer()).bits;
  switch (instruction.opcode) {
    case Opcode::Add:
    case Opcode::Or:
    case Opcode::Xor:
    case Opcode::Shl: return bits == 0 ? std::optional(source) : std::nullopt;
    case Opcode::Shr:
    case Opcode::Asr: return bits == 0 ? source : as_extension(instruction, source, bits);
    case Opcode::Mul: return bits == 0 ? zero : bits == 1 ? std::optional(source) : std::nullopt;
    case Opcode::And:
      if (bits == 0) return zero;
      return bits == low_bits(8 * size_bytes(instruction.type)) ? source : as_extension(instruction, source, bits);
    default: return std::nullopt;
  }
}

std::optional<Operand> value_of(const Instruction& instruction) {
  const Operand& a = instruction.operands[0];
  const Operand& b = instruction.operands[1];
  if (a.is_immediate() && b.is_immediate()) return fold(instruction, a.integer(), b.integer());
  if (b.is_immediate()) return with_constant(instruction, a, b);
  if (a.is_immediate() && instruction.has(kCommutes)) return with_constant(instruction, b, a);
  return std::nullopt;
}

}  // namespace

void simplify(Instruction& instruction) {
  if (!instruction.is_native() || instruction.operands.size() != 2 || isa::is_float(instruction.type)) return;
  if (const std::optional<Operand> value = value_of(instruction)) {
    instruction.opcode = Opcode::Mov;
    instruction.operands = {*value};
  }
}

}  // namespace cruller::passes
