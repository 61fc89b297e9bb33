// Lowers loads, stores, atomics and fences to the messages that the data port has.
//
//   load <3 x double>, align 8   =>   Load <4 x i32> at +0, Load <2 x i32> at +16
//
// An access through a generic pointer of unknown origin branches on the pointer's high half.

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "backend/middle/address_spaces.h"
#include "backend/middle/kernel_interface.h"
#include "backend/middle/memory.h"
#include "backend/middle/messages.h"

namespace cruller::middle {
namespace {

using namespace llvm;

std::optional<AtomicOp> hardware_atomic(AtomicRMWInst::BinOp operation) {
  switch (operation) {
    case AtomicRMWInst::Add: return AtomicOp::Add;
    case AtomicRMWInst::Sub: return AtomicOp::Sub;
    case AtomicRMWInst::And: return AtomicOp::And;
    case AtomicRMWInst::Or: return AtomicOp::Or;
    case AtomicRMWInst::Xor: return AtomicOp::Xor;
    case AtomicRMWInst::Xchg: return AtomicOp::Exchange;
    case AtomicRMWInst::Min: return AtomicOp::SignedMin;
    case AtomicRMWInst::Max: return AtomicOp::SignedMax;
    case AtomicRMWInst::UMin: return AtomicOp::UnsignedMin;
    case AtomicRMWInst::UMax: return AtomicOp::UnsignedMax;
    default: return std::nullopt;
  }
}

AtomicOrdering ordering_of(const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) return load->getOrdering();
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) return store->getOrdering();
  if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction)) return update->getOrdering();
  return cast<AtomicCmpXchgInst>(instruction).getMergedOrdering();
}

// atomic_load and atomic_store arrive as an `or` of zero and as an exchange whose result is dropped.
bool only_reads(const Instruction& atomic) {
  const auto* update = dyn_cast<AtomicRMWInst>(&atomic);
  return update && update->getOperation() == AtomicRMWInst::Or &&
         update->getValOperand() == Constant::getNullValue(atomic.getType());
}

bool only_writes(const Instruction& atomic) {
  const auto* update = dyn_cast<AtomicRMWInst>(&atomic);
  return update && update->getOperation() == AtomicRMWInst::Xchg && update->use_empty();
}

bool may_need_lock(const Access& access) {
  if (only_reads(*access.instruction) || only_writes(*access.instruction)) return false;
  return (access.is_generic || access.surface == kLocalSurface) &&
         isa<AtomicRMWInst, AtomicCmpXchgInst>(access.instruction) && bit_size(access.instruction->getOperand(1)) == 64;
}

class AccessLowering {
 public:
  AccessLowering(Function& function, abi::Kernel& kernel, bool needs_lock)
      : builder_(function.getContext()),
        function_(function),
        kernel_(kernel),
        has_local_memory_(has_local_memory(kernel)),
        needs_lock_(needs_lock) {}

  void lower(const Access& access) {
    Instruction& instruction = *access.instruction;
    builder_.SetInsertPoint(&instruction);
    if (auto* block = dyn_cast<CallInst>(&instruction)) return lower_block(*block, access);
    const AtomicOrdering ordering = ordering_of(instruction);
    if (isReleaseOrStronger(ordering)) fence(kLocalFence | kGlobalFence);
    SmallVector<uint32_t, 3> surfaces;
    if (access.is_generic && has_local_memory_) surfaces.push_back(kLocalSurface);
    if (access.is_generic && kernel_.private_bytes) surfaces.push_back(kPrivateSurface);
    surfaces.push_back(access.surface);
    Parts results = dispatch(access, surfaces);
    if (isAcquireOrStronger(ordering)) fence(kLocalFence | kGlobalFence);

    if (isa<AtomicCmpXchgInst>(instruction))
      results.push_back(builder_.CreateICmpEQ(results.front(), instruction.getOperand(1)));
    forward_elements(builder_, instruction, results);
    instruction.eraseFromParent();
  }

  void lower(FenceInst& instruction) {
    builder_.SetInsertPoint(&instruction);
    fence(kLocalFence | kGlobalFence);
    instruction.eraseFromParent();
  }

  void initialize_lock() {
    if (!lock_) return;
    builder_.SetInsertPoint(&function_.getEntryBlock().front());
    store_bytes(builder_, *lock_, {builder_.getInt32(0)}, 4);
    fence(kLocalFence);
    call(builder_, Intrinsic::Barrier, builder_.getVoidTy());
  }

 private:
  void fence(uint32_t flags) { call(builder_, Intrinsic::Fence, builder_.getVoidTy(), {builder_.getInt32(flags)}); }

