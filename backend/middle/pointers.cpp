// Traces each pointer to the object that it points into, and replaces it by its offset there.
//
//   %p = getelementptr float, ptr addrspace(1) %buffer, i64 %i   =>   %p = mul i64 %i, 4
//   load float, ptr addrspace(1) %p                                   an access to %buffer's surface at %p
//
// A pointer that has no single origin (one read from memory, or chosen from two buffers) is its
// whole address. The same trace tells which address space a generic pointer is in.
//
// Offsets are 64-bit here; narrow_integers() finds that accesses read only their low halves.
// Cost: a pointer's origin changes at most four times.

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "backend/middle/address_spaces.h"
#include "backend/middle/kernel_interface.h"
#include "backend/middle/memory.h"
#include "backend/middle/messages.h"

namespace cruller::middle {
namespace {

using namespace llvm;

constexpr uint8_t kInGlobal = 1;
constexpr uint8_t kInLocal = 2;
constexpr uint8_t kInPrivate = 4;

struct Origin {
  enum class Object : uint8_t { Undefined, Private, Local, Argument, ProgramData, Printf, Unknown };

  Object object = Object::Undefined;
  uint8_t memories = 0;  // Those that it may point into.
  uint32_t argument = 0;

  bool operator==(const Origin&) const = default;
  bool is_same_object(const Origin& other) const { return object == other.object && argument == other.argument; }
};

using Object = Origin::Object;

Origin meet(const Origin& a, const Origin& b) {
  if (a.object == Object::Undefined) return b;
  if (b.object == Object::Undefined || a == b) return a;
  return {Object::Unknown, static_cast<uint8_t>(a.memories | b.memories)};
}

uint8_t memories_of(const Value* pointer) {
  switch (pointer->getType()->getPointerAddressSpace()) {
    case kPrivateSpace: return kInPrivate;
    case kLocalSpace: return kInLocal;
    case kGenericSpace: return kInGlobal | kInLocal | kInPrivate;
    default: return kInGlobal;
  }
}

bool is_pointer(const Value* value) { return value->getType()->isPointerTy(); }

bool keeps_origin(const Value* value) {
  return is_pointer(value) && isa<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst, FreezeInst>(value);
}

Value* accessed_pointer(Instruction& instruction) {
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) return instruction.getOperand(0);
  if (is_buffer_block(called_intrinsic(instruction))) return instruction.getOperand(kAddressOperand);
  return getLoadStorePointerOperand(&instruction);
}

// The entry block is as good a place as any: nearly all of them fold to numbers.
Value* as_instruction(ConstantExpr* expression, BasicBlock& entry, DenseMap<Constant*, Instruction*>& done,
                      BasicBlock::iterator position) {
  if (Instruction* known = done.lookup(expression)) return known;
  Instruction* instruction = expression->getAsInstruction();
  for (Use& operand : instruction->operands()) {
    if (auto* inner = dyn_cast<ConstantExpr>(operand)) operand.set(as_instruction(inner, entry, done, position));
  }
  instruction->insertInto(&entry, position);
  return done[expression] = instruction;
}

// Has memory hold pointers as numbers.
void expose_pointers(Function& function) {
  Builder builder(function.getContext());
  for (Instruction* instruction : instructions_in_order(function)) {
    builder.SetInsertPoint(instruction);
    if (isa<StoreInst>(instruction) && is_pointer(instruction->getOperand(0))) {
      instruction->setOperand(0, builder.Insert(new PtrToIntInst(instruction->getOperand(0), builder.getInt64Ty())));
    } else if (isa<LoadInst>(instruction) && is_pointer(instruction)) {
      Instruction* number = instruction->clone();
      number->mutateType(builder.getInt64Ty());
      number->dropUnknownNonDebugMetadata();
      replace(*instruction, builder.CreateIntToPtr(builder.Insert(number), instruction->getType()));
    }
  }
}

class PointerLowering : Splitter {
 public:
  PointerLowering(Function& function, KernelInterface& interface, const VariableOffsets& variables, bool all_stateless)
      : Splitter(function),
        order_(instructions_in_order(function)),
        function_(function),
        interface_(interface),
        variables_(variables),
        storage_(lay_out_storage(function, interface.kernel())),
        all_stateless_(all_stateless) {}

