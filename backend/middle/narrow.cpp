// Computes in 32 bits the 64-bit values whose high halves nothing reads: nearly all of the
// arithmetic on size_t, once buffers are surfaces.
//
//   %i = zext i32 %id to i64             %p = shl i32 %id, 2
//   %p = shl i64 %i, 2              =>
//   %a = trunc i64 %p to i32
//
// Every high half starts out unread, so cycles of phis narrow too. Cost: two visits for each use.

#include <llvm/IR/PatternMatch.h>

#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;
using namespace PatternMatch;

bool is_wide(const Value* value) { return value->getType()->isIntegerTy(64); }

// Whether the low half of the result depends only on the low halves of the operands.
bool keeps_halves_apart(const Instruction& instruction) {
  if (!is_wide(&instruction)) return false;
  switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul:
    case Instruction::And:
    case Instruction::Or:
    case Instruction::Xor:
    case Instruction::Select:
    case Instruction::Freeze:
    case Instruction::PHI: return true;
    case Instruction::Shl: return isa<ConstantInt>(instruction.getOperand(1));
    default: return false;
  }
}

// Whether the whole result depends only on the low half of the first operand.
bool reads_low_half(Instruction& instruction) {
  if (isa<TruncInst>(instruction))
    return is_wide(instruction.getOperand(0)) && bit_size(&instruction) <= 32 && !instruction.getType()->isVectorTy();
  uint64_t constant = 0;
  return is_wide(&instruction) &&
         ((match(&instruction, m_And(m_Value(), m_ConstantInt(constant))) && isUInt<32>(constant)) ||
          (match(&instruction, m_Shl(m_Value(), m_ConstantInt(constant))) && constant >= 32));
}

// LLVM writes sext(trunc(x + c)) as ((x << 32) + (c << 32)) >> 32, and sext(trunc(x)) * 4 as (x << 32) >> 30.
Value* high_half_if_low_is_zero(Builder& builder, Value* value) {
  Value* x = nullptr;
  uint64_t constant = 0;
  if (match(value, m_Add(m_Value(x), m_ConstantInt(constant))) && Lo_32(constant) == 0 &&
      !match(x, m_Add(m_Value(), m_Value()))) {
    Value* high = high_half_if_low_is_zero(builder, x);
    return high ? builder.CreateAdd(high, builder.getInt32(Hi_32(constant))) : nullptr;
  }
  if (match(value, m_Shl(m_Value(x), m_ConstantInt(constant))) && constant >= 32 && constant < 64) {
    Value* low = builder.CreateTrunc(x, builder.getInt32Ty());
    return constant == 32 ? low : builder.CreateShl(low, constant - 32);
  }
  if (match(value, m_Mul(m_Value(x), m_ConstantInt(constant))) && Lo_32(constant) == 0) {
    return builder.CreateMul(builder.CreateTrunc(x, builder.getInt32Ty()), builder.getInt32(Hi_32(constant)));
  }
  return nullptr;
}

bool restore_sign_extensions(Function& function) {
  bool changed = false;
  for (Instruction* instruction : instructions_in_order(function)) {
    Value* x = nullptr;
    uint64_t amount = 0;
    if (!is_wide(instruction) || !match(instruction, m_AShr(m_Value(x), m_ConstantInt(amount))) || amount > 63)
      continue;
    Builder builder(instruction);
    Value* high = high_half_if_low_is_zero(builder, x);
    if (!high) continue;
    Value* result = builder.CreateSExt(amount > 32 ? builder.CreateAShr(high, amount - 32) : high, x->getType());
    replace(*instruction, amount < 32 ? builder.CreateShl(result, 32 - amount) : result);
    changed = true;
  }
  return changed;
}

class Narrower : Splitter {
 public:
  using Splitter::Splitter;

  void run(Function& function) {
    const std::vector<Instruction*> order = instructions_in_order(function);
    find_high_readers(order);
    for (Instruction* instruction : order) {
      if (is_narrowed(*instruction)) {
        builder.SetInsertPoint(instruction);
        narrow(*instruction);
      } else if (reads_low_half(*instruction) && has_low_half(instruction->getOperand(0))) {
        builder.SetInsertPoint(instruction);
        substitute(*instruction, from_low_half(*instruction));
      }
    }
    finish();
  }

 private:
  bool is_narrowed(const Instruction& instruction) const {
    return keeps_halves_apart(instruction) && !needs_high_.contains(&instruction);
  }
  bool has_low_half(const Value* value) const { return is_defined(value) || is_extension(value); }
  static bool is_extension(const Value* value) {
    return isa<ZExtInst, SExtInst>(value) && bit_size(cast<CastInst>(value)->getOperand(0)) <= 32;
  }

  void find_high_readers(const std::vector<Instruction*>& order) {
    std::vector<Instruction*> readers;
    copy_if(order, std::back_inserter(readers),
            [](Instruction* instruction) { return !keeps_halves_apart(*instruction); });
    while (!readers.empty()) {
      Instruction* reader = readers.back();
      readers.pop_back();
      if (reads_low_half(*reader)) continue;
      for (Value* operand : reader->operand_values()) {
        auto* source = dyn_cast<Instruction>(operand);
        if (source && keeps_halves_apart(*source) && needs_high_.insert(source).second) readers.push_back(source);
      }
    }
  }

  Parts split(Value* value) override {
    if (!is_extension(value)) return {builder.CreateTrunc(value, builder.getInt32Ty())};
    return {builder.CreateIntCast(cast<CastInst>(value)->getOperand(0), builder.getInt32Ty(), isa<SExtInst>(value))};
  }

  Value* low(Instruction& user, unsigned operand) { return parts(user.getOperand(operand)).front(); }

  void narrow(Instruction& instruction) {
    if (auto* phi = dyn_cast<PHINode>(&instruction)) return define_phi(*phi, {builder.getInt32Ty()});
    if (instruction.getOpcode() == Instruction::Shl && reads_low_half(instruction))
      return define(instruction, {builder.getInt32(0)});
    Instruction* copy = instruction.clone();
    copy->mutateType(builder.getInt32Ty());
    if (copy->getOpcode() != Instruction::Or) copy->dropPoisonGeneratingFlags();
    for (Use& operand : copy->operands()) {
      if (is_wide(operand)) operand.set(low(instruction, operand.getOperandNo()));
    }
    define(instruction, {builder.Insert(copy)});
  }

  Value* from_low_half(Instruction& reader) {
    Value* half = low(reader, 0);
    if (isa<TruncInst>(reader)) return builder.CreateTrunc(half, reader.getType());
    if (reader.getOpcode() == Instruction::And)
      return builder.CreateZExt(builder.CreateAnd(half, low(reader, 1)), reader.getType());
    return builder.CreateShl(builder.CreateZExt(half, reader.getType()), reader.getOperand(1));
  }

  DenseSet<const Instruction*> needs_high_;
};

}  // namespace

void narrow_integers(Function& function) {
  if (restore_sign_extensions(function)) remove_dead_code(function);
  Narrower(function).run(function);
}

}  // namespace cruller::middle
