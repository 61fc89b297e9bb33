// Arguments passed by value are slices of the launch's constants.

#include <llvm/IR/Module.h>

#include "backend/middle/kernel_interface.h"
#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {

using namespace llvm;

// The copy is made of raw words, not of fields, because a union's type describes only one of its
// members. It vanishes unless the kernel indexes it with a variable.
void copy_struct_arguments(Function& kernel, KernelInterface& interface) {
  Builder builder(&kernel.getEntryBlock().front());
  for (Argument& argument : kernel.args()) {
    if (!argument.hasByValAttr() || argument.use_empty()) continue;
    AllocaInst* copy = builder.CreateAlloca(argument.getParamByValType());
    copy->setAlignment(std::max({copy->getAlign(), argument.getParamAlign().valueOrOne(), Align(4)}));
    argument.replaceAllUsesWith(copy);
    const uint32_t size = interface.kernel().arguments[argument.getArgNo()].size;
    for (uint32_t offset = 0, step = 0; offset < size; offset += step) {
      step = size - offset >= 4 ? 4 : 1;
      Value* word = interface.constant(builder, builder.getIntNTy(8 * step), abi::ConstantKind::ArgumentValue,
                                       argument.getArgNo(), offset);
      builder.CreateStore(word, builder.CreateConstInBoundsGEP1_32(builder.getInt8Ty(), copy, offset));
    }
  }
}

Function& lower_value_arguments(Function& kernel, KernelInterface& interface) {
  Builder builder(kernel.getContext());
  for (Argument& argument : kernel.args()) {
    if (argument.use_empty()) continue;
    Type* element = argument.getType()->getScalarType();
    if (!element->isIntegerTy() && !element->isFloatingPointTy()) refuse(*cast<Instruction>(argument.user_back()));
    const auto* vector = dyn_cast<FixedVectorType>(argument.getType());
    builder.SetInsertPoint(&kernel.getEntryBlock().front());
    Parts elements;
    for (unsigned i = 0; i < (vector ? vector->getNumElements() : 1); ++i) {
      elements.push_back(interface.constant(builder, element, abi::ConstantKind::ArgumentValue, argument.getArgNo(),
                                            i * bit_size(&argument) / 8));
    }
    forward_elements(builder, argument, elements);
  }

  Function* lowered = Function::Create(FunctionType::get(builder.getVoidTy(), false), Function::ExternalLinkage, "",
                                       kernel.getParent());
  lowered->takeName(&kernel);
  lowered->setConvergent();
  lowered->addFnAttrs(AttrBuilder(kernel.getContext(), kernel.getAttributes().getFnAttrs()));
  lowered->splice(lowered->begin(), &kernel);
  kernel.eraseFromParent();
  return *lowered;
}

}  // namespace cruller::middle