  std::vector<Access> run() {
    trace_origins();
    find_written_arguments();
    for (Instruction* instruction : order_) {
      builder.SetInsertPoint(instruction);
      visit(*instruction);
    }
    finish();
    return std::move(accesses_);
  }

 private:
  Origin origin(const Value* pointer) const {
    if (keeps_origin(pointer)) return origins_.lookup(pointer);
    if (isa<UndefValue>(pointer)) return {};
    if (isa<ConstantPointerNull>(pointer)) return {Object::Unknown, 0};
    if (isa<AllocaInst>(pointer)) return {Object::Private, kInPrivate};
    if (is_printf_buffer(*pointer)) return {Object::Printf, kInGlobal};
    if (!isa<Argument, GlobalVariable>(pointer)) return {Object::Unknown, memories_of(pointer)};
    if (memories_of(pointer) == kInLocal) return {Object::Local, kInLocal};
    if (const auto* argument = dyn_cast<Argument>(pointer)) return {Object::Argument, kInGlobal, argument->getArgNo()};
    return {Object::ProgramData, kInGlobal};
  }

  void trace_origins() {
    std::vector<const Instruction*> pending;
    copy_if(reverse(order_), std::back_inserter(pending), keeps_origin);
    DenseSet<const Instruction*> is_pending(pending.begin(), pending.end());
    while (!pending.empty()) {
      const Instruction* pointer = pending.back();
      pending.pop_back();
      is_pending.erase(pointer);
      Origin merged = origins_.lookup(pointer);
      for (const Value* operand : pointer->operand_values()) {
        if (is_pointer(operand)) merged = meet(merged, origin(operand));
      }
      if (std::exchange(origins_[pointer], merged) == merged) continue;
      for (const User* user : pointer->users()) {
        const auto* next = cast<Instruction>(user);
        if (keeps_origin(next) && is_pending.insert(next).second) pending.push_back(next);
      }
    }
  }

  void find_written_arguments() {
    std::vector<abi::Argument>& arguments = interface_.kernel().arguments;
    bool writes_anywhere = false;
    for (Instruction* instruction : order_) {
      const bool only_reads = isa<LoadInst>(instruction) || !instruction->mayWriteToMemory();
      const Value* pointer = only_reads ? nullptr : accessed_pointer(*instruction);
      if (!pointer) continue;
      const Origin from = origin(pointer);
      if (from.object == Object::Argument) arguments[from.argument].may_write = true;
      writes_anywhere |= from.object == Object::Unknown && (from.memories & memories_of(pointer) & kInGlobal);
    }
    for (abi::Argument& argument : arguments) {
      argument.may_write |= writes_anywhere && argument.kind == abi::ArgumentKind::GlobalPointer;
    }
  }

  Parts split(Value* pointer) override {
    if (isa<UndefValue>(pointer)) return {UndefValue::get(builder.getInt64Ty())};
    if (const auto* variable = dyn_cast<GlobalVariable>(pointer)) {
      const bool is_local = variable->getAddressSpace() == kLocalSpace;
      return {builder.getInt64(is_local ? storage_.at(variable) : variables_.at(variable))};
    }
    if (const auto* argument = dyn_cast<Argument>(pointer); argument && memories_of(pointer) == kInLocal) {
      Value* start =
          interface_.constant(builder, builder.getInt32Ty(), abi::ConstantKind::LocalOffset, argument->getArgNo());
      return {builder.CreateZExt(start, builder.getInt64Ty())};
    }
    if (!isa<Argument, ConstantPointerNull>(pointer)) refuse(*builder.GetInsertPoint());
    return {builder.getInt64(0)};
  }

