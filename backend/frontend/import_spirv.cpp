#include "backend/frontend/import_spirv.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/Verifier.h>

#include <set>

#include "abi/compile_error.h"
#include "abi/features.h"
#include "abi/limits.h"
#include "backend/frontend/deferred_instructions.h"
#include "backend/frontend/link.h"
#include "backend/frontend/printf_problems.h"
#include "backend/middle/address_spaces.h"
#include "backend/middle/printf.h"
#include "backend/spirv/prepare.h"
#include "backend/spirv/prune.h"
#include "backend/spirv/requirements.h"
#include "backend/spirv/translator.h"

namespace cruller::frontend {
namespace {

using namespace llvm;

bool has_option(const abi::Source& source, StringRef option) { return is_contained(source.clang_arguments, option); }

// They changed the type that was pointed to, when pointers had one.
void remove_pointer_casts(Function& function) {
  for (Instruction& cast : make_early_inc_range(instructions(function))) {
    if (!isa<BitCastInst>(cast) || !cast.getType()->isPointerTy() || cast.getOperand(0) == &cast) continue;
    cast.replaceAllUsesWith(cast.getOperand(0));
    cast.eraseFromParent();
  }
}

void adapt_function(Function& function, const abi::Source& source, const spirv::Notes& notes) {
  const StringRef name = function.getName();
  if (function.isIntrinsic()) return;
  // In OpenCL any function may hold a barrier.
  function.setConvergent();
  function.removeFnAttr(Attribute::OptimizeNone);
  if (function.isDeclaration() && !name.starts_with("_Z") && !name.starts_with("__") && name != "printf") {
    function.addFnAttr(kUserDeclaredAttribute);
  }
  if (function.getCallingConv() != CallingConv::SPIR_KERNEL) return;
  function.addFnAttr("uniform-work-group-size", has_option(source, "-cl-uniform-work-group-size") ? "true" : "false");
  if (const auto count = notes.sub_groups.find(name.str()); count != notes.sub_groups.end()) {
    function.addFnAttr("required-sub-groups", std::to_string(count->second));
  }
}

// What the build options and the module's kernels permit, over and above each instruction's decorations.
FastMathFlags permitted_flags(const Module& module, const abi::Source& source) {
  const bool is_unsafe = source.options.fast_math;
  const bool is_finite = has_option(source, "-cl-finite-math-only") || has_option(source, "-cl-fast-relaxed-math");
  // The translator leaves this out if a kernel has ContractionOff. A library cannot know its kernels.
  const bool kernels_contract =
      module.getNamedMetadata("opencl.enable.FP_CONTRACT") &&
      any_of(module, [](const Function& function) { return function.getCallingConv() == CallingConv::SPIR_KERNEL; });
  FastMathFlags flags;
  flags.setFast(is_unsafe);
  flags.setNoNaNs(is_finite);
  flags.setNoInfs(is_finite);
  flags.setNoSignedZeros(is_unsafe || has_option(source, "-cl-no-signed-zeros"));
  flags.setAllowContract(is_unsafe || kernels_contract || has_option(source, "-cl-mad-enable"));
  return flags;
}

void relax_arithmetic(Module& module, const abi::Source& source) {
  const FastMathFlags flags = permitted_flags(module, source);
  // As in Clang's IR, a division or a square root with no stated accuracy is correctly rounded.
  MDNode* accuracy =
      source.options.correctly_rounded_divide ? nullptr : MDBuilder(module.getContext()).createFPMath(2.5);
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      if (!isa<FPMathOperator>(instruction)) continue;
      instruction.setFastMathFlags(flags);
      if (instruction.getType()->getScalarType()->isFloatTy() &&
          (instruction.getOpcode() == Instruction::FDiv || isa<CallInst>(instruction))) {
        instruction.setMetadata(LLVMContext::MD_fpmath, accuracy);
      }
    }
  }
}

bool is_printf(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  return call && call->getCalledOperand()->getName() == "printf";
}

