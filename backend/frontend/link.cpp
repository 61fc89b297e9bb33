#include "backend/frontend/link.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "abi/compile_error.h"
#include "backend/frontend/handle_types.h"
#include "backend/middle/address_spaces.h"
#include "backend/middle/inlining.h"

namespace cruller::frontend {
namespace {

using middle::quoted_name;

struct Symbol {
  llvm::SmallVector<llvm::StringRef, 1> defined_in;
  llvm::SmallVector<llvm::StringRef, 1> used_in;
  bool is_builtin = true;
};
using Symbols = llvm::StringMap<Symbol>;

class Problems {
 public:
  void add(const llvm::Twine& problem) { lines_.push_back(problem.str()); }

  void throw_if_any() {
    if (lines_.empty()) return;
    llvm::sort(lines_);
    lines_.erase(llvm::unique(lines_), lines_.end());
    throw abi::CompileError(llvm::join(lines_, "\nerror: "));
  }

 private:
  std::vector<std::string> lines_;
};

bool is_kernel(const llvm::GlobalValue& value) {
  const auto* function = llvm::dyn_cast<llvm::Function>(&value);
  return function && !function->isDeclaration() && function->getCallingConv() == llvm::CallingConv::SPIR_KERNEL;
}

bool is_builtin(const llvm::GlobalValue& value) {
  const auto* function = llvm::dyn_cast<llvm::Function>(&value);
  return function && !function->hasFnAttribute(kUserDeclaredAttribute);
}

Symbols collect_symbols(const std::vector<NamedModule>& units) {
  Symbols symbols;
  for (const NamedModule& unit : units) {
    for (const llvm::GlobalValue& value : unit.module->global_values()) {
      if (value.hasLocalLinkage()) continue;
      Symbol& symbol = symbols[value.getName()];
      if (value.isDeclaration()) {
        symbol.used_in.push_back(unit.name);
        symbol.is_builtin &= is_builtin(value);
      } else if (value.hasExternalLinkage()) {
        symbol.defined_in.push_back(unit.name);
      }
    }
  }
  Problems problems;
  for (const auto& [name, symbol] : symbols) {
    if (symbol.defined_in.size() < 2) continue;
    problems.add("duplicate symbol " + quoted_name(name) + ", defined in " + llvm::join(symbol.defined_in, " and in "));
  }
  problems.throw_if_any();
  return symbols;
}

std::unique_ptr<llvm::Module> merge(std::vector<NamedModule>& units) {
  if (units.size() == 1) return std::move(units[0].module);
  for (const NamedModule& unit : units) use_pointers_for_handles(*unit.module);
  std::unique_ptr<llvm::Module> program = std::move(units[0].module);

  std::string diagnostics;
  program->getContext().setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo* info, void* text) {
        llvm::raw_string_ostream stream(*static_cast<std::string*>(text));
        llvm::DiagnosticPrinterRawOStream printer(stream);
        if (info->getSeverity() == llvm::DS_Error) info->print(printer);
      },
      &diagnostics);
  llvm::Linker linker(*program);
  for (NamedModule& unit : llvm::drop_begin(units)) {
    if (linker.linkInModule(std::move(unit.module))) {
      throw abi::CompileError("cannot link " + unit.name + ": " + diagnostics);
    }
  }
  program->getContext().setDiagnosticHandlerCallBack(nullptr);
  return program;
}

// A kernel from SPIR-V may have no twin, and SPIR-V may call any kernel by its own name.
void connect_kernel_calls(llvm::Module& module) {
  for (llvm::Function& kernel : llvm::make_filter_range(module, is_kernel)) {
    llvm::Function* twin = module.getFunction(std::string(middle::kKernelBodyPrefix) + kernel.getName().str());
    if (twin && twin->isDeclaration() && twin->getFunctionType() == kernel.getFunctionType()) {
      twin->replaceAllUsesWith(&kernel);
    }
    for (llvm::User* user : kernel.users()) {
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(user)) call->setCallingConv(kernel.getCallingConv());
    }
  }
}