  Value* add(Value* a, Value* b) {
    return a == builder.getInt64(0) ? b : b == builder.getInt64(0) ? a : builder.CreateAdd(a, b);
  }

  Value* base_address(const Origin& from) {
    Type* type = builder.getInt64Ty();
    switch (from.object) {
      case Object::Private: return builder.getInt64(kPrivateBase);
      case Object::Local: return builder.getInt64(kLocalBase);
      case Object::Argument: return interface_.constant(builder, type, abi::ConstantKind::BufferAddress, from.argument);
      case Object::ProgramData: return interface_.constant(builder, type, abi::ConstantKind::ProgramDataAddress);
      case Object::Printf: return interface_.constant(builder, type, abi::ConstantKind::PrintfAddress);
      default: return builder.getInt64(0);
    }
  }

  Value* offset(Value* pointer) { return parts(pointer).front(); }
  Value* address(Value* pointer) {
    Value* base = base_address(origin(pointer));
    return add(base, offset(pointer));
  }

  // The number for `pointer` where it flows into `user`.
  Value* operand_of(const Instruction& user, Value* pointer) {
    return origin(&user).object == Object::Unknown ? address(pointer) : offset(pointer);
  }
  Parts incoming(PHINode& phi, Value* pointer) override { return {operand_of(phi, pointer)}; }

  void visit(Instruction& instruction) {
    if (Value* pointer = accessed_pointer(instruction)) {
      accesses_.push_back(describe_access(instruction, pointer));
      instruction.replaceUsesOfWith(pointer, PoisonValue::get(pointer->getType()));
    } else if (isa<PHINode>(instruction) && is_pointer(&instruction)) {
      define_phi(cast<PHINode>(instruction), {builder.getInt64Ty()});
    } else if (is_pointer(&instruction)) {
      define(instruction, {number_for(instruction)});
    } else if (isa<PtrToIntInst, PtrToAddrInst>(instruction)) {
      substitute(instruction, builder.CreateZExtOrTrunc(address(instruction.getOperand(0)), instruction.getType()));
    } else if (isa<ICmpInst>(instruction) && is_pointer(instruction.getOperand(0))) {
      substitute(instruction, compare(cast<ICmpInst>(instruction)));
    } else if (instruction.isLifetimeStartOrEnd()) {
      substitute(instruction, nullptr);
    }
  }

  Value* number_for(Instruction& pointer) {
    switch (pointer.getOpcode()) {
      case Instruction::Alloca: return builder.getInt64(storage_.at(&pointer));
      case Instruction::GetElementPtr: return element_offset(cast<GetElementPtrInst>(pointer));
      case Instruction::AddrSpaceCast: return offset(pointer.getOperand(0));
      case Instruction::Freeze: return builder.CreateFreeze(offset(pointer.getOperand(0)));
      case Instruction::IntToPtr: return builder.CreateZExtOrTrunc(pointer.getOperand(0), builder.getInt64Ty());
      case Instruction::Select: {
        Value* chosen = operand_of(pointer, pointer.getOperand(1));
        return builder.CreateSelect(pointer.getOperand(0), chosen, operand_of(pointer, pointer.getOperand(2)));
      }
      default: break;
    }
    if (is_printf_buffer(pointer)) {
      interface_.kernel().uses_printf = true;
      return builder.getInt64(0);
    }
    const auto* intrinsic = dyn_cast<IntrinsicInst>(&pointer);
    if (!intrinsic || intrinsic->getIntrinsicID() != llvm::Intrinsic::ptrmask) refuse(pointer);
    return builder.CreateAnd(address(pointer.getOperand(0)), pointer.getOperand(1));
  }

