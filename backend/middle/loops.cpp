#include "backend/middle/loops.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/SimplifyQuery.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LoopRotationUtils.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "backend/middle/messages.h"
#include "backend/middle/passes.h"

namespace cruller::middle {
namespace {

using namespace llvm;

constexpr unsigned kMaxRotatedHeaderSize = 16;
// A rotation can rebuild the whole dominator tree, so loops times blocks is bounded.
constexpr size_t kRotationBudget = 100'000;

bool varies_by_itself(const Instruction& instruction) {
  const std::optional<Intrinsic> intrinsic = called_intrinsic(instruction);
  if (intrinsic == Intrinsic::LocalId || intrinsic == Intrinsic::Lane || intrinsic == Intrinsic::Atomic) return true;
  if (intrinsic == Intrinsic::Scan || is_block(intrinsic)) return true;
  return is_addressed(intrinsic) && memory_of(cast<CallInst>(instruction)) == Memory::Private;
}

bool varies_with(const User& user, const Value* operand) {
  const std::optional<Intrinsic> intrinsic = called_intrinsic(user);
  if (intrinsic == Intrinsic::Shuffle) return user.getOperand(1) == operand;
  return intrinsic != Intrinsic::Reduce && intrinsic != Intrinsic::Ballot;
}

}  // namespace

LoopForest::LoopForest(Function& function) : dominators(function), loops(dominators) {
  for (Loop* loop : std::vector(loops.begin(), loops.end())) {
    simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, /*PreserveLCSSA=*/false);
  }
}

Variance::Variance(Function& function, const LoopForest& forest) {
  std::vector<const Instruction*> pending;
  const auto mark = [&](const Instruction& instruction) {
    if (varying_.insert(&instruction).second) pending.push_back(&instruction);
  };
  for (const Instruction& instruction : instructions(function)) {
    if (varies_by_itself(instruction)) mark(instruction);
  }
  while (!pending.empty()) {
    const Instruction* source = pending.back();
    pending.pop_back();
    for (const User* user : source->users()) {
      if (varies_with(*user, source)) mark(*cast<Instruction>(user));
    }
    if (!source->isTerminator()) continue;
    for (const DomTreeNode* join : forest.dominators.getNode(source->getParent())->children()) {
      if (!forest.loops.isLoopHeader(join->getBlock())) for_each(join->getBlock()->phis(), mark);
    }
  }
}

void Variance::set_varying(const Value* value, bool is_varying) {
  if (is_varying) {
    varying_.insert(value);
  } else {
    varying_.erase(value);
  }
}

void rotate_loops(Function& function) {
  LoopForest forest(function);
  if (forest.loops.empty()) return;
  const TargetTransformInfo costs(function.getDataLayout());
  AssumptionCache assumptions(function);
  for (Loop* loop : forest.loops) formLCSSARecursively(*loop, forest.dominators, &forest.loops, nullptr);
  auto chosen = forest.loops.getLoopsInPreorder();
  std::ranges::sort(chosen, std::greater(), &Loop::getLoopDepth);
  chosen.truncate(std::min(chosen.size(), kRotationBudget / function.size()));
  for (Loop* loop : chosen) {
    LoopRotation(loop, &forest.loops, &costs, &assumptions, &forest.dominators, nullptr, nullptr,
                 SimplifyQuery(function.getDataLayout()), /*RotationOnly=*/true, kMaxRotatedHeaderSize,
                 /*IsUtilMode=*/false);
  }
}

}  // namespace cruller::middle
