// A call stores its arguments with the types that they have, whatever the format says. The host
// matches the two, so no format can make a kernel or the host read or write out of bounds.
//
//   %r = printf("%s: %d", "x", %n)  =>  %at = atomic add used_bytes, 8
//                                       records[min(%at, capacity)] = index of this call
//                                       if (%at + 8 <= capacity) { records[%at + 4] = %n; %r = 0 }
//                                       else { count the loss; %r = -1 }
#include "backend/middle/printf.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cstddef>

#include "abi/compile_error.h"
#include "abi/printf_format.h"
#include "backend/middle/address_spaces.h"

namespace cruller::middle {
namespace {

using Kind = abi::PrintfArgument::Kind;

constexpr llvm::Align kWordAlignment = llvm::Align::Constant<abi::kPrintfWordBytes>();

struct Record {
  abi::PrintfCall call;
  llvm::SmallVector<std::pair<llvm::Value*, uint32_t>> stores;  // Each value, and its offset.
  uint32_t bytes = abi::kPrintfWordBytes;
};

abi::PrintfArgument add_operand(Record& record, const llvm::CallInst& call, unsigned index, bool is_string) {
  llvm::Value* value = call.getArgOperand(index);
  if (llvm::StringRef text; is_string && value->getType()->isPointerTy() && llvm::getConstantStringInfo(value, text)) {
    return {.kind = Kind::Literal, .literal = text.str()};
  }
  if (call.isByValArgument(index)) return {};
  // The host promotes floats, which saves room and needs no doubles on the GPU.
  while (auto* promotion = llvm::dyn_cast<llvm::FPExtInst>(value)) value = promotion->getOperand(0);

  const llvm::Type* element = value->getType()->getScalarType();
  abi::PrintfArgument argument{.element_bytes = static_cast<uint8_t>(element->getScalarSizeInBits() / 8)};
  if (element->isPointerTy()) {
    argument.kind = element->getPointerAddressSpace() == kConstantSpace ? Kind::ConstantPointer : Kind::Pointer;
    argument.element_bytes = sizeof(uint64_t);
  } else if (element->isIEEELikeFPTy() || element->isIntegerTy()) {
    argument.kind = element->isIntegerTy() ? Kind::Integer : Kind::Float;
  }
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  const unsigned lanes = vector ? vector->getNumElements() : 1;
  if (argument.kind == Kind::Unprintable || argument.element_bytes == 0 || argument.element_bytes > 8 || lanes > 16) {
    return {};
  }
  argument.lanes = lanes;
  record.stores.emplace_back(value, record.bytes);
  record.bytes += argument.recorded_bytes();
  return argument;
}

Record lay_out(const llvm::CallInst& call) {
  Record record;
  record.call.format = add_operand(record, call, 0, true);
  // A format that is chosen at run time may use any argument in any way.
  std::string letters(record.call.format.kind == Kind::Literal ? 0 : call.arg_size(), '?');
  for (const abi::FormatPiece& piece : abi::parse_format(record.call.format.literal)) {
    if (piece.conversion) letters += piece.conversion->letter;
  }
  for (unsigned i = 1; i < call.arg_size() && i <= letters.size(); ++i) {
    record.call.arguments.push_back(add_operand(record, call, i, letters[i - 1] == 's'));
  }
  if (record.bytes > abi::kMaxPrintfRecordBytes) {
    throw abi::CompileError("a printf in '" + call.getFunction()->getName().str() + "' has more than " +
                            std::to_string(abi::kMaxPrintfRecordBytes) + " bytes of arguments, which is the limit");
  }
  return record;
}

void expand(llvm::CallInst& call, const Record& record, uint32_t index, llvm::FunctionCallee buffer_function) {
  llvm::IRBuilder<> builder(&call);
  llvm::Value* buffer = builder.CreateCall(buffer_function);
  const auto at = [&](llvm::Value* base, uint64_t offset) {
    return builder.CreateInBoundsPtrAdd(base, builder.getInt64(offset));
  };
  const auto update = [&](size_t field, llvm::AtomicRMWInst::BinOp operation, uint32_t operand) {
    return builder.CreateAtomicRMW(operation, at(buffer, field), builder.getInt32(operand), kWordAlignment,
                                   llvm::AtomicOrdering::Monotonic);
  };

  llvm::Value* offset = update(offsetof(abi::PrintfHeader, used_bytes), llvm::AtomicRMWInst::Add, record.bytes);
  llvm::Value* clamped =
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, offset, builder.getInt32(abi::kPrintfCapacityBytes));
  llvm::Value* start = builder.CreateInBoundsPtrAdd(at(buffer, sizeof(abi::PrintfHeader)),
                                                    builder.CreateZExt(clamped, builder.getInt64Ty()));
  builder.CreateAlignedStore(builder.getInt32(index), start, kWordAlignment);
  llvm::Value* is_lost = builder.CreateICmpUGT(offset, builder.getInt32(abi::kPrintfCapacityBytes - record.bytes));
  call.replaceAllUsesWith(builder.CreateSExt(is_lost, call.getType()));

  llvm::Instruction* lost = nullptr;
  llvm::Instruction* kept = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(is_lost, call.getIterator(), &lost, &kept);
  builder.SetInsertPoint(lost);
  update(offsetof(abi::PrintfHeader, lost_records), llvm::AtomicRMWInst::Add, 1);
  // The buffer stays full, and the count cannot wrap however many more calls come.
  update(offsetof(abi::PrintfHeader, used_bytes), llvm::AtomicRMWInst::UMin, abi::kPrintfCapacityBytes);
  builder.SetInsertPoint(kept);
  for (auto [value, position] : record.stores) {
    if (value->getType()->isPointerTy()) value = builder.CreatePtrToInt(value, builder.getInt64Ty());
    builder.CreateAlignedStore(value, at(start, position), kWordAlignment);
  }
  call.eraseFromParent();
}

}  // namespace

abi::PrintfCall describe_printf(const llvm::CallInst& call) { return lay_out(call).call; }

std::vector<abi::PrintfCall> expand_printf(llvm::Module& module) {
  llvm::Function* printf = module.getFunction("printf");
  if (!printf || !printf->isDeclaration()) return {};
  llvm::FunctionCallee buffer_function =
      module.getOrInsertFunction(kPrintfBufferFunction, llvm::PointerType::get(module.getContext(), kGlobalSpace));
  auto* declaration = llvm::cast<llvm::Function>(buffer_function.getCallee());
  declaration->setDoesNotAccessMemory();
  declaration->setDoesNotThrow();
  declaration->setWillReturn();

  std::vector<llvm::CallInst*> calls;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call && call->getCalledOperand() == printf) calls.push_back(call);
    }
  }
  std::vector<abi::PrintfCall> table;
  // Last first, so that splitting a block moves only the instructions up to the next call.
  for (llvm::CallInst* call : llvm::reverse(calls)) {
    if (call->arg_empty() || !call->getType()->isIntegerTy(32)) {
      throw abi::CompileError("printf is declared with a type other than 'int (constant char *, ...)'");
    }
    Record record = lay_out(*call);
    expand(*call, record, table.size(), buffer_function);
    table.push_back(std::move(record.call));
  }
  if (printf->use_empty()) printf->eraseFromParent();
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (variable.hasPrivateLinkage() && variable.use_empty()) variable.eraseFromParent();
  }
  return table;
}

}  // namespace cruller::middle
