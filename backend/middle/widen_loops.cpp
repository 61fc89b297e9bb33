// Puts a loop that does several iterations at a time in front of each short counted loop, so that they
// share one exit test and their loads can merge or overlap.
//
//                                        for (end = i + (n - 1 - i) / 4 * 4; i != end; i += 4)
//   do body(i); while (++i < n);   =>      { body(i); body(i + 1); body(i + 2); body(i + 3); }
//                                        do body(i); while (++i < n);
//
// The original stays the only way out, so the count need only be a lower bound, and nothing after
// the loop changes.

#include <llvm/IR/PatternMatch.h>

#include "backend/middle/loops.h"
#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;
using namespace PatternMatch;

constexpr unsigned kMaxCopies = 4;
constexpr unsigned kMaxWideSize = 80;

// The loop goes round again while `counter + lead` stands in relation `stays` to `bound`.
struct Count {
  PHINode* counter;
  Value* bound;
  CmpInst::Predicate stays;
  int64_t step;
  int64_t lead;
};

std::optional<int64_t> constant_step(PHINode& phi) {
  const APInt* step = nullptr;
  if (!match(phi.getIncomingValueForBlock(phi.getParent()), m_Add(m_Specific(&phi), m_APInt(step))))
    return std::nullopt;
  return step->getSExtValue();
}

std::optional<Count> find_count(const Loop& loop) {
  BasicBlock* body = loop.getHeader();
  auto* branch = cast<BranchInst>(body->getTerminator());
  auto* test = branch->isConditional() ? dyn_cast<ICmpInst>(branch->getCondition()) : nullptr;
  if (!test) return std::nullopt;
  CmpInst::Predicate stays = branch->getSuccessor(0) == body ? test->getPredicate() : test->getInversePredicate();
  Value* tested = test->getOperand(0);
  Value* bound = test->getOperand(1);
  if (loop.isLoopInvariant(tested)) {
    std::swap(tested, bound);
    stays = CmpInst::getSwappedPredicate(stays);
  }
  if (!loop.isLoopInvariant(bound) || bit_size(bound) < 32) return std::nullopt;

  for (PHINode& counter : body->phis()) {
    const int64_t step = constant_step(counter).value_or(0);
    if (!isInt<24>(step) || !isPowerOf2_64(std::abs(step))) continue;
    if (tested != &counter && tested != counter.getIncomingValueForBlock(body)) continue;
    const bool rises = ICmpInst::isLT(stays) || ICmpInst::isLE(stays);
    if (stays == CmpInst::ICMP_EQ || (stays != CmpInst::ICMP_NE && rises != (step > 0))) return std::nullopt;
    return Count{&counter, bound, stays, step, tested == &counter ? 0 : step};
  }
  return std::nullopt;
}

unsigned copies_for(const Loop& loop) {
  if (getBooleanLoopAttribute(&loop, "llvm.loop.unroll.disable")) return 1;
  unsigned size = 1;
  for (const Instruction& instruction : *loop.getHeader()) {
    if (const auto* site = dyn_cast<CallInst>(&instruction); site && site->isConvergent()) return 1;
    size += !isa<PHINode, BitCastInst, ExtractElementInst, InsertElementInst, BranchInst>(instruction);
  }
  return bit_floor(std::clamp(kMaxWideSize / size, 1U, kMaxCopies));
}

class Widener {
 public:
  Widener(const Loop& loop, const Count& count, unsigned copies)
      : body_(loop.getHeader()),
        entry_(loop.getLoopPreheader()),
        count_(count),
        copies_(copies),
        builder_(entry_->getTerminator()) {}

