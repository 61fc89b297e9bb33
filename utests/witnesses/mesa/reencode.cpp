// Usage: reencode GPU FILE...
// Decodes each instruction of Mesa's Gen7 or Gen7.5 kernels and encodes it again. Every bit that the hardware reads
// must come out the same.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "backend/isa/disassemble.h"
#include "backend/isa/encoding.h"
#include "base/descriptor.h"

namespace {

using namespace cruller;

std::vector<uint8_t> bits_of(hw::Isa generation, const isa::Instruction& instruction) {
  // Compaction works on pairs, and a branch needs an instruction to land on, however far away.
  const size_t reach = std::max(std::abs(instruction.jip), std::abs(instruction.uip)) / isa::kInstructionBytes;
  std::vector<isa::Instruction> program(2 * reach + 2, reach == 0 ? instruction : isa::Instruction{isa::Opcode::Nop});
  program[reach] = instruction;
  const std::vector<uint8_t> code =
      isa::encode(generation, program, instruction.compacted ? isa::Compaction::WherePossible : isa::Compaction::Never);
  const auto bits = std::span(code).subspan(reach * isa::kInstructionBytes, instruction.size_bytes());
  return {bits.begin(), bits.end()};
}

// Mesa fills these with defaults, and we leave them zero. Source of the positions: Mesa 24.3, elk_inst.h.
void clear_unread_bits(const isa::Instruction& instruction, std::vector<uint8_t>& bits) {
  const auto clear = [&](unsigned high, unsigned low) {
    for (unsigned bit = low; bit <= high; ++bit) bits[bit / 8] &= ~(1U << bit % 8);
  };
  const unsigned sources = instruction.source_count();
  if (instruction.compacted) {
    if (instruction.opcode == isa::Opcode::Math && sources == 1) {
      clear(17, 13);  // The index of the types, src1's among them.
      clear(39, 35);  // The index of src1's region.
    }
    return;
  }
  if (sources == 3) {
    for (unsigned index = 0; index < 3; ++index) {
      if (instruction.src[index].is_scalar()) clear(72 + 21 * index, 65 + 21 * index);  // A replicated swizzle.
    }
    return;
  }
  if (sources < 2 && !instruction.is(isa::kSend)) clear(46, 44);  // src1's type.
  if (sources == 0 || instruction.is(isa::kSend)) clear(88, 80);  // src0's region.
  if (instruction.opcode == isa::Opcode::Wait) clear(120, 112);   // src1's region.
}

// Among compacted instructions a branch may span half of a whole one, which encode() cannot be asked for.
bool can_stand_alone(const isa::Instruction& instruction) {
  return !instruction.is(isa::kHasJip) ||
         (!instruction.compacted && (instruction.jip | instruction.uip) % isa::kInstructionBytes == 0);
}

}  // namespace

int main(int count, char** arguments) try {
  const hw::Isa generation = hw::find_platform(arguments[1])->isa;
  unsigned compared = 0;
  unsigned different = 0;
  for (const char* path : std::span(arguments, count).subspan(2)) {
    const std::string file = read_file(path, size_t{1} << 30).value();
    std::span code(reinterpret_cast<const uint8_t*>(file.data()), file.size());
    for (const isa::Instruction& instruction : isa::decode_all(generation, code)) {
      std::vector<uint8_t> theirs(code.begin(), code.begin() + instruction.size_bytes());
      code = code.subspan(theirs.size());
      if (!can_stand_alone(instruction)) continue;
      ++compared;
      std::vector<uint8_t> ours = bits_of(generation, instruction);
      clear_unread_bits(instruction, ours);
      clear_unread_bits(instruction, theirs);
      if (ours != theirs) {
        ++different;
        fmt::print("{}\n  theirs {:02x}\n  ours   {:02x}\n", isa::to_string(generation, instruction),
                   fmt::join(theirs, ""), fmt::join(ours, ""));
      }
    }
  }
  fmt::print("{} instructions, {} different\n", compared, different);
  return different == 0 && compared != 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
