#include "backend/middle/simplifier.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/LastRunTrackingAnalysis.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LowerSwitch.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>

#include "backend/middle/address_spaces.h"

namespace cruller::middle {
namespace {

using namespace llvm;

class GenCosts final : public TargetTransformInfoImplCRTPBase<GenCosts> {
 public:
  explicit GenCosts(const DataLayout& layout) : TargetTransformInfoImplCRTPBase(layout) {}

  bool hasBranchDivergence(const Function* /*function*/) const override { return true; }
  unsigned getFlatAddressSpace() const override { return kGenericSpace; }
  bool isValidAddrSpaceCast(unsigned /*from*/, unsigned to) const override { return to == kGenericSpace; }
  // The program's data is laid out before its kernels are optimised.
  bool shouldBuildLookupTables() const override { return false; }
  bool isLoweredToCall(const Function* /*function*/) const override { return false; }
};

// InstCombine compares each phi with all the others of its block. Past this many, registers ran out long ago.
bool has_crowded_phis(const Function& function) {
  constexpr unsigned kMaxPhis = 512;
  return any_of(function, [](const BasicBlock& block) { return hasNItemsOrMore(block.phis(), kMaxPhis + 1); });
}

PreservedAnalyses run_pass(LlvmPass pass, Function& function, FunctionAnalysisManager& analyses) {
  switch (pass) {
    case LlvmPass::PromoteVariables: return PromotePass().run(function, analyses);
    case LlvmPass::SplitVariables: return SROAPass(SROAOptions::ModifyCFG).run(function, analyses);
    case LlvmPass::CommonSubexpressions: return EarlyCSEPass().run(function, analyses);
    case LlvmPass::CombineInstructions:
      return has_crowded_phis(function) ? PreservedAnalyses::all() : InstCombinePass().run(function, analyses);
    case LlvmPass::SimplifyControlFlow:
      return SimplifyCFGPass(SimplifyCFGOptions().convertSwitchRangeToICmp(true)).run(function, analyses);
    case LlvmPass::LowerSwitches: return LowerSwitchPass().run(function, analyses);
  }
  return PreservedAnalyses::all();
}

}  // namespace

struct Simplifier::Analyses {
  ModuleAnalysisManager of_module;
  FunctionAnalysisManager of_functions;
};

Simplifier::Simplifier(const Module& module) : analyses_(std::make_unique<Analyses>()) {
  // InstCombine would move a whole chain of instructions to its one user, however many operands that keeps alive.
  static_cast<cl::opt<bool>*>(cl::getRegisteredOptions().lookup("instcombine-code-sinking"))->setValue(false);

  // There is no C library: a function that happens to be called "sin" is the program's own.
  TargetLibraryInfoImpl library(module.getTargetTriple());
  library.disableAllFunctions();
  AAManager aliases;
  aliases.registerFunctionAnalysis<BasicAA>();

  const auto add = [&](auto... analysis) {
    (analyses_->of_functions.registerPass([&] { return std::move(analysis); }), ...);
  };
  add(std::move(aliases), AssumptionAnalysis(), BasicAA(), DominatorTreeAnalysis(), LastRunTrackingAnalysis(),
      LazyValueAnalysis(), ModuleAnalysisManagerFunctionProxy(analyses_->of_module),
      OptimizationRemarkEmitterAnalysis(), PassInstrumentationAnalysis(), TargetLibraryAnalysis(library),
      TargetIRAnalysis([](const Function& function) {
        return TargetTransformInfo(std::make_unique<GenCosts>(function.getDataLayout()));
      }));
}

Simplifier::~Simplifier() = default;

bool Simplifier::run(Function& function, std::initializer_list<LlvmPass> passes) {
  bool changed = false;
  for (const LlvmPass pass : passes) {
    const PreservedAnalyses preserved = run_pass(pass, function, analyses_->of_functions);
    changed |= !preserved.areAllPreserved();
    analyses_->of_functions.invalidate(function, preserved);
  }
  analyses_->of_functions.clear();
  return changed;
}

}  // namespace cruller::middle
