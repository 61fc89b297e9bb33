#include "backend/frontend/driver.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>

#include "abi/compile_error.h"
#include "abi/limits.h"
#include "backend/frontend/generate.h"
#include "backend/frontend/import_spirv.h"
#include "backend/frontend/link.h"
#include "backend/frontend/translate.h"
#include "hw/platform.h"

namespace cruller::frontend {
namespace {

// A permission holds for a program if all its units give it, and a demand if any makes it.
abi::UnitOptions common_options(const std::vector<abi::Unit>& units) {
  abi::UnitOptions common{.fast_math = true, .denormals_are_zero = true};
  for (const abi::Unit& unit : units) {
    common.fast_math &= unit.options.fast_math;
    common.denormals_are_zero &= unit.options.denormals_are_zero;
    common.disable_optimizations |= unit.options.disable_optimizations;
    common.correctly_rounded_divide |= unit.options.correctly_rounded_divide;
  }
  return common;
}

void check_size(const abi::SourceFile& file) {
  if (file.text.size() <= abi::kMaxSourceBytes) return;
  throw abi::CompileError(file.name + " is larger than " + std::to_string(abi::kMaxSourceBytes >> 20) +
                          " MiB, which is the limit");
}

void build(const abi::Request& request, abi::Response& response) {
  if (request.compiler_id != abi::compiler_id()) {
    throw abi::CompileError("cruller-compiler and the driver are of different builds; restart the application");
  }
  const hw::Platform* platform = hw::find_platform(request.gpu);
  if (!platform) throw abi::CompileError("unknown GPU '" + request.gpu + "'");

  auto& context = *new llvm::LLVMContext;
  context.setDiscardValueNames(request.listing == abi::Listing::None);
  abi::Program program{request.kind, request.units};
  std::vector<NamedModule> modules;
  for (const abi::Unit& unit : request.units) modules.push_back({unit.name, read_bitcode(context, unit)});
  if (const std::optional<abi::Source>& source = request.source) {
    check_size(source->file);
    std::ranges::for_each(source->headers, check_size);
    const bool is_whole_program = request.kind == abi::ProgramKind::Executable && modules.empty();
    std::unique_ptr<llvm::Module> module =
        source->language == abi::Language::Spirv
            ? import_spirv(context, *source, *platform, is_whole_program, response.log)
            : translate(context, *source, *platform, is_whole_program, response);
    if (!module) return;
    const bool is_kept = request.kind != abi::ProgramKind::Executable;
    program.units.push_back({source->file.name, is_kept ? write_bitcode(*module) : "", source->options});
    modules.push_back({source->file.name, std::move(module)});
  }
  if (modules.empty()) throw abi::CompileError("there is nothing to build");

  if (request.kind == abi::ProgramKind::Executable) {
    llvm::Module& module = *link_executable(std::move(modules)).release();
    if (request.listing == abi::Listing::Linked) llvm::raw_string_ostream(response.listing) << module;
    program.units = {{"<program>", write_bitcode(module), common_options(program.units)}};
    program.gpu = request.gpu;
    program.executable = generate(module, *platform, program.units[0].options, request, response.listing);
  } else {
    check_definitions(modules);
  }
  response.program = std::move(program);
}

}  // namespace

abi::Response run_job(const abi::Request& request) {
  abi::Response response;
  try {
    build(request, response);
  } catch (const abi::CompileError& error) {
    response.log += std::string("error: ") + error.what() + "\n";
  } catch (const std::exception& error) {
    response.log += std::string("error: internal compiler error, which is a bug in Cruller: ") + error.what() + "\n";
  }
  return response;
}

void set_fatal_handlers(const FatalHandlers& handlers) {
  static const FatalHandlers installed = handlers;
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { installed.out_of_memory(); });
  llvm::install_fatal_error_handler([](void*, const char* message, bool) { installed.error(message); });
}

}  // namespace cruller::frontend
