// Unrolls loops whose trip count is known: small ones, those that ask for it, and those that index a
// private array, which can then live in registers.
//
// The count comes from running the exit test on constants, not from ScalarEvolution, so the cost
// is bounded by the size of the result whatever else the loop computes.

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "backend/middle/loops.h"
#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

// Sizes of the unrolled loop, in instructions.
constexpr unsigned kSmallSize = 400;
constexpr unsigned kArraySize = 6'000;
constexpr unsigned kRequestedSize = 60'000;
constexpr unsigned kMaxFunctionSize = 200'000;

constexpr unsigned kMaxTestSize = 32;
constexpr uint64_t kMaxArrayBytes = 1024;  // Twice what a lane's registers hold at the narrowest width.

// The instructions that decide whether a loop leaves by one branch.
class ExitTest {
 public:
  ExitTest(const Loop& loop, BranchInst& branch) : loop_(loop), branch_(branch) {
    is_known_ = collect(branch.getCondition());
    for (size_t i = 0; is_known_ && i < counters_.size(); ++i) {
      is_known_ = collect(start_of(counters_[i])) && collect(next_of(counters_[i]));
    }
    is_known_ = is_known_ && (!unknown_ || unknown_cancels());
  }

  // How many times the loop comes round again before it leaves, if that is at most `limit`.
  std::optional<unsigned> repeats(unsigned limit) const {
    if (!is_known_) return std::nullopt;
    SmallDenseMap<const Value*, Constant*, 32> values;
    const auto value_of = [&](Value* value) {
      return isa<Constant>(value) ? cast<Constant>(value) : values.lookup(value);
    };
    const auto evaluate = [&] {
      for (Instruction* step : steps_) {
        SmallVector<Constant*, 3> operands;
        for (Value* operand : step->operand_values()) operands.push_back(value_of(operand));
        values[step] =
            is_contained(operands, nullptr) ? nullptr : ConstantFoldInstOperands(step, operands, step->getDataLayout());
      }
    };
    if (unknown_) values[unknown_] = Constant::getNullValue(unknown_->getType());
    evaluate();
    for (unsigned count = 0; count <= limit; ++count) {
      SmallVector<Constant*, 4> state;
      for (PHINode* counter : counters_) state.push_back(value_of(count ? next_of(counter) : start_of(counter)));
      for (const auto [counter, value] : zip(counters_, state)) values[counter] = value;
      evaluate();
      const auto* condition = dyn_cast_or_null<ConstantInt>(value_of(branch_.getCondition()));
      if (!condition) return std::nullopt;
      if (!loop_.contains(branch_.getSuccessor(condition->isZero()))) return count;
    }
    return std::nullopt;
  }

 private:
  Value* start_of(const PHINode* counter) const { return counter->getIncomingValueForBlock(loop_.getLoopPreheader()); }
  Value* next_of(const PHINode* counter) const { return counter->getIncomingValueForBlock(loop_.getLoopLatch()); }

  static bool is_exact_step(const Value* value) {
    const auto* step = dyn_cast<BinaryOperator>(value);
    return step && (step->getOpcode() == Instruction::Add || step->getOpcode() == Instruction::Sub) &&
           step->hasNoSignedWrap() && isa<ConstantInt>(step->getOperand(1));
  }

  bool collect(Value* value) {
    if (isa<Constant>(value) || !seen_.insert(value).second) return true;
    if (seen_.size() > kMaxTestSize) return false;
    if (loop_.isLoopInvariant(value) && !is_exact_step(value)) return !std::exchange(unknown_, value);
    auto* step = cast<Instruction>(value);
    if (auto* phi = dyn_cast<PHINode>(step)) {
      counters_.push_back(phi);
      return phi->getParent() == loop_.getHeader();
    }
    if (step->mayReadOrWriteMemory() ||
        !all_of(step->operand_values(), [&](Value* operand) { return collect(operand); }))
      return false;
    steps_.push_back(step);
    return true;
  }

  // In `for (i = y - 1; i <= y + 1; i++)`, any y gives the count that zero does.
  bool unknown_cancels() const {
    const auto* test = dyn_cast<ICmpInst>(branch_.getCondition());
    if (!test || test->isUnsigned() || counters_.size() != 1) return false;
    const auto is_constant = [](const Value* value) { return isa<Constant>(value); };
    return none_of(test->operand_values(), is_constant) && none_of(counters_.front()->operand_values(), is_constant) &&
           all_of(steps_, [&](const Instruction* step) {
             return step == test || (is_exact_step(step) && !is_constant(step->getOperand(0)));
           });
  }