  Value* element_offset(GetElementPtrInst& element) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt displacement(64, 0);
    if (!element.collectOffset(function_.getDataLayout(), 64, indices, displacement)) refuse(element);
    Value* total = offset(element.getPointerOperand());
    for (const auto& [index, stride] : indices) {
      Value* term = builder.CreateSExtOrTrunc(index, builder.getInt64Ty());
      if (!stride.isPowerOf2()) {
        term = builder.CreateMul(term, builder.getInt(stride));
      } else if (!stride.isOne()) {
        term = builder.CreateShl(term, stride.logBase2());
      }
      total = add(total, term);
    }
    return add(total, builder.getInt(displacement));
  }

  Value* compare(ICmpInst& comparison) {
    Value* left = comparison.getOperand(0);
    Value* right = comparison.getOperand(1);
    const Origin from = origin(left);
    if (from.object == Object::Unknown || !from.is_same_object(origin(right))) {
      left = address(left);
      return builder.CreateICmp(comparison.getPredicate(), left, address(right));
    }
    // Loops do step to just before an array, so offsets are signed.
    Type* type = from.memories == kInGlobal ? builder.getInt64Ty() : builder.getInt32Ty();
    left = builder.CreateTrunc(offset(left), type);
    return builder.CreateICmp(comparison.getSignedPredicate(), left, builder.CreateTrunc(offset(right), type));
  }

  std::optional<abi::Surface> surface_of(const Origin& from) const {
    if (from.object == Object::ProgramData) return abi::Surface{abi::SurfaceKind::ProgramData};
    if (from.object == Object::Printf) return abi::Surface{abi::SurfaceKind::Printf};
    if (from.object != Object::Argument || all_stateless_) return std::nullopt;
    return abi::Surface{abi::SurfaceKind::Buffer, from.argument};
  }

  bool is_read_only(const Value* pointer, const Origin& from) const {
    if (pointer->getType()->getPointerAddressSpace() == kConstantSpace) return true;
    return from.object == Object::Argument && function_.getArg(from.argument)->hasNoAliasAttr() &&
           !interface_.kernel().arguments[from.argument].may_write;
  }

  Access describe_access(Instruction& instruction, Value* pointer) {
    const Origin from = origin(pointer);
    const uint8_t memories = has_single_bit(from.memories) ? from.memories : from.memories & memories_of(pointer);
    if (memories == kInLocal) return {&instruction, offset(pointer), kLocalSurface};
    if (memories == kInPrivate) return {&instruction, offset(pointer), kPrivateSurface};
    const std::optional<abi::Surface> surface = surface_of(from);
    // Only stateless messages have 64-bit atomics.
    const bool is_wide_atomic =
        instruction.isAtomic() &&
        any_of(instruction.operand_values(), [](const Value* operand) { return bit_size(operand) == 64; });
    if (surface && !is_wide_atomic && interface_.has_room_for(*surface)) {
      return {&instruction, offset(pointer), interface_.surface(surface->kind, surface->argument), false,
              is_read_only(pointer, from)};
    }
    interface_.kernel().uses_stateless = true;
    return {&instruction, address(pointer), kStatelessSurface, (memories & ~kInGlobal) != 0,
            is_read_only(pointer, from)};
  }

  const std::vector<Instruction*> order_;
  Function& function_;
  KernelInterface& interface_;
  const VariableOffsets& variables_;
  const StorageOffsets storage_;
  const bool all_stateless_;
  DenseMap<const Value*, Origin> origins_;
  std::vector<Access> accesses_;
};

}  // namespace

void expand_constant_expressions(Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  const BasicBlock::iterator start = entry.front().getIterator();
  DenseMap<Constant*, Instruction*> done;
  for (Instruction& instruction : instructions(function)) {
    for (Use& operand : instruction.operands()) {
      if (auto* expression = dyn_cast<ConstantExpr>(operand))
        operand.set(as_instruction(expression, entry, done, start));
    }
  }
}

std::vector<Access> lower_pointers(Function& function, KernelInterface& interface, const VariableOffsets& variables,
                                   bool all_stateless) {
  expand_constant_expressions(function);
  expose_pointers(function);
  return PointerLowering(function, interface, variables, all_stateless).run();
}

}  // namespace cruller::middle
