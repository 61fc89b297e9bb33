// What the driver reads of a SPIR-V module, and how it writes specialisation constants into one.
#include "src/compile/spirv.h"

#include <spirv/unified1/spirv.hpp>

#include "utests/fuzz/fuzz.h"

namespace cruller::fuzz {

void test(std::string_view input) {
  std::optional<compile::SpirvModule> module;
  try {
    module.emplace(std::string(input));
  } catch (const compile::SpirvError& error) {
    return check(std::string_view(error.what()).find("SPIR-V") != std::string_view::npos);
  }
  check(module->specialized({}) == input);

  // Whatever is written, the module keeps its shape.
  compile::Specializations values;
  for (uint32_t spec_id = 0; spec_id < 8; ++spec_id) values[spec_id] = input.size() % 2 ? ~uint64_t{0} : 0;
  const compile::SpirvModule specialized(module->specialized(values));
  check(specialized.bytes().size() == input.size());
  for (const auto& [spec_id, value] : values) {
    const std::optional<size_t> size = module->constant_size(spec_id);
    check(specialized.constant_size(spec_id) == size && size.value_or(1) <= sizeof value);
  }
}

std::vector<std::string> seeds() {
  std::vector<uint32_t> words = {spv::MagicNumber, 0x10200, 0, 10, 0};
  const auto add = [&](spv::Op opcode, std::initializer_list<uint32_t> operands) {
    words.push_back((operands.size() + 1) << spv::WordCountShift | opcode);
    words.insert(words.end(), operands);
  };
  add(spv::OpMemoryModel, {spv::AddressingModelPhysical64, spv::MemoryModelOpenCL});
  for (const uint32_t id : {4, 5, 6}) add(spv::OpDecorate, {id, spv::DecorationSpecId, id});
  add(spv::OpTypeBool, {1});
  add(spv::OpTypeInt, {2, 16, 0});
  add(spv::OpTypeFloat, {3, 64});
  add(spv::OpSpecConstantTrue, {1, 4});
  add(spv::OpSpecConstant, {2, 5, 7});
  add(spv::OpSpecConstant, {3, 6, 0, 0});
  return {std::string(reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0])};
}

}  // namespace cruller::fuzz