  const Loop& loop_;
  BranchInst& branch_;
  SmallPtrSet<const Value*, kMaxTestSize> seen_;
  SmallVector<PHINode*, 4> counters_;
  SmallVector<Instruction*, 8> steps_;  // Operands first.
  Value* unknown_ = nullptr;            // The one value from outside the loop that is not a constant.
  bool is_known_;
};

unsigned size_of(const Loop& loop) {
  unsigned size = 1;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      if (isa<PHINode, CastInst, BranchInst, ExtractElementInst, InsertElementInst, ShuffleVectorInst>(instruction))
        continue;
      const auto* vector = dyn_cast<FixedVectorType>(instruction.getType());
      size += vector && !isa<LoadInst>(instruction) ? vector->getNumElements() : 1;
    }
  }
  return size;
}

// Whether unrolling makes `value` a constant, or leaves that to the unrolling of an outer loop.
bool follows_counters(const Loop& loop, const Value* value, unsigned depth = 0) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction) return isa<Constant>(value);
  if (isa<PHINode>(instruction))
    return any_of(instruction->operand_values(), IsaPred<Constant>) || instruction->getParent() == loop.getHeader();
  return depth < 8 && isa<BinaryOperator, CastInst>(instruction) &&
         all_of(
             instruction->operand_values(),
             [&](const Value* operand) { return follows_counters(loop, operand, depth + 1); });
}

bool indexes_private_array(const Loop& loop) {
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      const auto* element = dyn_cast<GetElementPtrInst>(&instruction);
      if (!element || loop.hasLoopInvariantOperands(element)) continue;
      const auto* array = dyn_cast<AllocaInst>(getUnderlyingObjectAggressive(element));
      if (array && array->getAllocationSize(array->getDataLayout()).value_or(TypeSize::getZero()) <= kMaxArrayBytes &&
          all_of(element->indices(), [&](const Value* index) { return follows_counters(loop, index); })) {
        return true;
      }
    }
  }
  return false;
}

struct Plan {
  Loop* loop;
  BranchInst* exit;
  unsigned repeats;
  std::vector<BasicBlock*> blocks;  // Definitions before uses.
};

std::optional<Plan> plan_unrolling(Loop& loop, const LoopForest& forest, unsigned& budget) {
  if (!loop.isLoopSimplifyForm() || getBooleanLoopAttribute(&loop, "llvm.loop.unroll.disable")) return std::nullopt;
  const bool is_requested = hasUnrollTransformation(&loop) == TM_ForcedByUser;
  const unsigned size = size_of(loop);
  const unsigned allowed = is_requested ? kRequestedSize : indexes_private_array(loop) ? kArraySize : kSmallSize;
  unsigned limit = std::max(std::min(allowed, budget) / size, 1U);
  if (const auto count = getOptionalIntLoopAttribute(&loop, "llvm.loop.unroll.count"); count && allowed != kArraySize) {
    limit = std::min<unsigned>(limit, *count);
  }

  SmallVector<BasicBlock*, 4> exiting;
  loop.getExitingBlocks(exiting);
  for (BasicBlock* block : exiting) {
    auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    if (!branch || forest.loops.getLoopFor(block) != &loop || !forest.dominators.dominates(block, loop.getLoopLatch()))
      continue;
    if (const std::optional<unsigned> repeats = ExitTest(loop, *branch).repeats(limit)) {
      budget -= std::min(budget, *repeats * size);
      return Plan{&loop, branch, *repeats};
    }
  }
  return std::nullopt;
}

// Lays copies of the body end to end, and leaves the original unreachable.
class Unroller {
 public:
  explicit Unroller(const Plan& plan)
      : plan_(plan),
        header_(plan.loop->getHeader()),
        latch_(plan.loop->getLoopLatch()),
        entry_(plan.loop->getLoopPreheader()) {
    for (BasicBlock* block : plan.blocks) {
      for (BasicBlock* exit : successors(block)) {
        if (plan.loop->contains(exit)) continue;
        for (PHINode& phi : exit->phis()) results_.push_back({&phi, block, phi.getIncomingValueForBlock(block)});
      }
    }
  }

