cruller_component(middle . cruller_llvm LLVMInstCombine LLVMScalarOpts LLVMVectorize LLVMipo LLVMDemangle)
