#include "backend/middle/program_data.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include "abi/compile_error.h"
#include "backend/middle/address_spaces.h"

namespace cruller::middle {
namespace {

using namespace llvm;

constexpr uint64_t kMaxDataBytes = uint64_t{1} << 31;

class InitializerWriter {
 public:
  InitializerWriter(const GlobalVariable& variable, ProgramLayout& layout)
      : variable_(variable), types_(variable.getDataLayout()), layout_(layout) {}

  void write(const Constant& value, uint64_t offset) {
    if (value.isNullValue() || isa<UndefValue>(value)) return;
    Type* type = value.getType();
    if (const auto* sequence = dyn_cast<ConstantDataSequential>(&value)) {
      copy(sequence->getRawDataValues(), layout_.data.initial_bytes.begin() + static_cast<ptrdiff_t>(offset));
    } else if (auto* structure = dyn_cast<StructType>(type)) {
      const StructLayout* fields = types_.getStructLayout(structure);
      for (unsigned i = 0; const Constant* field = value.getAggregateElement(i); ++i) {
        write(*field, offset + fields->getElementOffset(i));
      }
    } else if (type->isArrayTy() || type->isVectorTy()) {
      for (unsigned i = 0; const Constant* element = value.getAggregateElement(i); ++i) {
        write(*element, offset + i * types_.getTypeAllocSize(element->getType()));
      }
    } else if (const auto* integer = dyn_cast<ConstantInt>(&value)) {
      write_bits(integer->getValue(), offset);
    } else if (const auto* real = dyn_cast<ConstantFP>(&value)) {
      write_bits(real->getValue().bitcastToAPInt(), offset);
    } else {
      write_address(value, offset);
    }
  }

 private:
  void write_bits(const APInt& bits, uint64_t offset) {
    StoreIntToMemory(bits, &layout_.data.initial_bytes[offset], divideCeil(bits.getBitWidth(), 8));
  }

  // An address is a variable or a number, under casts and constant displacements.
  void write_address(const Constant& value, uint64_t offset) {
    APInt address(64, 0);
    const Value* base = &value;
    while (const auto* expression = dyn_cast<ConstantExpr>(base)) {
      if (const auto* element = dyn_cast<GEPOperator>(expression)) {
        if (!element->accumulateConstantOffset(types_, address)) refuse();
      } else if (expression->getOpcode() == Instruction::Add && isa<ConstantInt>(expression->getOperand(1))) {
        address += cast<ConstantInt>(expression->getOperand(1))->getSExtValue();
      } else if (!expression->isCast()) {
        refuse();
      }
      base = expression->getOperand(0);
    }
    if (types_.getTypeStoreSize(value.getType()) != 8) refuse();
    if (const auto* number = dyn_cast<ConstantInt>(base)) {
      address += number->getZExtValue();
    } else if (!isa<ConstantPointerNull>(base)) {
      const auto target = layout_.offsets.find(dyn_cast<GlobalVariable>(base));
      if (target == layout_.offsets.end()) refuse();
      address += target->second;
      layout_.data.self_pointers.push_back(offset);
    }
    write_bits(address, offset);
  }

  [[noreturn]] void refuse() const {
    throw abi::CompileError("the initializer of '" + variable_.getName().str() +
                            "' is neither a constant nor the address of a program-scope variable");
  }

  const GlobalVariable& variable_;
  const DataLayout& types_;
  ProgramLayout& layout_;
};

bool needs_storage(GlobalVariable& variable) {
  variable.removeDeadConstantUsers();
  if (variable.getAddressSpace() == kLocalSpace || variable.getName().starts_with("llvm.")) return false;
  if (variable.use_empty()) return variable.getAddressSpace() == kGlobalSpace && variable.hasInitializer();
  if (!variable.hasInitializer()) {
    throw abi::CompileError("variable '" + variable.getName().str() + "' is used but never defined");
  }
  return true;
}

bool starts_as_zero(const GlobalVariable* variable) {
  return variable->getInitializer()->isNullValue() || isa<UndefValue>(variable->getInitializer());
}

}  // namespace

ProgramLayout lay_out_program_data(Module& module) {
  std::vector<GlobalVariable*> variables;
  for (GlobalVariable& variable : module.globals()) {
    if (needs_storage(variable)) variables.push_back(&variable);
  }
  // Zeros go last, where the program's binary need not hold them.
  std::ranges::partition(variables, std::not_fn(starts_as_zero));

  ProgramLayout layout;
  abi::ProgramData& data = layout.data;
  const DataLayout& types = module.getDataLayout();
  uint64_t initialized_bytes = 0;
  for (const GlobalVariable* variable : variables) {
    const uint64_t size = types.getTypeAllocSize(variable->getValueType());
    const uint64_t offset = alignTo(data.size, std::max(types.getPreferredAlign(variable), Align(4)));
    layout.offsets[variable] = offset;
    data.size = offset + std::max<uint64_t>(size, 1);
    if (data.size > kMaxDataBytes) throw abi::CompileError("program-scope variables exceed the limit of 2 GiB");
    if (variable->getAddressSpace() == kGlobalSpace) data.variable_bytes += size;
    if (!starts_as_zero(variable)) initialized_bytes = data.size;
  }
  data.size = alignTo(data.size, 4);
  data.initial_bytes.resize(initialized_bytes);
  for (const GlobalVariable* variable : variables) {
    InitializerWriter(*variable, layout).write(*variable->getInitializer(), layout.offsets[variable]);
  }
  return layout;
}

}  // namespace cruller::middle
