#include "backend/frontend/handle_types.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "backend/middle/address_spaces.h"

namespace cruller::frontend {
namespace {

using namespace llvm;

// OpenCL C allows no handle in a structure.
class HandleTypes : public ValueMapTypeRemapper {
 public:
  Type* remapType(Type* type) override {
    if (const auto* handle = dyn_cast<TargetExtType>(type)) {
      const int space = StringSwitch<int>(handle->getName())
                            .Cases({"spirv.Image", "spirv.SignedImage"}, middle::kGlobalSpace)
                            .Case("spirv.Sampler", middle::kConstantSpace)
                            .Case("spirv.Event", middle::kPrivateSpace)
                            .Default(-1);
      return space < 0 ? type : PointerType::get(type->getContext(), space);
    }
    if (type->isArrayTy()) return ArrayType::get(remapType(type->getArrayElementType()), type->getArrayNumElements());
    const auto* function = dyn_cast<FunctionType>(type);
    if (!function) return type;
    const auto parameters = map_to_vector(function->params(), [&](Type* parameter) { return remapType(parameter); });
    return FunctionType::get(remapType(function->getReturnType()), parameters, function->isVarArg());
  }
};

// A function's type cannot change, so a new function takes its place and its body.
void retype(Function& old, FunctionType* type) {
  Function* function = Function::Create(type, old.getLinkage(), old.getAddressSpace());
  old.getParent()->getFunctionList().insert(old.getIterator(), function);
  function->takeName(&old);
  function->copyAttributesFrom(&old);
  function->copyMetadata(&old, 0);
  function->splice(function->begin(), &old);
  for (auto [before, after] : zip(old.args(), function->args())) {
    before.mutateType(after.getType());
    before.replaceAllUsesWith(&after);
  }
  old.replaceAllUsesWith(function);
  old.eraseFromParent();
}

}  // namespace

void use_pointers_for_handles(Module& module) {
  HandleTypes types;
  for (Function& function : make_early_inc_range(module)) {
    auto* type = cast<FunctionType>(types.remapType(function.getFunctionType()));
    if (type != function.getFunctionType()) retype(function, type);
  }
  ValueToValueMapTy values;
  ValueMapper mapper(values, RF_IgnoreMissingLocals | RF_NoModuleLevelChanges, &types);
  for (Function& function : module) mapper.remapFunction(function);
}

}  // namespace cruller::frontend
