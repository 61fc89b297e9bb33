#include "backend/frontend/generate.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>

#include "abi/compile_error.h"
#include "abi/serialize.h"
#include "backend/frontend/processes.h"
#include "backend/isa/disassemble.h"
#include "backend/isel/isel.h"
#include "backend/middle/middle.h"
#include "backend/middle/printf.h"
#include "backend/middle/sub_group_size.h"
#include "backend/mir/text.h"
#include "backend/passes/pipeline.h"

namespace cruller::frontend {
namespace {

// A fork, and the page faults that follow it, cost as much as compiling several hundred instructions.
size_t helpers_for(const llvm::Module& module, size_t kernels) {
  constexpr size_t kInstructionsPerHelper = 600;
  constexpr size_t kMaxHelpers = 7;
  if (kernels < 2) return 0;
  return std::min(
      {kernels - 1, processor_count() - 1, module.getInstructionCount() / kInstructionsPerHelper, kMaxHelpers});
}

abi::Kernel generate_kernel(middle::Program& program, size_t index, const hw::Platform& platform,
                            const abi::Request& request, std::string& listing) {
  auto [function, kernel] = program.lower_kernel(index);
  if (index < request.known_simd_widths.size()) middle::honour_known_width(*function, request.known_simd_widths[index]);
  if (request.listing == abi::Listing::Llvm) llvm::raw_string_ostream(listing) << *function << '\n';
  try {
    mir::Function selected = isel::select_instructions(*function, kernel, platform);
    const passes::Options options{request.code.simd_width, request.code.force_spills, request.code.verify};
    kernel.code = passes::generate_code(selected, kernel, platform, options);
    if (request.listing == abi::Listing::Mir) listing += "// " + kernel.name + "\n" + mir::to_string(selected) + "\n";
  } catch (const abi::CompileError& error) {
    throw abi::CompileError("in kernel '" + kernel.name + "': " + error.what());
  }
  if (request.listing == abi::Listing::Asm) {
    listing += "// " + kernel.name + "\n" + isa::disassemble(platform.isa, kernel.code.bytes) + "\n";
  }
  return std::move(kernel);
}

}  // namespace

abi::Executable generate(llvm::Module& module, const hw::Platform& platform, const abi::UnitOptions& options,
                         const abi::Request& request, std::string& listing) {
  abi::Executable executable{.printf_calls = middle::expand_printf(module)};
  auto& program = *new middle::Program(module, platform,
                                       {.optimize = !options.disable_optimizations,
                                        .all_stateless = request.code.all_stateless,
                                        .verify = request.code.verify,
                                        .denormals_are_zero = options.denormals_are_zero,
                                        .correctly_rounded_divide = options.correctly_rounded_divide});
  executable.data = program.data();

  const size_t count = program.kernel_count();
  const size_t helpers = request.listing == abi::Listing::None ? helpers_for(module, count) : 0;
  const auto task = [&](size_t i) { return abi::serialize(generate_kernel(program, i, platform, request, listing)); };
  for (const std::string& kernel : map_in_processes(count, helpers, task)) {
    executable.kernels.push_back(abi::deserialize<abi::Kernel>(kernel).value());
  }
  return executable;
}

}  // namespace cruller::frontend
