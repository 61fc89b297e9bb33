// The state that the parts of instruction selection share, and their entry points.
//
// Selection is naive: it emits a `mov` for each extension, negation or view of a value, and
// passes::propagate_copies folds those into their users. An i8 lies in a word whose other bits
// are undefined, so only operations that look at those bits extend it first.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>

#include <map>
#include <optional>
#include <vector>

#include "abi/kernel.h"
#include "backend/middle/intrinsics.h"
#include "backend/mir/builder.h"
#include "hw/platform.h"

namespace llvm {
class BinaryOperator;
class CastInst;
class CmpInst;
class Function;
class IntrinsicInst;
class SelectInst;
}  // namespace llvm

namespace cruller::isel {

using mir::Opcode;
using mir::Operand;
using mir::Type;

class Selector {
 public:
  Selector(const llvm::Function& source, abi::Kernel& kernel, const hw::Platform& platform, mir::Function& function);

  const llvm::Function& source() const { return source_; }
  const abi::Kernel& kernel() const { return kernel_; }
  const hw::Platform& platform() const { return platform_; }

  mir::Builder& builder() { return builder_; }
  void start_block(mir::Block& block) { builder_ = mir::Builder(function_, block.instructions); }

  // A scalar, with the type that type_of gives. Undefined values are zero.
  Operand operand(const llvm::Value* value);
  // The same, but with a byte read as the word that holds it, and any other value as an integer.
  Operand raw(const llvm::Value* value);
  // An integer, extended to `bytes` if it has fewer.
  Operand extended(const llvm::Value* value, bool is_signed, unsigned bytes = 4);
  // The elements of a vector, or a scalar alone.
  std::vector<Operand> elements(const llvm::Value* value);

  // Keeps the result's low bits if it is wider than the value.
  void define(const llvm::Value& value, Operand result);
  void define(const llvm::Value& value, const std::vector<Operand>& results);

  // Values of the thread's payload.
  Operand constant(uint32_t offset_bytes, Type type);
  Operand thread_header(uint32_t dword) { return preload(Opcode::ThreadHeader, dword, Type::UD); }
  Operand local_id(uint32_t dimension) { return preload(Opcode::LocalId, dimension, Type::UW); }
  Operand lane();

  // The place in the binding table of one of the surfaces that stand in for stateless messages.
  uint32_t surface(abi::SurfaceKind kind);

  // For what is computed once, at the start of the kernel.
  mir::Builder prologue() { return {function_, prologue_}; }
  // Puts the payload and the prologue before the entry block's code.
  void finish();

  struct PrivateMemory {
    Operand base;  // Where each lane's part starts.
    bool interleaved;
  };
  std::optional<PrivateMemory> private_memory;

 private:
  Operand preload(Opcode opcode, uint32_t index, Type type);

  const llvm::Function& source_;
  abi::Kernel& kernel_;
  const hw::Platform& platform_;
  mir::Function& function_;
  std::vector<mir::Instruction> preloads_;
  std::vector<mir::Instruction> prologue_;
  mir::Builder builder_;
  llvm::DenseMap<const llvm::Value*, Operand> scalars_;
  llvm::DenseMap<const llvm::Value*, std::vector<Operand>> vectors_;
  std::map<std::pair<Opcode, uint32_t>, Operand> preloaded_;
  std::optional<Operand> lane_;
};

// Integers are signed. An i1 is a flag, whose type is UD.
Type type_of(const llvm::Value* value);
bool is_flag(const llvm::Value* value);
// An operand that intrinsics.h marks #.
uint32_t constant_argument(const llvm::CallInst& call, unsigned index);
[[noreturn]] void unsupported(const llvm::Value& value);

// arithmetic.cpp
Operand select_binary(Selector& selector, const llvm::BinaryOperator& operation);
Operand select_llvm_intrinsic(Selector& selector, const llvm::IntrinsicInst& call);

// blocks.cpp
void select_buffer_block(Selector& selector, const llvm::CallInst& call);
void select_image_block(Selector& selector, const llvm::CallInst& call);

// conditions.cpp
Operand select_comparison(Selector& selector, const llvm::CmpInst& comparison);
Operand select_flag_logic(Selector& selector, const llvm::BinaryOperator& operation);
Operand select_choice(Selector& selector, const llvm::SelectInst& choice);

// conversions.cpp
Operand select_cast(Selector& selector, const llvm::CastInst& cast);
Operand float_to_integer(Selector& selector, Operand source, Type type);

// images.cpp
void select_image_sample(Selector& selector, const llvm::CallInst& call);
void select_image_load(Selector& selector, const llvm::CallInst& call, mir::Message::Effect effect);
void select_image_store(Selector& selector, const llvm::CallInst& call);
void select_image_fence(Selector& selector);

// memory.cpp
Operand address_of(Selector& selector, const llvm::CallInst& call);  // A qword if the message must be A64.
uint32_t binding_table_index(Selector& selector, uint32_t surface);
void select_load(Selector& selector, const llvm::CallInst& call, mir::Message::Effect effect);
void select_store(Selector& selector, const llvm::CallInst& call);
void select_atomic(Selector& selector, const llvm::CallInst& call);
void select_fence(Selector& selector, const llvm::CallInst& call);

}  // namespace cruller::isel
