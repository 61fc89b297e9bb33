// cruller disassemble: prints machine code, and checks it against the hardware's rules without running it.
#include "backend/isa/disassemble.h"

#include <fmt/core.h>

#include <stdexcept>

#include "backend/isa/encoding.h"
#include "sim/rules/instruction_rules.h"
#include "tools/commands.h"
#include "tools/console/diagnostics.h"
#include "tools/inputs.h"

namespace cruller::tools {
namespace {

struct Code {
  std::string name;
  const hw::Platform& platform;
  std::vector<uint8_t> bytes;
};

std::vector<Code> code_in(const std::string& path, const std::string& gpu) {
  const std::string bytes = read_input(path);
  const std::optional<abi::Program> program = as_program_binary(path, bytes);
  if (!program) return {{path, *named_device(gpu).platform, {bytes.begin(), bytes.end()}}};
  if (!program->executable) throw std::runtime_error(path + " holds no code from this build; use `cruller compile`");
  std::vector<Code> kernels;
  for (const abi::Kernel& kernel : program->executable->kernels) {
    kernels.push_back({kernel.name, *named_device(program->gpu).platform, kernel.code.bytes});
  }
  return kernels;
}

// Gives false after printing why.
bool print_and_check(Code code, bool check) {
  try {
    fmt::print("// {} for {}\n{}", code.name, code.platform.short_name,
               isa::disassemble(code.platform.isa, code.bytes));
    code.bytes.resize(code.bytes.size() + sim::kPrefetchBytes);  // Padding is the runtime's business.
    if (check) sim::check_program(code.platform, code.bytes);
    return true;
  } catch (const std::exception& error) {
    console::print_error(code.name, error.what());
    return false;
  }
}

}  // namespace

int disassemble_files(const DisassembleArguments& arguments) {
  refuse_to_overwrite(arguments.files, arguments.output);
  bool all_is_well = true;
  std::string all_code;
  for (const std::string& path : arguments.files) {
    for (const Code& code : code_in(path, arguments.gpu)) {
      all_is_well &= print_and_check(code, arguments.check);
      all_code.append(code.bytes.begin(), code.bytes.end());
    }
  }
  if (!arguments.output.empty()) write_output(arguments.output, all_code);
  return all_is_well ? 0 : 1;
}

}  // namespace cruller::tools
