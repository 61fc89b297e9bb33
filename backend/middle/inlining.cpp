#include "backend/middle/inlining.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "abi/compile_error.h"
#include "backend/middle/kernel_interface.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

std::string name_of(const Value& function) { return quoted_name(function.getName()); }

Function* defined_callee(const Instruction& instruction) {
  const auto* site = dyn_cast<CallInst>(&instruction);
  if (!site) return nullptr;
  if (site->isInlineAsm()) throw abi::CompileError("inline assembly is not supported");
  Function* callee = site->getCalledFunction();
  if (callee) return callee->isDeclaration() ? nullptr : callee;
  if (!isa<Function>(site->getCalledOperand())) throw abi::CompileError("calls through pointers are not supported");
  throw abi::CompileError("the call of " + name_of(*site->getCalledOperand()) + " in " + name_of(*site->getFunction()) +
                          " does not match the function's definition");
}

void prepare_for_inlining(Function& function) {
  function.setLinkage(GlobalValue::InternalLinkage);
  // Inlining would turn these into alias scopes, which are slow to build and which nothing reads.
  for (Argument& argument : function.args()) argument.removeAttr(Attribute::NoAlias);
}

}  // namespace

std::string quoted_name(std::string_view symbol) {
  if (symbol.starts_with(kKernelBodyPrefix)) symbol.remove_prefix(kKernelBodyPrefix.size());
  return "'" + demangle(symbol) + "'";
}

std::vector<Function*> separate_kernels(Module& module) {
  std::vector<Function*> kernels;
  for (Function& function : module) {
    if (!function.isDeclaration() && function.getCallingConv() == CallingConv::SPIR_KERNEL)
      kernels.push_back(&function);
  }
  for (Function* kernel : kernels) {
    if (kernel->use_empty()) continue;
    ValueToValueMapTy copies;
    kernel->replaceAllUsesWith(CloneFunction(kernel, copies));
  }
  return kernels;
}

std::vector<Function*> reachable_functions(Module& module, const std::vector<Function*>& kernels) {
  std::vector<Function*> order;
  DenseMap<Function*, bool> is_finished;
  std::vector<std::pair<Function*, inst_iterator>> path;
  const auto enter = [&](Function* function) {
    is_finished[function] = false;
    path.emplace_back(function, inst_begin(function));
  };
  for (Function* kernel : kernels) {
    enter(kernel);
    while (!path.empty()) {
      auto& [function, next] = path.back();
      if (next == inst_end(function)) {
        is_finished[function] = true;
        if (function != kernel) order.push_back(function);
        path.pop_back();
      } else if (Function* callee = defined_callee(*next++)) {
        const auto found = is_finished.find(callee);
        if (found == is_finished.end()) {
          prepare_for_inlining(*callee);
          enter(callee);
        } else if (!found->second) {
          throw abi::CompileError("OpenCL C does not allow recursion, but " + name_of(*callee) + " calls itself" +
                                  (callee == function ? "" : " through " + name_of(*function)));
        }
      }
    }
  }
  for (Function& function : module) {
    if (!function.isDeclaration() && !is_finished.contains(&function)) function.deleteBody();
  }
  return order;
}

void inline_calls(Function& function) {
  // Last call first: inlining splits the block, at a cost in proportion to what follows the call.
  std::vector<CallBase*> pending;
  size_t size = 0;
  for (Instruction& instruction : instructions(function)) {
    ++size;
    if (defined_callee(instruction)) pending.push_back(cast<CallBase>(&instruction));
  }
  while (!pending.empty()) {
    CallBase& site = *pending.back();
    pending.pop_back();
    Function& callee = *site.getCalledFunction();
    size += callee.getInstructionCount();
    if (size > kMaxInlinedInstructions) {
      throw abi::CompileError(name_of(function) + " is too large: with its calls inlined it exceeds the limit of " +
                              std::to_string(kMaxInlinedInstructions) + " instructions");
    }
    InlineFunctionInfo info;
    const InlineResult result = InlineFunction(site, info);
    if (!result.isSuccess()) {
      throw abi::CompileError("cannot inline " + name_of(callee) + ": " + result.getFailureReason());
    }
    copy_if(info.InlinedCallSites, std::back_inserter(pending), [](CallBase* inner) { return defined_callee(*inner); });
    if (callee.use_empty()) callee.deleteBody();
  }
}

void refuse_undefined_calls(const Function& function) {
  for (const Instruction& instruction : instructions(function)) {
    const auto* site = dyn_cast<CallInst>(&instruction);
    if (!site || site->getIntrinsicID() || called_intrinsic(*site) || is_printf_buffer(*site)) continue;
    throw abi::CompileError("kernel " + name_of(function) + " calls " + name_of(*site->getCalledOperand()) +
                            ", which is neither defined nor a built-in function of this device");
  }
}

}  // namespace cruller::middle
