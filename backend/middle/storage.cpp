// Places a kernel's local variables, and the private ones that did not become values.

#include <llvm/Analysis/StackLifetime.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "abi/compile_error.h"
#include "backend/middle/address_spaces.h"
#include "backend/middle/memory.h"
#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

uint32_t checked_size(uint64_t bytes, const abi::Kernel& kernel, const char* memory) {
  if (bytes <= INT32_MAX) return bytes;
  throw abi::CompileError("kernel '" + kernel.name + "' needs " + std::to_string(bytes) + " bytes of " + memory +
                          " memory, which no GPU has");
}

uint64_t place_local_variables(std::vector<const GlobalVariable*> variables, StorageOffsets& offsets) {
  const auto alignment = [](const GlobalVariable* variable) {
    return variable->getAlign().value_or(variable->getDataLayout().getABITypeAlign(variable->getValueType()));
  };
  std::ranges::sort(variables, std::greater(), [&](const auto* variable) { return alignment(variable).value(); });
  uint64_t end = 0;
  for (const GlobalVariable* variable : variables) {
    offsets[variable] = alignTo(end, alignment(variable));
    end = offsets[variable] + variable->getDataLayout().getTypeAllocSize(variable->getValueType());
  }
  return end;
}

// Variables that are never alive together share a slot, as those of a function inlined many times do.
uint64_t place_private_variables(const Function& function, std::vector<const AllocaInst*> variables,
                                 StorageOffsets& offsets) {
  if (variables.empty()) return 0;
  const auto size = [&](const AllocaInst* variable) -> uint64_t {
    const std::optional<TypeSize> bytes = variable->getAllocationSize(function.getDataLayout());
    if (!bytes) throw abi::CompileError("arrays of variable length are not supported");
    return std::max<uint64_t>(*bytes, 1);
  };
  std::ranges::sort(variables, std::greater(), size);
  StackLifetime lifetimes(function, variables, StackLifetime::LivenessType::May);
  lifetimes.run();

  struct Slot {
    uint64_t offset;
    StackLifetime::LiveRange in_use;
  };
  std::vector<Slot> slots;
  uint64_t end = 0;
  for (const AllocaInst* variable : variables) {
    const StackLifetime::LiveRange& alive = lifetimes.getLiveRange(variable);
    const Align alignment = std::max(variable->getAlign(), Align(4));
    const auto free = find_if(
        slots, [&](const Slot& slot) { return isAligned(alignment, slot.offset) && !slot.in_use.overlaps(alive); });
    if (free != slots.end()) {
      free->in_use.join(alive);
      offsets[variable] = free->offset;
    } else {
      slots.push_back({alignTo(end, alignment), alive});
      offsets[variable] = slots.back().offset;
      end = slots.back().offset + size(variable);
    }
  }
  return alignTo(end, 4);
}

}  // namespace

// Nothing can observe such a variable. Floats stay in memory, where `volatile` is the usual way to force a rounding.
void relax_private_volatiles(Function& function) {
  for (Instruction& instruction : function.getEntryBlock()) {
    auto* variable = dyn_cast<AllocaInst>(&instruction);
    if (!variable || !variable->getAllocatedType()->isIntegerTy()) continue;
    for (User* user : variable->users()) {
      if (auto* load = dyn_cast<LoadInst>(user)) load->setVolatile(false);
      if (auto* store = dyn_cast<StoreInst>(user); store && store->getPointerOperand() == variable)
        store->setVolatile(false);
    }
  }
}

StorageOffsets lay_out_storage(Function& function, abi::Kernel& kernel) {
  StorageOffsets offsets;
  std::vector<const AllocaInst*> private_variables;
  std::vector<const GlobalVariable*> local_variables;
  for (const Instruction& instruction : instructions(function)) {
    if (const auto* variable = dyn_cast<AllocaInst>(&instruction)) private_variables.push_back(variable);
    for (const Value* operand : instruction.operand_values()) {
      const auto* variable = dyn_cast<GlobalVariable>(operand);
      if (variable && variable->getAddressSpace() == kLocalSpace && offsets.try_emplace(variable).second) {
        local_variables.push_back(variable);
      }
    }
  }
  kernel.local_bytes = checked_size(place_local_variables(std::move(local_variables), offsets), kernel, "local");
  kernel.private_bytes =
      checked_size(place_private_variables(function, std::move(private_variables), offsets), kernel, "private");
  return offsets;
}

}  // namespace cruller::middle
