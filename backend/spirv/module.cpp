#include "backend/spirv/module.h"

#include <fmt/core.h>
#include <spirv-tools/libspirv.h>
#include <spirv-tools/libspirv.hpp>

#include <algorithm>
#include <span>

#include "abi/compile_error.h"

namespace cruller::spirv {
namespace {

constexpr spv_target_env kEnvironment = SPV_ENV_UNIVERSAL_1_6;
constexpr Id kMaxBound = 0x3FFFFF;  // The specification's "Universal Limits".

Words words_of(std::string_view bytes) {
  Words words(bytes.size() / sizeof(uint32_t));
  std::copy_n(bytes.data(), words.size() * sizeof(uint32_t), reinterpret_cast<char*>(words.data()));
  return words;
}

// Mends the two breaches of the grammar that compilers are known for. The parser finds any other.
Words mended(const Words& words) {
  constexpr size_t kHeaderWords = 5;
  constexpr uint32_t kNullWords = 3;
  constexpr uint32_t kInternalLinkage = 0x7FFFFFFE;
  Words result;
  std::span<const uint32_t> rest = words;
  for (size_t length = kHeaderWords; length != 0 && length < rest.size(); length = rest[0] >> spv::WordCountShift) {
    const std::span<const uint32_t> instruction = rest.first(length);
    const uint32_t opcode = instruction[0] & spv::OpCodeMask;
    // llvm-spirv 14 decorates its own helper functions with a number that only it knows.
    const bool is_private_linkage = opcode == spv::OpDecorate && length > 3 &&
                                    instruction[2] == spv::DecorationLinkageAttributes &&
                                    instruction.back() == kInternalLinkage;
    if (opcode == spv::OpConstantNull && length > kNullWords) {
      // Clang 22 appends operands to the null event of an asynchronous copy.
      result.insert(result.end(), {kNullWords << spv::WordCountShift | opcode, instruction[1], instruction[2]});
    } else if (!is_private_linkage) {
      result.insert(result.end(), instruction.begin(), instruction.end());
    }
    rest = rest.subspan(length);
  }
  result.insert(result.end(), rest.begin(), rest.end());
  return result;
}

struct Reader {
  Module module;
  Words used_ids;
};

spv_result_t take_header(void* reader, spv_endianness_t, uint32_t, uint32_t version, uint32_t, Id bound, uint32_t) {
  static_cast<Reader*>(reader)->module = {version, bound};
  return SPV_SUCCESS;
}

spv_result_t take_instruction(void* context, const spv_parsed_instruction_t* parsed) {
  Reader& reader = *static_cast<Reader*>(context);
  const size_t first = 1 + (parsed->type_id != 0) + (parsed->result_id != 0);
  reader.module.instructions.push_back({static_cast<spv::Op>(parsed->opcode), parsed->type_id, parsed->result_id,
                                        Words(parsed->words + first, parsed->words + parsed->num_words)});
  for (const spv_parsed_operand_t& operand : std::span(parsed->operands, parsed->num_operands)) {
    if (operand.type >= SPV_OPERAND_TYPE_ID && operand.type <= SPV_OPERAND_TYPE_SCOPE_ID) {
      reader.used_ids.push_back(parsed->words[operand.offset]);
    }
  }
  return SPV_SUCCESS;
}

[[noreturn]] void refuse(std::string_view problem) {
  throw abi::CompileError(fmt::format("the SPIR-V module is malformed: {}", problem));
}

void check_ids(const Reader& reader) {
  const Id bound = reader.module.bound;
  if (bound > kMaxBound) refuse(fmt::format("its bound on ids is above {}, which is the limit", kMaxBound));
  std::vector<bool> is_defined(bound);
  for (const Instruction& instruction : reader.module.instructions) {
    if (instruction.result >= bound) refuse(fmt::format("%{} is beyond its bound on ids", instruction.result));
    is_defined[instruction.result] = true;
  }
  for (const Id id : reader.used_ids) {
    if (id >= bound || !is_defined[id]) refuse(fmt::format("%{} is used but not defined", id));
  }
}

}  // namespace

Module parse(std::string_view bytes) {
  const Words words = mended(words_of(bytes));
  Reader reader;
  std::string problem;
  spvtools::Context context(kEnvironment);
  context.SetMessageConsumer([&](auto, auto, auto, const char* message) { problem = message; });
  if (spvBinaryParse(context.CContext(), &reader, words.data(), words.size(), take_header, take_instruction, nullptr)) {
    refuse(problem);
  }
  check_ids(reader);
  return std::move(reader.module);
}

std::string encode(const Module& module) {
  Words words = {spv::MagicNumber, module.version, 0, module.bound, 0};
  for (const Instruction& instruction : module.instructions) {
    const size_t start = words.size();
    words.push_back(instruction.opcode);
    for (const Id id : {instruction.type, instruction.result}) {
      if (id != 0) words.push_back(id);
    }
    words.insert(words.end(), instruction.operands.begin(), instruction.operands.end());
    if (words.size() - start > spv::OpCodeMask) throw abi::CompileError("a SPIR-V instruction is too long");
    words[start] |= (words.size() - start) << spv::WordCountShift;
  }
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

std::string broken_rule(std::string_view bytes) {
  std::string rule;
  spvtools::SpirvTools tools(kEnvironment);
  tools.SetMessageConsumer([&](auto, auto, auto, const char* message) { rule = message; });
  return tools.Validate(mended(words_of(bytes))) ? "" : rule.substr(0, rule.find_last_not_of('\n') + 1);
}

std::string to_string(const Instruction& instruction) {
  std::string text;
  spvtools::SpirvTools(kEnvironment)
      .Disassemble(words_of(encode({spv::Version, kMaxBound, {instruction}})), &text,
                   SPV_BINARY_TO_TEXT_OPTION_NO_HEADER);
  return text.substr(0, text.find('\n'));
}

Words to_words(std::string_view text) { return words_of(std::string(text) + std::string(sizeof(uint32_t), '\0')); }

}  // namespace cruller::spirv
