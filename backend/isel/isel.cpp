// Walks the blocks, builds the edges and phis, and hands each instruction to the part that knows it.
#include "backend/isel/isel.h"

#include <llvm/IR/IntrinsicInst.h>

#include "backend/isel/block_order.h"
#include "backend/isel/selector.h"
#include "backend/middle/sub_group_size.h"
#include "backend/mir/control_flow.h"
#include "hw/thread_header.h"

namespace cruller::isel {
namespace {

using llvm::BasicBlock;
using middle::Intrinsic;
using mir::BlockIndex;
using Effect = mir::Message::Effect;

constexpr std::pair<Intrinsic, Opcode> kFloatIntrinsics[] = {
    {Intrinsic::Reciprocal, Opcode::Reciprocal},
    {Intrinsic::Sqrt, Opcode::Sqrt},
    {Intrinsic::ReciprocalSqrt, Opcode::ReciprocalSqrt},
    {Intrinsic::Exp2, Opcode::Exp2},
    {Intrinsic::Log2, Opcode::Log2},
    {Intrinsic::Sin, Opcode::Sin},
    {Intrinsic::Cos, Opcode::Cos},
    {Intrinsic::Pow, Opcode::Pow},
    {Intrinsic::Divide, Opcode::Divide},
    {Intrinsic::Fraction, Opcode::Fraction},
};

Operand multiply_high(Selector& selector, const llvm::CallInst& call, bool is_signed) {
  mir::Builder& builder = selector.builder();
  const Operand product = builder.emit(
      Opcode::Mul, mir::integer_type(8, is_signed),
      {selector.extended(call.getArgOperand(0), is_signed), selector.extended(call.getArgOperand(1), is_signed)});
  return builder.mov(Type::UD, product.as(Type::UD, 4));
}

Operand combine_lanes(Selector& selector, const llvm::CallInst& call, Opcode opcode) {
  using enum middle::Combination;
  const auto combination = static_cast<middle::Combination>(constant_argument(call, 1));
  const Type type = combination >= UnsignedMin ? Type::UD : type_of(&call);
  const Opcode operation = combination == Add                                 ? Opcode::Add
                           : combination == Min || combination == UnsignedMin ? Opcode::Min
                                                                              : Opcode::Max;
  std::vector<Operand> operands = {selector.raw(call.getArgOperand(0)),
                                   Operand::number(static_cast<uint32_t>(operation))};
  if (opcode == Opcode::Scan) return selector.builder().emit(opcode, type, std::move(operands));
  operands.push_back(selector.raw(call.getArgOperand(2)));
  const Operand lanes = selector.builder().emit(opcode, type, std::move(operands));
  return selector.builder().emit(Opcode::Shuffle, type, {lanes, Operand::number(0)});
}

Operand select_pure_intrinsic(Selector& selector, const llvm::CallInst& call, Intrinsic intrinsic) {
  mir::Builder& builder = selector.builder();
  const auto operands = [&] {
    std::vector<Operand> list;
    for (const llvm::Value* argument : call.args()) list.push_back(selector.operand(argument));
    return list;
  };
  for (const auto& [candidate, opcode] : kFloatIntrinsics) {
    if (candidate == intrinsic) return builder.emit(opcode, Type::F, operands());
  }
  switch (intrinsic) {
    case Intrinsic::Constant: return selector.constant(constant_argument(call, 0), type_of(&call));
    case Intrinsic::GroupId: return selector.thread_header(hw::kGroupIdHeaderDwords[constant_argument(call, 0)]);
    case Intrinsic::LocalId: return builder.mov(Type::UD, selector.local_id(constant_argument(call, 0)));
    case Intrinsic::Lane: return builder.mov(Type::UD, selector.lane());
    case Intrinsic::SimdWidth: return builder.emit(Opcode::SimdWidth, Type::UD, {});
    case Intrinsic::Shuffle: return builder.emit(Opcode::Shuffle, type_of(&call), operands());
    case Intrinsic::Scan: return combine_lanes(selector, call, Opcode::Scan);
    case Intrinsic::Reduce: return combine_lanes(selector, call, Opcode::Reduce);
    case Intrinsic::Ballot: return builder.ballot(selector.operand(call.getArgOperand(0)));
    case Intrinsic::Pack: return builder.emit(Opcode::Pack, Type::UQ, operands());
    case Intrinsic::SignedMulHigh: return multiply_high(selector, call, true);
    case Intrinsic::UnsignedMulHigh: return multiply_high(selector, call, false);
    default: unsupported(call);
  }
}

void select_call(Selector& selector, const llvm::CallInst& call) {
  if (const auto* llvm_intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call)) {
    return selector.define(call, select_llvm_intrinsic(selector, *llvm_intrinsic));
  }
  const std::optional<Intrinsic> intrinsic = middle::called_intrinsic(call);
  if (!intrinsic) unsupported(call);
  switch (*intrinsic) {
    case Intrinsic::Load: return select_load(selector, call, Effect::Read);
    case Intrinsic::LoadReadOnly: return select_load(selector, call, Effect::None);
    case Intrinsic::LoadVolatile: return select_load(selector, call, Effect::Ordered);
    case Intrinsic::Store: return select_store(selector, call);
    case Intrinsic::Atomic: return select_atomic(selector, call);
    case Intrinsic::ImageSample: return select_image_sample(selector, call);
    case Intrinsic::ImageLoad: return select_image_load(selector, call, Effect::Read);
    case Intrinsic::ImageLoadReadOnly: return select_image_load(selector, call, Effect::None);
    case Intrinsic::ImageStore: return select_image_store(selector, call);
    case Intrinsic::BlockLoad:
    case Intrinsic::BlockStore: return select_buffer_block(selector, call);
    case Intrinsic::ImageBlockLoad:
    case Intrinsic::ImageBlockStore: return select_image_block(selector, call);
    case Intrinsic::Fence: return select_fence(selector, call);
    case Intrinsic::Barrier: selector.builder().emit(Opcode::Barrier, Type::UD, {}, hw::kRegisterBytes); return;
    default: return selector.define(call, select_pure_intrinsic(selector, call, *intrinsic));
  }
}

// Null for an index past the end, which gives poison.
Operand* element_at(std::vector<Operand>& elements, const llvm::Value* index) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(index);
  if (constant == nullptr) unsupported(*index);
  return constant->getValue().ult(elements.size()) ? &elements[constant->getZExtValue()] : nullptr;
}

