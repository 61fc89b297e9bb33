// Tools that the middle end's passes share.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

#include <vector>

#include "backend/middle/intrinsics.h"

namespace cruller::middle {

// Folds constants and nothing else: deeper simplification would look into phis that are not filled in yet.
using Builder = llvm::IRBuilder<>;
using Parts = llvm::SmallVector<llvm::Value*, 4>;

// A snapshot in which every definition comes before its uses, phis aside.
std::vector<llvm::Instruction*> instructions_in_order(llvm::Function& function);

void replace(llvm::Instruction& instruction, llvm::Value* value);

// Erases instructions that may still use each other.
void erase_all(llvm::ArrayRef<llvm::Instruction*> instructions);

// Erases all that has no effect, cycles of phis included.
void remove_dead_code(llvm::Function& function);

unsigned bit_size(const llvm::Value* value);
uint64_t constant_operand(const llvm::CallInst& site, unsigned index);

// Bits [start, start + count) of scalars laid end to end, as an integer. Bits that they lack are zero.
llvm::Value* extract_bits(Builder& builder, llvm::ArrayRef<llvm::Value*> scalars, unsigned start, unsigned count);

// A vector's elements and back. A scalar has one element.
Parts elements_of(Builder& builder, llvm::Value* value);
llvm::Value* from_elements(Builder& builder, llvm::ArrayRef<llvm::Value*> elements);

// Replaces the uses of a scalarized vector or pair: its elements go straight to those that extract them.
void forward_elements(Builder& builder, llvm::Value& whole, llvm::ArrayRef<llvm::Value*> elements);

// Fails the build, naming a construct that the compiler cannot handle.
[[noreturn]] void refuse(const llvm::Instruction& instruction);

// The frame of a pass that stands in for each value of some kind with a list of other values.
// The pass visits instructions in order and calls define(); phis are completed by finish().
class Splitter {
 public:
  explicit Splitter(llvm::Function& function) : builder(function.getContext()) {}
  virtual ~Splitter() = default;

 protected:
  // The parts of a value that was not defined here: a constant, or one that stays whole.
  virtual Parts split(llvm::Value* value) = 0;
  // The parts that reach `phi` from one predecessor. The builder is at the end of that block.
  virtual Parts incoming(llvm::PHINode& /*phi*/, llvm::Value* value) { return parts(value); }

  Parts parts(llvm::Value* value);
  bool is_defined(const llvm::Value* value) const { return parts_.contains(value); }
  void define(llvm::Instruction& instruction, Parts list);  // The instruction is erased by finish().
  void define_phi(llvm::PHINode& phi, llvm::ArrayRef<llvm::Type*> types);
  void remember(llvm::Value& value, Parts list) { parts_[&value] = std::move(list); }
  // Replaces an instruction whose own value is not split.
  void substitute(llvm::Instruction& instruction, llvm::Value* value);
  void finish();

  Builder builder;

 private:
  llvm::DenseMap<const llvm::Value*, Parts> parts_;
  std::vector<llvm::PHINode*> phis_;
  std::vector<llvm::Instruction*> obsolete_;
};

}  // namespace cruller::middle