// Program-scope variables stay, used or not: they count towards the program's reported size.
void drop_unreachable(llvm::Module& module) {
  llvm::SetVector<const llvm::Constant*> reached;
  for (const llvm::GlobalValue& value : module.global_values()) {
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&value);
    if (is_kernel(value) ||
        (variable && variable->hasInitializer() && variable->getAddressSpace() == middle::kGlobalSpace)) {
      reached.insert(&value);
    }
  }
  const auto reach_operands = [&](const llvm::User& user) {
    for (const llvm::Value* operand : user.operand_values()) {
      const auto* constant = llvm::dyn_cast_or_null<llvm::Constant>(operand);
      if (constant && !llvm::isa<llvm::ConstantData>(constant)) reached.insert(constant);
    }
  };
  for (size_t i = 0; i < reached.size(); ++i) {
    reach_operands(*reached[i]);
    if (const auto* function = llvm::dyn_cast<llvm::Function>(reached[i])) {
      llvm::for_each(llvm::instructions(*function), reach_operands);
    }
  }

  std::vector<llvm::GlobalValue*> dead;
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!reached.contains(&value)) dead.push_back(&value);
  }
  for (llvm::GlobalValue* value : dead) {
    auto* function = llvm::dyn_cast<llvm::Function>(value);
    function ? function->dropAllReferences() : value->dropAllReferences();
  }
  for (llvm::GlobalValue* value : dead) {
    value->removeDeadConstantUsers();
    value->eraseFromParent();
  }
}

// A variable that another unit took for a function is called through a cast.
bool is_used_as_defined(const llvm::Value& value) {
  const auto* function = llvm::dyn_cast<llvm::Function>(&value);
  return llvm::all_of(value.uses(), [&](const llvm::Use& use) {
    if (llvm::isa<llvm::ConstantExpr>(use.getUser())) return is_used_as_defined(*use.getUser());
    const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    if (!call || !call->isCallee(&use)) return !function;
    return function && call->getFunctionType() == function->getFunctionType() &&
           call->getCallingConv() == function->getCallingConv();
  });
}

void check_uses(const llvm::Module& module, const Symbols& symbols) {
  Problems problems;
  for (const llvm::GlobalValue& value : module.global_values()) {
    const auto found = symbols.find(value.getName());
    if (value.hasLocalLinkage() || found == symbols.end()) continue;
    const Symbol& symbol = found->second;
    if (value.isDeclaration() && !symbol.is_builtin) {
      problems.add("undefined symbol " + quoted_name(value.getName()) + ", used in " +
                   llvm::join(symbol.used_in, " and in "));
    } else if (!value.isDeclaration() && !symbol.used_in.empty() && !is_used_as_defined(value)) {
      problems.add("conflicting types for " + quoted_name(value.getName()) + ", defined in " +
                   llvm::join(symbol.defined_in, "") + " and used in " + llvm::join(symbol.used_in, " and in "));
    }
  }
  problems.throw_if_any();
}

}  // namespace

std::string write_bitcode(const llvm::Module& module) {
  // WriteBitcodeToFile would add a symbol table, which needs a registered target.
  llvm::SmallVector<char, 0> buffer;
  llvm::BitcodeWriter writer(buffer);
  writer.writeModule(module);
  writer.writeStrtab();
  return {buffer.begin(), buffer.end()};
}

std::unique_ptr<llvm::Module> read_bitcode(llvm::LLVMContext& context, const abi::Unit& unit) {
  auto module = llvm::parseBitcodeFile(llvm::MemoryBufferRef(unit.bitcode, unit.name), context);
  if (!module) throw abi::CompileError("cannot read " + unit.name + ": " + llvm::toString(module.takeError()));
  return std::move(*module);
}

void check_definitions(const std::vector<NamedModule>& units) { collect_symbols(units); }

std::unique_ptr<llvm::Module> link_executable(std::vector<NamedModule> units) {
  const Symbols symbols = collect_symbols(units);
  std::unique_ptr<llvm::Module> module = merge(units);
  connect_kernel_calls(*module);
  drop_unreachable(*module);
  check_uses(*module, symbols);
  for (llvm::GlobalValue& value : module->global_values()) {
    if (value.isDeclaration() || value.hasLocalLinkage() || is_kernel(value)) continue;
    value.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  return module;
}

}  // namespace cruller::frontend