void select(Selector& selector, const llvm::Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) return select_call(selector, *call);
  if (const auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&instruction)) {
    return selector.define(*binary,
                           is_flag(binary) ? select_flag_logic(selector, *binary) : select_binary(selector, *binary));
  }
  if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction)) {
    return selector.define(*cast, select_cast(selector, *cast));
  }
  if (const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(&instruction)) {
    return selector.define(*comparison, select_comparison(selector, *comparison));
  }
  if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
    return selector.define(*choice, select_choice(selector, *choice));
  }
  switch (instruction.getOpcode()) {
    case llvm::Instruction::FNeg: {
      const Operand source = selector.operand(instruction.getOperand(0));
      return selector.define(instruction, selector.builder().mov(source.type, -source));
    }
    case llvm::Instruction::Freeze: return selector.define(instruction, selector.elements(instruction.getOperand(0)));
    case llvm::Instruction::ExtractElement: {
      std::vector<Operand> elements = selector.elements(instruction.getOperand(0));
      const Operand* element = element_at(elements, instruction.getOperand(1));
      return selector.define(instruction, element != nullptr ? *element : elements.front());
    }
    case llvm::Instruction::InsertElement: {
      std::vector<Operand> elements = selector.elements(instruction.getOperand(0));
      if (Operand* element = element_at(elements, instruction.getOperand(2))) {
        *element = selector.operand(instruction.getOperand(1));
      }
      return selector.define(instruction, elements);
    }
    default: unsupported(instruction);
  }
}

class Translator {
 public:
  Translator(llvm::Function& source, abi::Kernel& kernel, const hw::Platform& platform)
      : selector_(source, kernel, platform, function_) {
    const middle::SimdRange range = middle::simd_range(source);
    function_.narrowest_simd = range.narrowest;
    function_.widest_simd = range.widest;
    function_.flushes_denormals = source.getDenormalMode(llvm::APFloat::IEEEsingle()).outputsAreZero();
    lay_out(order_blocks(source));
  }

  mir::Function run() {
    for (BlockIndex index = 0; index < origins_.size(); ++index) translate_block(index);
    function_.blocks.back().instructions.push_back({.opcode = Opcode::End});
    for (const PendingPhi& phi : phis_) fill_phi(phi);
    selector_.finish();
    mir::find_loops(function_);
    return std::move(function_);
  }

 private:
  struct PendingPhi {
    const llvm::PHINode* source;
    BlockIndex block;
    size_t index;
  };

  // A latch whose exit does not follow it leaves through an added block, which has the latch as its origin.
  void lay_out(const std::vector<const BasicBlock*>& order) {
    for (size_t i = 0; i < order.size(); ++i) {
      const BasicBlock* block = order[i];
      indices_[block] = origins_.size();
      origins_.push_back(block);
      if (block->getTerminator()->getNumSuccessors() != 2 || block->getUniqueSuccessor() != nullptr) continue;
      const BasicBlock* next = i + 1 < order.size() ? order[i + 1] : nullptr;
      const bool is_latch = llvm::any_of(llvm::successors(block), [&](auto* to) { return indices_.contains(to); });
      if (is_latch && !llvm::is_contained(llvm::successors(block), next)) origins_.push_back(block);
    }
    function_.blocks.resize(origins_.size() + 1);
  }