  Value* address_in(uint32_t surface, const Access& access) {
    return builder_.CreateTrunc(access.address, builder_.getIntNTy(surface == kStatelessSurface ? 64 : 32));
  }

  void lower_block(CallInst& block, const Access& access) {
    Parts operands(block.args());
    operands[kSurfaceOperand] = builder_.getInt32(access.surface);
    operands[kAddressOperand] = address_in(access.surface, access);
    replace(block, call(builder_, *called_intrinsic(block), block.getType(), operands));
  }

  // Tests for each surface but the last. Returns the elements of the result.
  Parts dispatch(const Access& access, ArrayRef<uint32_t> surfaces) {
    if (surfaces.size() == 1) return emit(access, surfaces.front());
    const uint64_t base = surfaces.front() == kLocalSurface ? kLocalBase : kPrivateBase;
    Value* tag = extract_bits(builder_, {access.address}, 32, 32);
    Instruction* rest = &*builder_.GetInsertPoint();
    Instruction* if_so = nullptr;
    Instruction* if_not = nullptr;
    SplitBlockAndInsertIfThenElse(builder_.CreateICmpEQ(tag, builder_.getInt32(base >> 32)), rest, &if_so, &if_not);
    builder_.SetInsertPoint(if_so);
    Parts results = emit(access, surfaces.front());
    builder_.SetInsertPoint(if_not);
    const Parts others = dispatch(access, surfaces.drop_front());
    builder_.SetInsertPoint(rest);
    for (auto [result, other] : zip(results, others)) {
      result = merge(result, if_so->getParent(), other, if_not->getParent());
    }
    return results;
  }

  PHINode* merge(Value* a, BasicBlock* from_a, Value* b, BasicBlock* from_b) {
    PHINode* phi = builder_.CreatePHI(a->getType(), 2);
    phi->addIncoming(a, from_a);
    phi->addIncoming(b, from_b);
    return phi;
  }

  Parts emit(const Access& access, uint32_t surface) {
    Instruction& instruction = *access.instruction;
    Location location{surface, address_in(surface, access)};
    if (auto* load = dyn_cast<LoadInst>(&instruction)) {
      location.alignment = load->getAlign();
      const Intrinsic kind = !load->isSimple()     ? Intrinsic::LoadVolatile
                             : access.is_read_only ? Intrinsic::LoadReadOnly
                                                   : Intrinsic::Load;
      return load_elements(kind, location, load->getType());
    }
    if (auto* store = dyn_cast<StoreInst>(&instruction); store && (!store->isAtomic() || surface == kPrivateSurface)) {
      location.alignment = store->getAlign();
      Value* value = store->getValueOperand();
      store_bytes(builder_, location, elements_of(builder_, value), store_size(value->getType()), store->isVolatile());
      return {};
    }
    Value* old = update(instruction, location);
    return isa<StoreInst>(instruction) ? Parts() : Parts{old};
  }

  unsigned store_size(Type* type) const { return function_.getDataLayout().getTypeStoreSize(type); }

  Parts load_elements(Intrinsic kind, const Location& location, Type* type) {
    const Parts words = load_bytes(builder_, kind, location, store_size(type));
    const unsigned bits = type->getScalarSizeInBits();
    Parts elements;
    for (unsigned start = 0; start < type->getPrimitiveSizeInBits(); start += bits) {
      elements.push_back(builder_.CreateBitCast(extract_bits(builder_, words, start, bits), type->getScalarType()));
    }
    return elements;
  }

  // The value that an atomic writes, or may write.
  static Value* operand_of(const Instruction& atomic) {
    return atomic.getOperand(isa<StoreInst>(atomic) ? 0 : atomic.getNumOperands() - 1);
  }

  Value* updated_value(Instruction& atomic, Value* old) {
    Value* operand = operand_of(atomic);
    if (isa<StoreInst>(atomic)) return operand;
    if (const auto* rmw = dyn_cast<AtomicRMWInst>(&atomic)) {
      return buildAtomicRMWValue(rmw->getOperation(), builder_, old, operand);
    }
    return builder_.CreateSelect(builder_.CreateICmpEQ(old, atomic.getOperand(1)), operand, old);
  }

  Value* atomic_message(const Location& location, AtomicOp operation, ArrayRef<Value*> values) {
    Type* type = builder_.getIntNTy(bit_size(values.front()));
    Parts operands{builder_.getInt32(location.surface), location.address,
                   builder_.getInt32(static_cast<uint32_t>(operation))};
    for (Value* value : values) operands.push_back(builder_.CreateBitCast(value, type));
    return builder_.CreateBitCast(call(builder_, Intrinsic::Atomic, type, operands), values.front()->getType());
  }

