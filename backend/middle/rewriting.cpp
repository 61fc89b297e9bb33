#include "backend/middle/rewriting.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>

#include "abi/compile_error.h"

namespace cruller::middle {

using namespace llvm;

std::vector<Instruction*> instructions_in_order(Function& function) {
  std::vector<Instruction*> order;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& instruction : *block) order.push_back(&instruction);
  }
  return order;
}

void replace(Instruction& instruction, Value* value) {
  instruction.replaceAllUsesWith(value);
  instruction.eraseFromParent();
}

void erase_all(ArrayRef<Instruction*> instructions) {
  for (Instruction* instruction : instructions) instruction->dropAllReferences();
  for (Instruction* instruction : instructions) {
    if (!instruction->use_empty()) instruction->replaceAllUsesWith(PoisonValue::get(instruction->getType()));
    instruction->eraseFromParent();
  }
}

void remove_dead_code(Function& function) {
  DenseSet<const Instruction*> live;
  live.reserve(function.getInstructionCount());
  std::vector<const Instruction*> pending;
  for (const Instruction& instruction : instructions(function)) {
    if (!instruction.isTerminator() && !instruction.mayHaveSideEffects()) continue;
    live.insert(&instruction);
    pending.push_back(&instruction);
  }
  while (!pending.empty()) {
    const Instruction* user = pending.back();
    pending.pop_back();
    for (const Value* operand : user->operand_values()) {
      const auto* definition = dyn_cast<Instruction>(operand);
      if (definition && live.insert(definition).second) pending.push_back(definition);
    }
  }
  std::vector<Instruction*> dead;
  for (Instruction& instruction : instructions(function)) {
    if (!live.contains(&instruction)) dead.push_back(&instruction);
  }
  erase_all(dead);
}

unsigned bit_size(const Value* value) { return value->getType()->getScalarSizeInBits(); }

uint64_t constant_operand(const CallInst& site, unsigned index) {
  return cast<ConstantInt>(site.getArgOperand(index))->getZExtValue();
}

Value* extract_bits(Builder& builder, ArrayRef<Value*> scalars, unsigned start, unsigned count) {
  // Work in dwords where that avoids 64-bit operations on small pieces.
  if (count == 64 && bit_size(scalars.front()) < 32) {
    return extract_bits(
        builder, {extract_bits(builder, scalars, start, 32), extract_bits(builder, scalars, start + 32, 32)}, 0, 64);
  }
  if (count < 32 && bit_size(scalars.front()) > 32 && start % 32 + count <= 32) {
    return extract_bits(builder, {extract_bits(builder, scalars, start / 32 * 32, 32)}, start % 32, count);
  }

  Type* type = builder.getIntNTy(count);
  Value* result = nullptr;
  bool has_undefined = false;
  unsigned end = 0;
  for (Value* scalar : scalars) {
    const unsigned position = end;
    end += bit_size(scalar);
    if (end <= start || position >= start + count) continue;
    // Padding, such as the fourth byte of a char3, must not poison its neighbours.
    has_undefined |= isa<UndefValue>(scalar);
    if (isa<UndefValue>(scalar)) continue;
    Value* bits = builder.CreateBitCast(scalar, builder.getIntNTy(bit_size(scalar)));
    if (start > position) bits = builder.CreateLShr(bits, start - position);
    bits = builder.CreateZExtOrTrunc(bits, type);
    if (position > start) bits = builder.CreateShl(bits, position - start);
    result = result ? builder.CreateOr(result, bits, "", /*IsDisjoint=*/true) : bits;
  }
  if (result) return result;
  return has_undefined ? UndefValue::get(type) : Constant::getNullValue(type);
}

Parts elements_of(Builder& builder, Value* value) {
  const auto* type = dyn_cast<FixedVectorType>(value->getType());
  if (!type) return {value};
  Parts elements(type->getNumElements());
  while (auto* insert = dyn_cast<InsertElementInst>(value)) {
    const auto* index = dyn_cast<ConstantInt>(insert->getOperand(2));
    if (!index || index->getZExtValue() >= elements.size()) break;
    Value*& element = elements[index->getZExtValue()];
    if (!element) element = insert->getOperand(1);
    value = insert->getOperand(0);
  }
  for (unsigned i = 0; i < elements.size(); ++i) {
    if (!elements[i]) elements[i] = builder.CreateExtractElement(value, i);
  }
  return elements;
}

Value* from_elements(Builder& builder, ArrayRef<Value*> elements) {
  if (elements.size() == 1) return elements.front();
  Value* vector = PoisonValue::get(FixedVectorType::get(elements.front()->getType(), elements.size()));
  for (unsigned i = 0; i < elements.size(); ++i) vector = builder.CreateInsertElement(vector, elements[i], i);
  return vector;
}

void forward_elements(Builder& builder, Value& whole, ArrayRef<Value*> elements) {
  for (User* user : make_early_inc_range(whole.users())) {
    if (auto* member = dyn_cast<ExtractValueInst>(user)) {
      replace(*member, elements[member->getIndices().front()]);
    } else if (auto* element = dyn_cast<ExtractElementInst>(user)) {
      replace(*element, elements[cast<ConstantInt>(element->getIndexOperand())->getZExtValue()]);
    }
  }
  if (!whole.use_empty()) whole.replaceAllUsesWith(from_elements(builder, elements));
}

void refuse(const Instruction& instruction) {
  std::string text;
  raw_string_ostream(text) << instruction;
  throw abi::CompileError("kernel '" + instruction.getFunction()->getName().str() +
                          "' needs an operation that is not supported: " + StringRef(text).trim().str());
}

Parts Splitter::parts(Value* value) {
  const auto found = parts_.find(value);
  return found != parts_.end() ? found->second : split(value);
}

void Splitter::define(Instruction& instruction, Parts list) {
  remember(instruction, std::move(list));
  obsolete_.push_back(&instruction);
}

void Splitter::define_phi(PHINode& phi, ArrayRef<Type*> types) {
  Parts list;
  for (Type* type : types) list.push_back(builder.CreatePHI(type, phi.getNumIncomingValues()));
  define(phi, std::move(list));
  phis_.push_back(&phi);
}

void Splitter::substitute(Instruction& instruction, Value* value) {
  if (!instruction.use_empty()) instruction.replaceAllUsesWith(value);
  obsolete_.push_back(&instruction);
}

void Splitter::finish() {
  for (PHINode* phi : phis_) {
    const Parts targets = parts(phi);
    // A switch can name one predecessor twice, and both entries must hold the same value.
    SmallDenseMap<BasicBlock*, Parts, 4> by_block;
    for (unsigned i = 0; i < phi->getNumIncomingValues(); ++i) {
      BasicBlock* block = phi->getIncomingBlock(i);
      const auto [entry, is_new] = by_block.try_emplace(block);
      builder.SetInsertPoint(block->getTerminator());
      if (is_new) entry->second = incoming(*phi, phi->getIncomingValue(i));
      for (const auto [target, source] : zip(targets, entry->second)) cast<PHINode>(target)->addIncoming(source, block);
    }
  }
  erase_all(obsolete_);
}

}  // namespace cruller::middle