  void run() {
    BasicBlock* next = new_block();
    entry_->getTerminator()->replaceSuccessorWith(header_, next);
    for (unsigned iteration = 0; iteration <= plan_.repeats; ++iteration) {
      start_iteration(iteration ? latch_ : entry_, next);
      next = new_block();
      for (BasicBlock* block : plan_.blocks) copy_block(*block, next);
      complete_phis();
      const bool first_stays = plan_.loop->contains(plan_.exit->getSuccessor(0));
      cast<BranchInst>(copy_of(plan_.exit))
          ->setCondition(ConstantInt::getBool(header_->getContext(), first_stays != (iteration == plan_.repeats)));
    }
    Builder(next).CreateUnreachable();
    for (PHINode& phi : header_->phis()) phi.removeIncomingValue(entry_, /*DeletePHIIfEmpty=*/false);
  }

 private:
  struct Result {
    PHINode* phi;
    BasicBlock* from;
    Value* value;
  };

  BasicBlock* new_block() const { return BasicBlock::Create(header_->getContext(), "", header_->getParent(), header_); }
  Value* copy_of(Value* value) const { return copies_.lookup_or(value, value); }
  BasicBlock* copy_of_block(BasicBlock* block) const { return cast<BasicBlock>(copy_of(block)); }

  void start_iteration(BasicBlock* from, BasicBlock* first_block) {
    Parts state;
    for (PHINode& phi : header_->phis()) state.push_back(copy_of(phi.getIncomingValueForBlock(from)));
    for (auto [phi, value] : zip(header_->phis(), state)) copies_[&phi] = value;
    for (BasicBlock* block : plan_.blocks) copies_[block] = block == header_ ? first_block : new_block();
  }

  void copy_block(BasicBlock& block, BasicBlock* next_header) {
    BasicBlock* target = copy_of_block(&block);
    for (Instruction& original : block) {
      if (isa<PHINode>(original) && &block == header_) continue;
      Instruction* copy = original.clone();
      copy->insertInto(target, target->end());
      copies_[&original] = copy;
      if (isa<PHINode>(copy)) continue;
      for (Use& operand : copy->operands()) operand.set(operand == header_ ? next_header : copy_of(operand));
      if (&original == latch_->getTerminator()) copy->setMetadata(LLVMContext::MD_loop, nullptr);
      if (Constant* folded = ConstantFoldInstruction(copy, block.getDataLayout())) {
        copies_[&original] = folded;
        copy->eraseFromParent();
      }
    }
  }

  void complete_phis() {
    for (BasicBlock* block : drop_begin(plan_.blocks)) {
      for (PHINode& phi : copy_of_block(block)->phis()) {
        for (unsigned i = 0; i < phi.getNumIncomingValues(); ++i) {
          phi.setIncomingValue(i, copy_of(phi.getIncomingValue(i)));
          phi.setIncomingBlock(i, copy_of_block(phi.getIncomingBlock(i)));
        }
      }
    }
    for (const Result& result : results_) result.phi->addIncoming(copy_of(result.value), copy_of_block(result.from));
  }

  const Plan& plan_;
  BasicBlock* const header_;
  BasicBlock* const latch_;
  BasicBlock* const entry_;
  std::vector<Result> results_;
  DenseMap<Value*, Value*> copies_;
};

}  // namespace

bool unroll_loops(Function& function) {
  LoopForest forest(function);
  if (forest.loops.empty()) return false;
  unsigned budget = kMaxFunctionSize - std::min(kMaxFunctionSize, function.getInstructionCount());
  std::vector<Plan> plans;
  SmallPtrSet<const Loop*, 8> waiting;  // For an inner loop, until the next round.
  const auto outermost_first = forest.loops.getLoopsInPreorder();
  for (Loop* loop : reverse(outermost_first)) {
    if (!waiting.contains(loop)) {
      std::optional<Plan> plan = plan_unrolling(*loop, forest, budget);
      if (!plan) continue;
      LoopBlocksRPO blocks(loop);
      blocks.perform(&forest.loops);
      plan->blocks.assign(blocks.begin(), blocks.end());
      plans.push_back(std::move(*plan));
    }
    waiting.insert(loop->getParentLoop());
  }
  for (const Plan& plan : plans) formLCSSARecursively(*plan.loop, forest.dominators, &forest.loops, nullptr);
  for (const Plan& plan : plans) Unroller(plan).run();
  return !plans.empty();
}

}  // namespace cruller::middle
