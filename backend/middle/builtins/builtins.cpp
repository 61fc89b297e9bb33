// Replaces each call of a built-in with the code that its recipe emits, and links in the library
// functions that this code calls, which may in turn call built-ins.
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include <algorithm>

#include "abi/compile_error.h"
#include "backend/middle/builtins/floating_point.h"
#include "backend/middle/builtins/library.h"
#include "backend/middle/builtins/recipe.h"
#include "backend/middle/hooks.h"
#include "backend/middle/sub_group_size.h"

namespace cruller::middle::builtins {
namespace {

bool accepts(char letter, const ParameterType& type) {
  if (letter == '-') return true;
  if (type.is_pointer) return letter == 'p';
  const bool is_float = type.kind == TypeKind::Float;
  const bool is_integer = type.kind == TypeKind::Signed || type.kind == TypeKind::Unsigned;
  switch (letter) {
    case 'f':
    case 'F': return is_float;
    case 's': return is_float && type.bits == 32;
    case 'S': return is_float && type.bits <= 32;
    case 'i': return is_integer;
    case 'x': return is_integer && type.lanes == 1;
    case 'n': return is_integer || is_float;
    default: return false;
  }
}

bool matches(const Builtin& builtin, const Signature& signature) {
  std::string_view name = builtin.name;
  if (name.ends_with('*') ? !signature.name.starts_with(name.substr(0, name.size() - 1)) : name != signature.name) {
    return false;
  }
  const std::string_view letters = builtin.parameters.substr(0, builtin.parameters.find('*'));
  const size_t count = signature.parameters.size();
  if (count < letters.size() || (count > letters.size() && !builtin.parameters.ends_with('*'))) return false;
  return std::equal(letters.begin(), letters.end(), signature.parameters.begin(), accepts);
}

const Builtin* find(std::initializer_list<std::span<const Builtin>> tables, const Signature& signature) {
  for (const std::span<const Builtin> table : tables) {
    for (const Builtin& builtin : table) {
      if (matches(builtin, signature)) return &builtin;
    }
  }
  return nullptr;
}

// What a declared function turned out to be.
struct Resolution {
  Signature signature;
  const Builtin* precise = nullptr;
  const Builtin* relaxed = nullptr;
};

Resolution resolve(Signature signature) {
  const Builtin* precise = find(
      {maths_builtins(), integer_builtins(), vector_builtins(), memory_builtins(), sub_group_builtins()}, signature);
  const Builtin* relaxed = find({relaxed_maths_builtins()}, signature);
  return {std::move(signature), precise, relaxed ? relaxed : precise};
}

// The built-in that does the work of an operation which only __builtin_ functions and SPIR-V produce.
std::string_view equivalent_builtin(const llvm::Instruction& instruction) {
  if (instruction.getOpcode() == llvm::Instruction::FRem) return "fmod";
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (!call || !call->getType()->isFPOrFPVectorTy()) return {};
  const llvm::Intrinsic::ID id = call->getIntrinsicID();
  if (id == llvm::Intrinsic::not_intrinsic) return {};
  if (id == llvm::Intrinsic::powi) return "pown";
  constexpr std::string_view kSameName[] = {"acos",  "asin", "atan", "atan2", "cos", "cosh", "exp",  "exp10", "exp2",
                                            "ldexp", "log",  "log2", "log10", "pow", "sin",  "sinh", "tan",   "tanh"};
  const std::string_view name = llvm::Intrinsic::getBaseName(id).substr(sizeof "llvm");
  return llvm::is_contained(kSameName, name) ? name : "";
}

Signature signature_of(std::string_view name, llvm::User::op_range operands) {
  Signature signature{name, {}};
  for (const llvm::Value* operand : operands) {
    const llvm::Type* type = operand->getType();
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    signature.parameters.push_back({type->isFPOrFPVectorTy() ? TypeKind::Float : TypeKind::Signed,
                                    type->getScalarSizeInBits(), vector ? vector->getNumElements() : 1});
  }
  return signature;
}

llvm::User::op_range arguments(llvm::Instruction& instruction) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call ? call->args() : instruction.operands();
}

void replace(llvm::Instruction& instruction, const Expr& result) {
  if (!instruction.getType()->isVoidTy()) instruction.replaceAllUsesWith(result.value());
  instruction.eraseFromParent();
}

bool is_relaxed(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::FPMathOperator>(instruction) && instruction.hasApproxFunc();
}

// Gives a recipe's result the type that the caller expects.
Expr deliver(const Call& call, Expr result) {
  llvm::Type* type = call.result_type;
  if (type->isVoidTy() || result.value()->getType() == type) return result;
  if (result.element().bits == 1 && type->isIntOrIntVectorTy()) {
    const Expr truth(call.builder, result.value(), type->isVectorTy());
    result = truth.to({TypeKind::Signed, type->getScalarSizeInBits()});
  } else if (result.element() == kFloat && type->getScalarType()->isHalfTy()) {
    result = result.to(kHalf);
  }
  if (result.value()->getType() != type) reject(call);
  return result;
}

void expand(llvm::Instruction& site, const Resolution& resolution, const hw::Platform& platform, bool is_exact) {
  llvm::IRBuilder<> builder(&site);
  const Builtin& builtin = is_relaxed(site) ? *resolution.relaxed : *resolution.precise;
  const std::vector<ParameterType>& types = resolution.signature.parameters;
  Call call{builder, resolution.signature, {}, site.getType(), is_exact, platform.has_fused_mad};

  unsigned lanes = 1;
  for (const ParameterType& type : types) lanes = std::max(lanes, type.is_pointer ? 1 : type.lanes);
  for (const auto [index, value] : llvm::enumerate(arguments(site))) {
    const char letter = index < builtin.parameters.size() ? builtin.parameters[index] : '*';
    Expr operand(builder, value, types[index].kind == TypeKind::Signed);
    if ((letter == 'F' || letter == 'S') && operand.element() == kHalf) operand = operand.to(kFloat);
    if (llvm::StringRef("fFsSin").contains(letter) && operand.lanes() == 1) operand = operand.splat(lanes);
    call.operands.push_back(operand);
  }
  if (llvm::StringRef(builtin.name).contains("sub_group")) {
    call_function(builder, kSubGroupsMark, builder.getVoidTy(), {});
  }
  replace(site, deliver(call, builtin.recipe(call)));
}

void divide_exactly(llvm::Instruction& division, const hw::Platform& platform) {
  llvm::IRBuilder<> builder(&division);
  const Expr operands[] = {{builder, division.getOperand(0)}, {builder, division.getOperand(1)}};
  replace(division, each_lane(operands, [&](std::span<const Expr> x) { return exact_divide(x[0], x[1], platform); }));
}

class Expander {
 public:
  Expander(llvm::Module& module, const hw::Platform& platform, const Options& options)
      : module_(module), platform_(platform), options_(options) {}