  void run() {
    Value* start = count_.counter->getIncomingValueForBlock(entry_);
    Value* span = safe_span(start);
    Value* end = count_.step > 0 ? builder_.CreateAdd(start, span) : builder_.CreateSub(start, span);
    BasicBlock* wide = BasicBlock::Create(body_->getContext(), "", body_->getParent(), body_);
    BasicBlock* rest = BasicBlock::Create(body_->getContext(), "", body_->getParent(), body_);
    builder_.CreateCondBr(builder_.CreateIsNotNull(span), wide, rest);
    entry_->getTerminator()->eraseFromParent();

    builder_.SetInsertPoint(wide);
    for (PHINode& phi : body_->phis()) {
      wide_phis_.push_back(builder_.CreatePHI(phi.getType(), 2));
      values_[&phi] = wide_phis_.back();
    }
    for (unsigned copy = 1; copy <= copies_; ++copy) copy_body(copy);
    builder_.CreateCondBr(builder_.CreateICmpNE(values_[count_.counter], end), wide, rest);

    builder_.SetInsertPoint(rest);
    for (auto [phi, wide_phi] : zip(body_->phis(), wide_phis_)) {
      const int index = phi.getBasicBlockIndex(entry_);
      PHINode* resumed = builder_.CreatePHI(phi.getType(), 2);
      for (PHINode* target : {wide_phi, resumed}) {
        target->addIncoming(phi.getIncomingValue(index), entry_);
        target->addIncoming(values_[&phi], wide);
      }
      phi.setIncomingValue(index, resumed);
      phi.setIncomingBlock(index, rest);
    }
    builder_.CreateBr(body_);
  }

 private:
  Value* advanced(Value* value, int64_t by) {
    return builder_.CreateAdd(value, ConstantInt::getSigned(value->getType(), by, /*ImplicitTrunc=*/true));
  }
  Value* copy_of(Value* value) const { return values_.lookup_or(value, value); }

  // How far the counter can go, in whole wide iterations, with every exit test failing.
  Value* safe_span(Value* start) {
    Value* first = advanced(start, count_.lead);
    Value* distance =
        count_.step > 0 ? builder_.CreateSub(count_.bound, first) : builder_.CreateSub(first, count_.bound);
    Value* span =
        builder_.CreateAnd(distance, ConstantInt::getSigned(start->getType(), -std::abs(count_.step) * copies_));
    return builder_.CreateSelect(builder_.CreateICmp(count_.stays, first, count_.bound), span,
                                 Constant::getNullValue(start->getType()));
  }

  // Leaves the phis mapped to their values after `done` iterations.
  void copy_body(unsigned done) {
    for (Instruction& original : make_range(body_->getFirstNonPHIIt(), body_->getTerminator()->getIterator())) {
      Instruction* copy = builder_.Insert(original.clone());
      for (Use& operand : copy->operands()) operand.set(copy_of(operand));
      values_[&original] = copy;
    }
    Parts next;
    for (auto [phi, wide_phi] : zip(body_->phis(), wide_phis_)) {
      const std::optional<int64_t> step = constant_step(phi);
      next.push_back(step && isInt<32>(*step) ? advanced(wide_phi, *step * done)
                                              : copy_of(phi.getIncomingValueForBlock(body_)));
    }
    for (auto [phi, value] : zip(body_->phis(), next)) values_[&phi] = value;
  }

  BasicBlock* const body_;
  BasicBlock* const entry_;
  const Count count_;
  const unsigned copies_;
  Builder builder_;
  SmallVector<PHINode*, 8> wide_phis_;
  DenseMap<Value*, Value*> values_;
};

}  // namespace

bool widen_loops(Function& function, const LoopForest& forest) {
  if (forest.loops.empty()) return false;
  const Variance variance(function, forest);
  bool changed = false;
  for (const Loop* loop : forest.loops.getLoopsInPreorder()) {
    if (loop->getNumBlocks() != 1 || !loop->getLoopPreheader() ||
        variance.is_varying(loop->getHeader()->getTerminator()))
      continue;
    const std::optional<Count> count = find_count(*loop);
    const unsigned copies = copies_for(*loop);
    if (!count || copies == 1) continue;
    Widener(*loop, *count, copies).run();
    changed = true;
  }
  return changed;
}

}  // namespace cruller::middle