  bool is_added(BlockIndex index) const { return index < origins_.size() && indices_.at(origins_[index]) != index; }

  void translate_block(BlockIndex index) {
    if (is_added(index)) return;
    selector_.start_block(function_.blocks[index]);
    const BasicBlock& block = *origins_[index];
    start_phis(block, index);
    for (auto it = block.getFirstNonPHIIt(); !it->isTerminator(); ++it) select(selector_, *it);
    translate_terminator(*block.getTerminator(), index);
  }

  // Flags go through phis as integers: there are too few flag registers to hold them across blocks.
  void start_phis(const BasicBlock& block, BlockIndex index) {
    std::vector<std::pair<const llvm::PHINode*, Operand>> flags;
    for (const llvm::PHINode& phi : block.phis()) {
      if (phi.getNumIncomingValues() == 1) {
        selector_.define(phi, selector_.operand(phi.getIncomingValue(0)));
        continue;
      }
      phis_.push_back({&phi, index, function_.blocks[index].instructions.size()});
      const unsigned bytes = mir::storage_bytes(type_of(&phi));
      const Operand result = selector_.builder().emit(Opcode::Phi, mir::integer_type(bytes, true), {}, bytes);
      if (is_flag(&phi)) {
        flags.emplace_back(&phi, result);
      } else {
        selector_.define(phi, result);
      }
    }
    for (const auto& [phi, integer] : flags) selector_.define(*phi, selector_.builder().integer_to_flag(integer));
  }

  void fill_phi(const PendingPhi& phi) {
    llvm::SmallDenseMap<const BasicBlock*, const llvm::Value*> incoming;
    for (const llvm::Use& use : phi.source->incoming_values()) incoming[phi.source->getIncomingBlock(use)] = use;
    std::vector<Operand> operands;
    for (const BlockIndex predecessor : function_.blocks[phi.block].predecessors) {
      const llvm::Value* value = incoming[origins_[predecessor]];
      if (llvm::isa<llvm::UndefValue>(value)) {
        operands.emplace_back();
      } else if (is_flag(value)) {
        mir::append_to_block(function_, function_.blocks[predecessor], [&](mir::Builder& builder) {
          operands.push_back(builder.flag_to_integer(selector_.operand(value)));
        });
      } else {
        operands.push_back(selector_.raw(value));
      }
    }
    function_.blocks[phi.block].instructions[phi.index].operands = std::move(operands);
  }

  void translate_terminator(const llvm::Instruction& terminator, BlockIndex index) {
    if (llvm::isa<llvm::ReturnInst, llvm::UnreachableInst>(terminator)) return jump(index, origins_.size());
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&terminator);
    if (branch == nullptr) unsupported(terminator);
    if (const BasicBlock* only = branch->getParent()->getUniqueSuccessor()) return jump(index, indices_.at(only));

    selector_.builder().add({.opcode = Opcode::Branch, .operands = {selector_.operand(branch->getCondition())}});
    std::array<BlockIndex, 2> targets = {indices_.at(branch->getSuccessor(0)), indices_.at(branch->getSuccessor(1))};
    if (is_added(index + 1)) {
      // The latch keeps the edge to the innermost header.
      const auto rank = [&](BlockIndex target) { return target <= index ? int64_t{target} : -1; };
      BlockIndex& exit = rank(targets[0]) < rank(targets[1]) ? targets[0] : targets[1];
      jump(index + 1, std::exchange(exit, index + 1));
    }
    for (const BlockIndex target : targets) function_.add_edge(index, target);
  }

  void jump(BlockIndex from, BlockIndex to) {
    function_.blocks[from].instructions.push_back({.opcode = Opcode::Jump});
    function_.add_edge(from, to);
  }

  mir::Function function_;
  Selector selector_;
  std::vector<const BasicBlock*> origins_;  // For every block but the last, which ends the thread.
  llvm::DenseMap<const BasicBlock*, BlockIndex> indices_;
  std::vector<PendingPhi> phis_;
};

}  // namespace

mir::Function select_instructions(llvm::Function& function, abi::Kernel& kernel, const hw::Platform& platform) {
  // Without goto a block may be wrapped in an `if`, whose reach is short.
  constexpr unsigned kGuardedBlockInstructions = 300;
  if (!platform.has_goto) split_long_blocks(function, kGuardedBlockInstructions);
  return Translator(function, kernel, platform).run();
}

}  // namespace cruller::isel