  // Returns the old value.
  Value* update(Instruction& atomic, const Location& location) {
    Value* operand = operand_of(atomic);
    if (bit_size(operand) != 32 && bit_size(operand) != 64) refuse(atomic);
    if (location.surface == kPrivateSurface) return update_alone(atomic, location);
    if (location.surface == kLocalSurface && bit_size(operand) == 64) {
      return needs_lock_ ? update_under_lock(atomic, location) : update_alone(atomic, location);
    }
    if (isa<StoreInst>(atomic)) return atomic_message(location, AtomicOp::Exchange, {operand});
    if (isa<AtomicCmpXchgInst>(atomic)) {
      return atomic_message(location, AtomicOp::CompareExchange, {operand, atomic.getOperand(1)});
    }
    const std::optional<AtomicOp> operation = hardware_atomic(cast<AtomicRMWInst>(atomic).getOperation());
    return operation ? atomic_message(location, *operation, {operand}) : update_by_retrying(atomic, location);
  }

  Value* update_alone(Instruction& atomic, const Location& location) {
    Type* type = operand_of(atomic)->getType();
    Value* old = load_elements(Intrinsic::LoadVolatile, location, type).front();
    if (only_reads(atomic)) return old;
    store_bytes(builder_, location, {updated_value(atomic, old)}, store_size(type), /*is_volatile=*/true);
    return old;
  }

  // Repeats `body` until it returns true.
  void repeat(function_ref<Value*()> body) {
    Instruction* rest = &*builder_.GetInsertPoint();
    BasicBlock* header = rest->getParent()->splitBasicBlock(rest);
    BasicBlock* exit = header->splitBasicBlock(rest);
    Instruction* end = header->getTerminator();
    builder_.SetInsertPoint(end);
    Value* is_done = body();
    ReplaceInstWithInst(end, BranchInst::Create(exit, header, is_done));
    builder_.SetInsertPoint(rest);
  }

  Value* update_by_retrying(Instruction& atomic, const Location& location) {
    Value* old = nullptr;
    repeat([&] {
      old = load_elements(Intrinsic::LoadVolatile, location, atomic.getType()).front();
      Value* found = atomic_message(location, AtomicOp::CompareExchange, {updated_value(atomic, old), old});
      Type* bits = builder_.getIntNTy(bit_size(old));
      found = builder_.CreateBitCast(found, bits);
      return builder_.CreateICmpEQ(found, builder_.CreateBitCast(old, bits));
    });
    return old;
  }

  // Local memory has no 64-bit atomics. The lock is taken and given back inside the loop, since a
  // lane that left it would wait for the others. The exit tests what unlocking returned, which no
  // optimisation can predict and so thread the critical section out of the loop.
  Value* update_under_lock(Instruction& atomic, const Location& location) {
    if (!lock_) {
      lock_ = Location{kLocalSurface, builder_.getInt32(alignTo(kernel_.local_bytes, 4))};
      kernel_.local_bytes = alignTo(kernel_.local_bytes, 4) + 4;
    }
    Value* const unlocked = builder_.getInt32(0);
    Value* const locked = builder_.getInt32(1);
    Value* old = nullptr;
    repeat([&] {
      Instruction* end = &*builder_.GetInsertPoint();
      BasicBlock* header = end->getParent();
      Value* owns =
          builder_.CreateICmpEQ(atomic_message(*lock_, AtomicOp::CompareExchange, {locked, unlocked}), unlocked);
      builder_.SetInsertPoint(SplitBlockAndInsertIfThen(owns, end, /*Unreachable=*/false));
      BasicBlock* critical = builder_.GetInsertBlock();
      Value* found = update_alone(atomic, location);
      fence(kLocalFence);
      Value* state = atomic_message(*lock_, AtomicOp::Exchange, {unlocked});
      builder_.SetInsertPoint(end);
      old = merge(found, critical, Constant::getNullValue(found->getType()), header);
      return builder_.CreateICmpEQ(merge(state, critical, unlocked, header), locked);
    });
    return old;
  }

  Builder builder_;
  Function& function_;
  abi::Kernel& kernel_;
  const bool has_local_memory_;
  const bool needs_lock_;  // Without updates to race with, a 64-bit local store is whole by being one message.
  std::optional<Location> lock_;
};

}  // namespace

void lower_accesses(Function& function, const std::vector<Access>& accesses, abi::Kernel& kernel) {
  AccessLowering lowering(function, kernel, any_of(accesses, may_need_lock));
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (auto* fence = dyn_cast<FenceInst>(&instruction)) lowering.lower(*fence);
  }
  // Last first: splitting a block costs in proportion to what follows.
  for (const Access& access : reverse(accesses)) lowering.lower(access);
  lowering.initialize_lock();
}

}  // namespace cruller::middle