  void run() {
    bool is_library = false;
    do {
      for (llvm::Function& function : module_) {
        if (!function.isDeclaration() && expanded_.insert(&function).second) expand_all(function, is_library);
      }
      is_library = true;
    } while (link_library());

    for (llvm::Function& function : llvm::make_early_inc_range(module_)) {
      if (function.isDeclaration() && function.use_empty())
        function.eraseFromParent();
      else if (function.getName().starts_with(kLibraryPrefix))
        function.setLinkage(llvm::Function::InternalLinkage);
    }
  }

 private:
  void expand_all(llvm::Function& function, bool is_library) {
    // Backwards, so that splitting a block moves only the instructions since the last split.
    const llvm::SmallVector<llvm::Instruction*, 0> all(llvm::make_pointer_range(llvm::instructions(function)));
    for (llvm::Instruction* instruction : llvm::reverse(all)) {
      // Clang leaves out !fpmath for -cl-fp32-correctly-rounded-divide-sqrt, in each unit separately.
      const auto is_exact = [&] {
        return !is_library && !is_relaxed(*instruction) &&
               (options_.correctly_rounded_divide || !instruction->hasMetadata(llvm::LLVMContext::MD_fpmath));
      };
      if (instruction->getOpcode() == llvm::Instruction::FDiv) {
        if (instruction->getType()->getScalarType()->isFloatTy() && is_exact()) divide_exactly(*instruction, platform_);
      } else if (const Resolution* resolution = resolve_call(*instruction)) {
        expand(*instruction, *resolution, platform_, is_exact());
      } else if (const std::string_view name = equivalent_builtin(*instruction); !name.empty()) {
        const Resolution equivalent = resolve(signature_of(name, arguments(*instruction)));
        if (equivalent.precise) expand(*instruction, equivalent, platform_, false);
      }
    }
  }

  const Resolution* resolve_call(llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || !callee->isDeclaration() || callee->isIntrinsic()) return nullptr;
    const auto [entry, is_new] = resolutions_.try_emplace(callee->getName());
    if (is_new) {
      std::optional<Signature> signature = demangle(entry->first());
      if (signature && signature->parameters.size() == callee->arg_size())
        entry->second = resolve(std::move(*signature));
    }
    return entry->second.precise ? &entry->second : nullptr;
  }

  // Returns whether anything was missing.
  bool link_library() {
    bool linked = false;
    for (const LibraryPart& part : library_parts()) {
      const auto is_wanted = [&](const llvm::Function& function) {
        return function.isDeclaration() &&
               std::ranges::binary_search(part.functions, std::string_view(function.getName()));
      };
      if (llvm::none_of(module_, is_wanted)) continue;
      auto library = llvm::cantFail(llvm::getLazyBitcodeModule({part.bitcode, "built-ins"}, module_.getContext()));
      library->setTargetTriple(module_.getTargetTriple());
      library->setDataLayout(module_.getDataLayout());
      if (llvm::Linker::linkModules(module_, std::move(library), llvm::Linker::LinkOnlyNeeded)) {
        throw abi::CompileError("the built-in functions could not be linked");
      }
      linked = true;
    }
    return linked;
  }

  llvm::Module& module_;
  const hw::Platform& platform_;
  const Options& options_;
  llvm::StringMap<Resolution> resolutions_;
  llvm::DenseSet<const llvm::Function*> expanded_;
};

}  // namespace

Expr Recipe::operator()(const Call& call) const {
  if (const auto* unary = std::get_if<1>(&function_)) return (*unary)(call[0]);
  if (const auto* binary = std::get_if<2>(&function_)) return (*binary)(call[0], call[1]);
  if (const auto* ternary = std::get_if<3>(&function_)) return (*ternary)(call[0], call[1], call[2]);
  return std::get<0>(function_)(call);
}

void reject(const Call& call) {
  throw abi::CompileError("function '" + std::string(call.signature.name) + "' is declared but not defined");
}

}  // namespace cruller::middle::builtins

void cruller::middle::expand_builtins(llvm::Module& module, const hw::Platform& platform, const Options& options) {
  builtins::Expander(module, platform, options).run();
}
