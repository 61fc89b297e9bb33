// Loads, stores, atomics and fences as data-port messages.
//
// Private memory lies in the thread's scratch, after the spills. Where every access is naturally
// aligned the lanes' dwords are interleaved, so that a shared index touches one cache line and not sixteen.
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include <bit>

#include "backend/isel/selector.h"
#include "base/bits.h"
#include "hw/messages.h"
#include "hw/thread_header.h"

namespace cruller::isel {
namespace {

namespace msg = hw::msg;
using hw::SharedFunction;
using middle::AtomicOp;
using middle::Intrinsic;
using mir::Message;

constexpr uint32_t kLocalFenceFlag = 1;  // CLK_LOCAL_MEM_FENCE
constexpr uint32_t kImageFenceFlag = 4;  // CLK_IMAGE_MEM_FENCE

struct Access {
  uint32_t surface;
  unsigned bytes;
  unsigned alignment;

  bool in_dwords() const { return bytes >= 4 && alignment >= 4; }
};

std::optional<Access> access_of(const llvm::Instruction& instruction) {
  const std::optional<Intrinsic> intrinsic = middle::called_intrinsic(instruction);
  const bool is_store = intrinsic == Intrinsic::Store;
  if (!is_store && intrinsic != Intrinsic::Load && intrinsic != Intrinsic::LoadReadOnly &&
      intrinsic != Intrinsic::LoadVolatile) {
    return std::nullopt;
  }
  const auto& call = llvm::cast<llvm::CallInst>(instruction);
  const llvm::Type* type = is_store ? call.getArgOperand(3)->getType() : call.getType();
  const unsigned bytes = type->getPrimitiveSizeInBits() / 8;
  const Access access{constant_argument(call, 0), bytes, constant_argument(call, 2)};
  if (bytes == 0 || bytes > 16 || (bytes > 4 && !access.in_dwords())) unsupported(call);
  return access;
}

bool is_a64(const Selector& selector, uint32_t surface) {
  return surface == middle::kStatelessSurface && selector.platform().has_a64_messages;
}

Message message_to(Selector& selector, uint32_t surface, SharedFunction function, Message::Effect effect,
                   uint32_t simd8, uint32_t simd16) {
  const uint32_t index = msg::kSurface(binding_table_index(selector, surface));
  const Message::Space space = surface == middle::kLocalSurface     ? Message::Space::Local
                               : surface == middle::kPrivateSurface ? Message::Space::Private
                                                                    : Message::Space::Global;
  const bool is_narrow = is_a64(selector, surface) && !selector.platform().has_simd16_a64_messages;
  return {.function = selector.platform().has_data_port1 ? function : SharedFunction::DataPort0,
          .effect = effect,
          .space = space,
          .max_lanes = static_cast<uint8_t>(is_narrow ? 8 : 16),
          .first_payload = 1,
          .control = {simd8 | index, simd8 | index, simd16 | index}};
}

uint32_t untyped_type(const Selector& selector, uint32_t surface, bool is_store) {
  if (is_a64(selector, surface)) return msg::kType(is_store ? msg::Port1::A64UntypedWrite : msg::Port1::A64UntypedRead);
  if (selector.platform().has_data_port1)
    return msg::kType(is_store ? msg::Port1::UntypedWrite : msg::Port1::UntypedRead);
  return msg::kType(is_store ? msg::Port0::UntypedWrite : msg::Port0::UntypedRead);
}

Message transfer(Selector& selector, const Access& access, bool is_store, Message::Effect effect) {
  if (access.in_dwords()) {
    const uint32_t control = untyped_type(selector, access.surface, is_store) | msg::first_channels(access.bytes / 4);
    Message message = message_to(selector, access.surface, SharedFunction::DataPort1, effect,
                                 control | msg::kUntypedSimd(msg::UntypedSimd::Simd8),
                                 control | msg::kUntypedSimd(msg::UntypedSimd::Simd16));
    message.reads_dwords = !is_store && access.surface != middle::kStatelessSurface;
    return message;
  }
  const unsigned log2_bytes = std::countr_zero(access.bytes);
  if (is_a64(selector, access.surface)) {
    const uint32_t control = msg::kType(is_store ? msg::Port1::A64ScatteredWrite : msg::Port1::A64ScatteredRead) |
                             msg::kA64Element(msg::A64Element::Byte) | msg::kA64Log2Elements(log2_bytes);
    return message_to(selector, access.surface, SharedFunction::DataPort1, effect, control,
                      control | msg::kA64ScatteredSimd16(1));
  }
  const uint32_t control = msg::kType(is_store ? msg::Port0::ByteScatteredWrite : msg::Port0::ByteScatteredRead) |
                           msg::kByteScatteredLog2Bytes(log2_bytes);
  return message_to(selector, access.surface, SharedFunction::DataPort0, effect, control,
                    control | msg::kScatteredSimd16(1));
}

Operand scratch_offset(Selector& selector) {
  const Operand header = selector.thread_header(hw::kScratchHeaderDword);
  mir::Builder builder = selector.prologue();
  if (!selector.platform().has_small_scratch_slots()) {
    return builder.emit(Opcode::And, Type::UD, {header, Operand::number(hw::kScratchOffsetMask)});
  }
  const Operand thread = builder.emit(Opcode::And, Type::UD, {header, Operand::number(hw::kThreadIdMask)});
  return builder.emit(Opcode::Mul, Type::UD, {builder.emit(Opcode::ScratchBytes, Type::UD, {}), thread.as(Type::UW)});
}

const Selector::PrivateMemory& private_memory(Selector& selector) {
  if (selector.private_memory) return *selector.private_memory;
  const bool interleaved = llvm::all_of(llvm::instructions(selector.source()), [](const llvm::Instruction& each) {
    const std::optional<Access> access = access_of(each);
    return !access || access->surface != middle::kPrivateSurface || access->alignment >= std::min(access->bytes, 4U);
  });
  const Operand lane = selector.lane();
  const Operand scratch = scratch_offset(selector);
  mir::Builder builder = selector.prologue();
  const Operand start = builder.emit(Opcode::Add, Type::UD, {scratch, builder.emit(Opcode::SpillBytes, Type::UD, {})});
  const uint32_t lane_stride = interleaved ? 4 : align_up(selector.kernel().private_bytes, 4);
  const Operand lane_offset = builder.emit(Opcode::Mul, Type::UD, {Operand::number(lane_stride), lane});
  return selector.private_memory.emplace(
      Selector::PrivateMemory{builder.emit(Opcode::Add, Type::UD, {lane_offset, start}), interleaved});
}

// One message's part of an access.
struct Piece {
  Access access;
  Operand address;
};

std::vector<Piece> private_pieces(Selector& selector, const Access& access, Operand offset) {
  const auto& [base, interleaved] = private_memory(selector);
  mir::Builder& builder = selector.builder();
  const auto apply = [&](Opcode opcode, Operand a, Operand b) { return builder.emit(opcode, Type::UD, {a, b}); };
  if (!interleaved) return {{access, apply(Opcode::Add, base, offset)}};

  const Operand width = builder.emit(Opcode::SimdWidth, Type::UD, {}).as(Type::UW);
  if (access.alignment < 4) {
    const Operand row = apply(Opcode::Mul, apply(Opcode::And, offset, Operand::number(~3U)), width);
    return {{access, apply(Opcode::Add, base, apply(Opcode::Or, row, apply(Opcode::And, offset, Operand::number(3))))}};
  }
  std::vector<Piece> pieces;
  for (unsigned at = 0; at < access.bytes; at += 4) {
    const Operand dword = at == 0 ? offset : apply(Opcode::Add, offset, Operand::number(at));
    pieces.push_back(
        {{access.surface, std::min(access.bytes, 4U), 4}, apply(Opcode::Add, base, apply(Opcode::Mul, dword, width))});
  }
  return pieces;
}

std::vector<Piece> pieces_of(Selector& selector, const llvm::CallInst& call) {
  const Access access = *access_of(call);
  const Operand address = address_of(selector, call);
  if (access.surface == middle::kPrivateSurface) return private_pieces(selector, access, address);
  return {{access, address}};
}

msg::Atomic hardware_operation(AtomicOp operation, const Operand& operand) {
  const bool by_one = operand.is_immediate() && (operand.integer() == 1 || operand.integer() == -1);
  if (by_one && (operation == AtomicOp::Add || operation == AtomicOp::Sub)) {
    return (operation == AtomicOp::Add) == (operand.integer() == 1) ? msg::Atomic::Increment : msg::Atomic::Decrement;
  }
  switch (operation) {
    case AtomicOp::Add: return msg::Atomic::Add;
    case AtomicOp::Sub: return msg::Atomic::Subtract;
    case AtomicOp::And: return msg::Atomic::And;
    case AtomicOp::Or: return msg::Atomic::Or;
    case AtomicOp::Xor: return msg::Atomic::Xor;
    case AtomicOp::Exchange: return msg::Atomic::Move;
    case AtomicOp::SignedMin: return msg::Atomic::SignedMin;
    case AtomicOp::SignedMax: return msg::Atomic::SignedMax;
    case AtomicOp::UnsignedMin: return msg::Atomic::UnsignedMin;
    case AtomicOp::UnsignedMax: return msg::Atomic::UnsignedMax;
    default: return msg::Atomic::CompareWrite;
  }
}

}  // namespace

Operand address_of(Selector& selector, const llvm::CallInst& call) {
  const Operand address = selector.extended(call.getArgOperand(1), false);
  if (address.type == Type::UD || is_a64(selector, constant_argument(call, 0))) return address;
  return selector.builder().mov(Type::UD, address.as(Type::UD));
}

// Before Gen8 few messages can be stateless: not the untyped ones, and none with a 64-bit address.
uint32_t binding_table_index(Selector& selector, uint32_t surface) {
  const hw::Platform& platform = selector.platform();
  if (surface == middle::kPrivateSurface) {
    const bool stateless = platform.has_a64_messages && !platform.has(hw::kNoStatelessByteScatter);
    return stateless ? msg::kStatelessSurface : selector.surface(abi::SurfaceKind::Scratch);
  }
  const bool needs_stand_in = surface == middle::kStatelessSurface && !platform.has_a64_messages;
  return needs_stand_in ? selector.surface(abi::SurfaceKind::AddressSpace) : surface;
}

void select_load(Selector& selector, const llvm::CallInst& call, Message::Effect effect) {
  std::vector<Operand> dwords;
  for (const Piece& piece : pieces_of(selector, call)) {
    const std::vector<Operand> response = selector.builder().send(transfer(selector, piece.access, false, effect),
                                                                  {piece.address}, divide_up(piece.access.bytes, 4));
    dwords.insert(dwords.end(), response.begin(), response.end());
  }
  selector.define(call, dwords);
}

void select_store(Selector& selector, const llvm::CallInst& call) {
  const std::vector<Operand> elements = selector.elements(call.getArgOperand(3));
  auto next = elements.begin();
  for (const Piece& piece : pieces_of(selector, call)) {
    std::vector<Operand> payload = {piece.address};
    for (unsigned at = 0; at < piece.access.bytes; at += 4)
      payload.push_back(next++->as(piece.access.bytes < 4 ? Type::UW : Type::UD));
    selector.builder().send(transfer(selector, piece.access, true, Message::Effect::Write), std::move(payload));
  }
}

void select_atomic(Selector& selector, const llvm::CallInst& call) {
  const uint32_t surface = constant_argument(call, 0);
  const bool a64 = is_a64(selector, surface);
  const Operand operand = selector.operand(call.getArgOperand(3));
  if (surface == middle::kPrivateSurface || operand.type != (a64 && operand.type == Type::Q ? Type::Q : Type::D)) {
    unsupported(call);
  }
  const msg::Atomic operation = hardware_operation(static_cast<AtomicOp>(constant_argument(call, 2)), operand);
  std::vector<Operand> payload = {address_of(selector, call)};
  if (msg::operand_count(operation) == 2) payload.push_back(selector.operand(call.getArgOperand(4)));
  if (msg::operand_count(operation) >= 1) payload.push_back(operand);

  const bool returns = !call.use_empty();
  const uint32_t type = a64 ? msg::kType(msg::Port1::A64Atomic) | msg::kA64AtomicQword(operand.type == Type::Q)
                        : selector.platform().has_data_port1 ? msg::kType(msg::Port1::UntypedAtomic)
                                                             : msg::kType(msg::Port0::UntypedAtomic);
  const uint32_t control = type | msg::kAtomicOperation(operation) | msg::kAtomicReturns(returns);
  Message message = message_to(selector, surface, SharedFunction::DataPort1, Message::Effect::Ordered,
                               a64 ? control : control | msg::kUntypedAtomicSimd8(1), control);
  message.per_lane = true;
  if (a64) message.max_lanes = 8;
  const std::vector<Operand> old = selector.builder().send(message, std::move(payload), returns ? 1 : 0, operand.type);
  if (returns) selector.define(call, old);
}

void select_fence(Selector& selector, const llvm::CallInst& call) {
  const auto fence = [&](uint32_t surface) {
    const uint32_t control = msg::kType(msg::Port0::Fence) | msg::kFenceCommit(1) | msg::kSurface(surface);
    selector.builder().emit(Opcode::Fence, Type::UD, {Operand::number(control)}, hw::kRegisterBytes);
  };
  const uint32_t flags = constant_argument(call, 0);
  if ((flags & ~(kLocalFenceFlag | kImageFenceFlag)) != 0) fence(0);
  if ((flags & kImageFenceFlag) != 0) select_image_fence(selector);
  // Where local memory is part of L3 its messages arrive in order, and Intel's compiler sends no fence for it either.
  if ((flags & kLocalFenceFlag) != 0 && selector.platform().has_separate_local_memory) fence(msg::kLocalMemorySurface);
}

}  // namespace cruller::isel