// Moving a value, converting a half and promoting an argument of printf are not arithmetic.
bool computes_with(const Instruction& instruction, Type::TypeID id) {
  const auto has_type = [&](const Value* value) { return value->getType()->getScalarType()->getTypeID() == id; };
  if (!has_type(&instruction) && none_of(instruction.operand_values(), has_type)) return false;
  if (const auto* call = dyn_cast<CallInst>(&instruction)) {
    const Function* callee = call->getCalledFunction();
    return !is_printf(call) && callee && callee->isDeclaration() && !callee->hasFnAttribute(kUserDeclaredAttribute);
  }
  if (isa<FPExtInst, FPTruncInst>(instruction))
    return id == Type::DoubleTyID && !all_of(instruction.users(), is_printf);
  return isa<BinaryOperator, UnaryOperator, CmpInst, CastInst>(instruction) && !isa<BitCastInst>(instruction);
}

void require_arithmetic(const Module& module, const hw::Platform& platform, StringRef extension, Type::TypeID id) {
  if (abi::offers(platform, extension)) return;
  for (const Function& function : module) {
    if (none_of(instructions(function), [&](const Instruction& at) { return computes_with(at, id); })) continue;
    throw abi::CompileError("the SPIR-V module needs " + extension.str() + ", which this device lacks");
  }
}

void check_printf_calls(const Module& module, std::string& log) {
  // Inlining and unrolling in the producer have copied calls.
  std::set<std::string> seen;
  for (const Function& function : module) {
    for (const Instruction& instruction : instructions(function)) {
      if (!is_printf(&instruction) || cast<CallInst>(instruction).arg_empty()) continue;
      const abi::PrintfCall call = middle::describe_printf(cast<CallInst>(instruction));
      find_printf_problems(call.format.literal, call.arguments, {}, [&](size_t, const std::string& problem) {
        std::string line;
        raw_string_ostream stream(line);
        stream << "warning: in \"";
        stream.write_escaped(StringRef(call.format.literal).take_front(80)) << "\": " << problem << '\n';
        if (log.size() < abi::kMaxWarningBytes && seen.insert(line).second) log += line;
      });
    }
  }
}

void verify(const Module& module) {
  std::string problems;
  raw_string_ostream stream(problems);
  if (!verifyModule(module, &stream)) return;
  throw abi::CompileError("the SPIR-V module gives invalid LLVM IR: " + problems.substr(0, problems.find('\n')));
}

// Failures from here on may be the module's fault or the translator's, and the validator tells which.
std::unique_ptr<Module> translate_module(LLVMContext& context, const abi::Source& source, spirv::Module input) {
  try {
    const spirv::Notes notes = spirv::prepare(input);
    auto module = read_bitcode(context, {source.file.name, spirv::run_translator(spirv::encode(input))});
    for_each(*module, remove_pointer_casts);
    expand_deferred_instructions(*module, notes);
    verify(*module);
    for (Function& function : *module) adapt_function(function, source, notes);
    return module;
  } catch (const abi::CompileError& error) {
    const std::string rule = spirv::broken_rule(source.file.text);
    if (rule.empty()) throw;
    throw abi::CompileError("the SPIR-V module is invalid: " + rule + "\nnote: " + error.what());
  }
}

}  // namespace

std::unique_ptr<Module> import_spirv(LLVMContext& context, const abi::Source& source, const hw::Platform& platform,
                                     bool is_whole_program, std::string& log) {
  spirv::Module input = spirv::parse(source.file.text);
  spirv::check_requirements(input, platform);
  if (is_whole_program) spirv::prune_functions(input);
  std::unique_ptr<Module> module = translate_module(context, source, std::move(input));
  for (GlobalVariable& variable : module->globals()) {
    if (variable.getAddressSpace() == middle::kConstantSpace) variable.setConstant(true);
  }
  require_arithmetic(*module, platform, "cl_khr_fp16", Type::HalfTyID);
  require_arithmetic(*module, platform, "cl_khr_fp64", Type::DoubleTyID);
  relax_arithmetic(*module, source);
  check_printf_calls(*module, log);
  return module;
}

}  // namespace cruller::frontend
