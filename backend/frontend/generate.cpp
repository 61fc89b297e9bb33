#include "backend/frontend/generate.h"

#include "abi/compile_error.h"

namespace cruller::frontend {

abi::Executable generate(llvm::Module&, const hw::Platform&, const abi::UnitOptions&, const abi::Request&,
                         std::string&) {
  throw abi::CompileError("code generation is not available");
}

}  // namespace cruller::frontend
