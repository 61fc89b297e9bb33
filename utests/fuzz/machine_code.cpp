// The decoder and all that reads its output: the disassembler, the encoder, the rules and the timing model.
#include "backend/isa/disassemble.h"
#include "backend/isa/encoding.h"
#include "sim/rules/instruction_rules.h"
#include "sim/timing/clocks.h"
#include "utests/fuzz/fuzz.h"

namespace cruller::fuzz {
namespace {

void exercise(const hw::Platform& platform, std::span<const uint8_t> code) {
  const isa::Instruction instruction = isa::decode(platform.isa, code);
  check(!isa::to_string(platform.isa, instruction).empty());
  sim::timing::ThreadClock().step(sim::timing::cost_of(instruction));
  if (instruction.is(isa::kHasJip)) return;
  // Encoding drops bits that mean nothing, but only the first time.
  const std::vector<uint8_t> once = isa::encode(platform.isa, {&instruction, 1});
  const std::vector<isa::Instruction> again = {isa::decode(platform.isa, once)};
  check(isa::encode(platform.isa, again) == once);
}

}  // namespace

// The first byte chooses the GPU.
void test(std::string_view input) {
  if (input.empty()) return;
  const hw::Platform& platform = hw::platforms()[static_cast<uint8_t>(input[0]) % hw::platforms().size()];
  const std::vector<uint8_t> code(input.begin() + 1, input.end());
  try {
    sim::check_program(platform, code);
  } catch (const sim::Violation& violation) {
    check(!violation.rule().source.empty());
  }
  try {
    exercise(platform, code);
    isa::disassemble(platform.isa, code);
  } catch (const isa::EncodingError& error) {
    check(*error.what() != '\0');
  }
}

std::vector<std::string> seeds() {
  using namespace isa;
  const Operand x = source(4, 0, Type::F);
  const Instruction program[] = {
      {.opcode = Opcode::Mad, .exec_size = 8, .dst = destination(2, 0, Type::F), .src = {x, x, x}},
      {.opcode = Opcode::Add, .exec_size = 16, .dst = destination(2, 0, Type::F), .src = {x, immediate(1.0F)}},
      {.opcode = Opcode::While, .exec_size = 8},
      {.opcode = Opcode::Send, .message = {.descriptor = hw::msg::lengths(1, 0)}, .src = {x}},
  };
  std::vector<std::string> all;
  for (size_t index = 0; index < hw::platforms().size(); ++index) {
    for (size_t first = 0; first < std::size(program); ++first) {
      const std::vector<uint8_t> code = encode(hw::platforms()[index].isa, std::span(program).subspan(first));
      all.push_back(static_cast<char>(index) + std::string(code.begin(), code.end()));
    }
  }
  return all;
}

}  // namespace cruller::fuzz
