// In a tree of one associative integer operation, combines the leaves that are uniform or
// loop-invariant with each other, where lanes do not pay for it.
//
//   ((x + u) + y) + 5   =>   (x + y) + (u + 5)
//
// The other leaves keep their order and their place, so no value lives longer. Cost: one sweep.

#include "backend/middle/loops.h"
#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

class Reassociator {
 public:
  Reassociator(const LoopForest& forest, Variance& variance) : forest_(forest), variance_(variance) {}

  void visit(BinaryOperator& node) {
    if (is_cheap(&node, node)) return;
    ++position_;
    std::optional<Leaf> kept = cheap_leaf(node.getOperandUse(0));
    std::optional<Leaf> other = cheap_leaf(node.getOperandUse(1));
    if (kept && other && kept->position == other->position) {
      invariants_.insert(&node);
      return;
    }
    if (!kept || (other && other->position > kept->position)) std::swap(kept, other);
    if (other) combine(*kept->use, *other->use, node);
    if (kept) leaves_[&node] = *kept;
  }

 private:
  // Each tree has at most one, which climbs to meet the next.
  struct Leaf {
    Use* use;
    unsigned position;  // Of its user.
  };

  bool is_cheap(const Value* value, const Instruction& user) const {
    const Loop* loop = forest_.loops.getLoopFor(user.getParent());
    return !variance_.is_varying(value) || (loop && loop->isLoopInvariant(value));
  }

  std::optional<Leaf> cheap_leaf(Use& operand) const {
    const auto* node = cast<Instruction>(operand.getUser());
    if (is_cheap(operand, *node) || invariants_.contains(operand)) return Leaf{&operand, position_};
    const auto* child = dyn_cast<BinaryOperator>(operand.get());
    if (!child || child->getOpcode() != node->getOpcode() || child->getParent() != node->getParent() ||
        !child->hasOneUse()) {
      return std::nullopt;
    }
    const auto found = leaves_.find(child);
    return found == leaves_.end() ? std::nullopt : std::optional(found->second);
  }

  void combine(Use& later, Use& earlier, BinaryOperator& root) {
    auto* holder = cast<BinaryOperator>(earlier.getUser());
    // Partial sums change, and may now wrap.
    for (const Use* leaf : {&later, &earlier}) {
      for (auto* node = cast<Instruction>(leaf->getUser()); node != &root; node = node->user_back())
        node->dropPoisonGeneratingFlags();
    }
    root.dropPoisonGeneratingFlags();
    Value* both = Builder(cast<Instruction>(later.getUser())).CreateBinOp(root.getOpcode(), earlier, later);
    variance_.set_varying(both, variance_.is_varying(earlier) || variance_.is_varying(later));
    later.set(both);
    holder->replaceAllUsesWith(holder->getOperand(1 - earlier.getOperandNo()));
    holder->setOperand(0, PoisonValue::get(holder->getType()));
    holder->setOperand(1, PoisonValue::get(holder->getType()));
  }

  const LoopForest& forest_;
  Variance& variance_;
  DenseMap<const Value*, Leaf> leaves_;
  DenseSet<const Value*> invariants_;  // Still inside their loops.
  unsigned position_ = 0;
};

// (x * u) << c becomes x * (u << c).
void scale_uniform_factor(BinaryOperator& shift, const Variance& variance) {
  auto* product = dyn_cast<BinaryOperator>(shift.getOperand(0));
  if (!product || product->getOpcode() != Instruction::Mul || !product->hasOneUse() || !variance.is_varying(product) ||
      bit_size(product) != 32 || !isa<Constant>(shift.getOperand(1))) {
    return;
  }
  for (Use& factor : product->operands()) {
    if (variance.is_varying(factor)) continue;
    factor.set(Builder(product).CreateShl(factor, shift.getOperand(1)));
    product->dropPoisonGeneratingFlags();
    return replace(shift, product);
  }
}

}  // namespace

void reassociate(Function& function, const LoopForest& forest) {
  Variance variance(function, forest);
  Reassociator reassociator(forest, variance);
  for (Instruction* instruction : instructions_in_order(function)) {
    auto* node = dyn_cast<BinaryOperator>(instruction);
    if (!node || !node->getType()->isIntegerTy() || bit_size(node) == 1) continue;
    if (node->isAssociative()) reassociator.visit(*node);
    if (node->getOpcode() == Instruction::Shl) scale_uniform_factor(*node, variance);
  }
}

}  // namespace cruller::middle
