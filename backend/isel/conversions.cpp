// Casts. A narrowing `mov` must write its result at the stride of its source, so the narrow result is
// made in a wide value and copied out; propagation removes that copy where the user can read a stride.
// Source: Mesa 24.3, general_restrictions_based_on_operand_types() in elk_eu_validate.c.
#include <llvm/ADT/APFloat.h>
#include <llvm/IR/Instructions.h>

#include "backend/isel/selector.h"

namespace cruller::isel {
namespace {

using llvm::Instruction;

// One hardware conversion. There is none between a byte or half and a 64-bit type.
Operand convert(mir::Builder& builder, Operand source, Type type, bool saturate = false) {
  // The hardware has no byte immediates, and converts others differently from registers in places.
  if (source.is_immediate()) source = builder.mov(source.type, source);
  const unsigned storage = mir::storage_bytes(type);
  const unsigned room = std::max(storage, isa::size_bytes(source.type));
  const Operand result = builder.mov(type, source, room);
  builder.last().saturate = saturate;
  if (room == storage) return result;
  const Type bits = mir::integer_type(storage, false);
  return builder.mov(bits, result.as(bits), storage).as(type);
}

Operand integer_to_float(Selector& selector, const llvm::Value* value, bool is_signed, Type type) {
  mir::Builder& builder = selector.builder();
  // Going through float rounds only once: it holds every integer that does not overflow a half.
  const Type first = type == Type::HF ? Type::F : type;
  const Operand result = convert(builder, selector.extended(value, is_signed), first);
  return first == type ? result : convert(builder, result, type);
}

// One of two constants.
Operand from_flag(mir::Builder& builder, Operand flag, Type type, uint64_t if_true) {
  const Type bits = mir::integer_type(mir::storage_bytes(type), true);
  if (flag.is_immediate()) return Operand::immediate(bits, flag.bits != 0 ? if_true : 0);
  return builder.emit(Opcode::Select, bits, {Operand::immediate(bits, if_true), Operand::immediate(bits, 0), flag},
                      isa::size_bytes(bits));
}

Operand cast_flag(Selector& selector, const llvm::CastInst& cast) {
  const bool is_signed = llvm::isa<llvm::SExtInst, llvm::SIToFPInst>(cast);
  uint64_t if_true = is_signed ? UINT64_MAX : 1;
  if (cast.getType()->isFloatingPointTy()) {
    if_true = llvm::APFloat::getOne(cast.getType()->getFltSemantics(), is_signed).bitcastToAPInt().getZExtValue();
  }
  return from_flag(selector.builder(), selector.operand(cast.getOperand(0)), type_of(&cast), if_true);
}

}  // namespace

// The hardware truncates, clamps to the type's range, and turns NaN into zero.
Operand float_to_integer(Selector& selector, Operand source, Type type) {
  mir::Builder& builder = selector.builder();
  if (source.type == Type::HF) source = convert(builder, source, Type::F);
  const bool is_small = isa::size_bytes(type) < 4;
  if (is_small && source.type == Type::DF) source = convert(builder, source, Type::D);
  return convert(builder, source, type, is_small);
}

Operand select_cast(Selector& selector, const llvm::CastInst& cast) {
  mir::Builder& builder = selector.builder();
  const llvm::Value* value = cast.getOperand(0);
  if (value->getType()->isVectorTy() || cast.getType()->isVectorTy()) unsupported(cast);
  if (is_flag(value)) return cast_flag(selector, cast);
  const Operand source = selector.operand(value);
  const Type type = type_of(&cast);
  if (is_flag(&cast)) {
    const Operand integer =
        isa::is_float(source.type) ? float_to_integer(selector, source, Type::D) : selector.raw(value);
    return builder.integer_to_flag(builder.emit(Opcode::And, Type::UD, {integer.as(Type::UW), Operand::number(1)}));
  }

  switch (cast.getOpcode()) {
    case Instruction::Trunc:
    case Instruction::BitCast: return source;
    case Instruction::ZExt:
    case Instruction::SExt: {
      const bool is_signed = cast.getOpcode() == Instruction::SExt;
      const Operand wider = selector.extended(value, is_signed, type == Type::W ? 2 : 4);
      return type == Type::Q ? builder.mov(mir::integer_type(8, is_signed), wider) : wider;
    }
    case Instruction::FPExt:
    case Instruction::FPTrunc: return convert(builder, source, type);
    case Instruction::SIToFP: return integer_to_float(selector, value, true, type);
    case Instruction::UIToFP: return integer_to_float(selector, value, false, type);
    case Instruction::FPToSI: return float_to_integer(selector, source, type);
    case Instruction::FPToUI:
      return float_to_integer(selector, source, mir::integer_type(isa::size_bytes(type), false));
    default: unsupported(cast);
  }
}

}  // namespace cruller::isel
