// The layouts are those of the SPIR-V specification, "Physical Layout of a SPIR-V Module and Instruction".
#include "src/compile/spirv.h"

#include <fmt/core.h>
#include <spirv/unified1/spirv.hpp>

#include <cstring>
#include <utility>

namespace cruller::compile {
namespace {

constexpr size_t kWordBytes = 4;
constexpr size_t kHeaderWords = 5;
constexpr size_t kValueWord = 3;  // Of OpSpecConstant, after the opcode, the type and the result.

uint32_t word_at(std::string_view bytes, size_t index) {
  if (index >= bytes.size() / kWordBytes) throw SpirvError("a SPIR-V instruction lacks an operand");
  uint32_t word = 0;
  std::memcpy(&word, &bytes[index * kWordBytes], kWordBytes);
  return word;
}

void set_word(std::string& bytes, size_t index, uint32_t word) {
  std::memcpy(&bytes[index * kWordBytes], &word, kWordBytes);
}

void check_header(std::string_view bytes) {
  if (!has_spirv_magic(bytes)) throw SpirvError("the module is not little-endian SPIR-V");
  if (bytes.size() < kHeaderWords * kWordBytes || bytes.size() % kWordBytes != 0) {
    throw SpirvError("the SPIR-V module is cut short");
  }
  const uint32_t major = word_at(bytes, 1) >> 16;
  const uint32_t minor = word_at(bytes, 1) >> 8 & 0xFF;
  if (major != 1 || minor > kSpirvMinorVersion) {
    throw SpirvError(
        fmt::format("the module is SPIR-V {}.{}, and the device takes 1.0 to 1.{}", major, minor, kSpirvMinorVersion));
  }
}

}  // namespace

bool has_spirv_magic(std::string_view bytes) {
  return bytes.size() >= kWordBytes && word_at(bytes, 0) == spv::MagicNumber;
}

SpirvModule::SpirvModule(std::string bytes) : bytes_(std::move(bytes)) {
  check_header(bytes_);
  // Decorations come before types, and types before their constants.
  std::map<uint32_t, uint32_t> spec_ids, type_sizes;
  bool has_memory_model = false;
  bool is_in_function = false;
  for (size_t position = kHeaderWords, length = 0; position < bytes_.size() / kWordBytes; position += length) {
    length = word_at(bytes_, position) >> spv::WordCountShift;
    const std::string_view instruction = std::string_view(bytes_).substr(position * kWordBytes, length * kWordBytes);
    if (length == 0 || instruction.size() != length * kWordBytes) {
      throw SpirvError(fmt::format("the SPIR-V instruction at word {} has an impossible length", position));
    }
    const auto word = [&](size_t index) { return word_at(instruction, index); };
    const auto add_constant = [&](size_t size) {
      if (spec_ids.contains(word(2))) constants_.emplace(spec_ids[word(2)], Constant{position, size});
    };
    switch (word(0) & spv::OpCodeMask) {
      case spv::OpMemoryModel: has_memory_model = true; break;
      case spv::OpFunction: is_in_function = true; break;
      case spv::OpFunctionEnd: is_in_function = false; break;
      case spv::OpDecorate:
        if (word(2) == spv::DecorationSpecId) spec_ids[word(1)] = word(3);
        break;
      case spv::OpTypeInt:
      case spv::OpTypeFloat: type_sizes[word(1)] = word(2) / 8; break;
      case spv::OpSpecConstantTrue:
      case spv::OpSpecConstantFalse: add_constant(1); break;
      case spv::OpSpecConstant: {
        const size_t size = type_sizes[word(1)];
        if (size == 0 || size > sizeof(uint64_t) || length != kValueWord + (size > kWordBytes ? 2 : 1)) {
          throw SpirvError(fmt::format("the SPIR-V constant %{} does not match its type", word(2)));
        }
        add_constant(size);
        break;
      }
      default: break;
    }
  }
  if (!has_memory_model || is_in_function) throw SpirvError("the SPIR-V module is incomplete");
}

std::optional<size_t> SpirvModule::constant_size(uint32_t spec_id) const {
  const auto found = constants_.find(spec_id);
  return found == constants_.end() ? std::nullopt : std::optional(found->second.size);
}

std::string SpirvModule::specialized(const Specializations& values) const {
  std::string bytes = bytes_;
  for (const auto& [spec_id, constant] : constants_) {
    const auto value = values.find(spec_id);
    if (value == values.end()) continue;
    const uint32_t first = word_at(bytes, constant.position);
    if ((first & spv::OpCodeMask) == spv::OpSpecConstant) {
      set_word(bytes, constant.position + kValueWord, value->second);
      if (constant.size > kWordBytes) set_word(bytes, constant.position + kValueWord + 1, value->second >> 32);
    } else {
      const spv::Op opcode = value->second ? spv::OpSpecConstantTrue : spv::OpSpecConstantFalse;
      set_word(bytes, constant.position, (first & ~spv::OpCodeMask) | opcode);
    }
  }
  return bytes;
}

}  // namespace cruller::compile
