#pragma once

#include <string>

#include "abi/protocol.h"
#include "hw/platform.h"

namespace llvm {
class Module;
}

namespace cruller::frontend {

// Takes a linked module through the middle and back ends. Appends the listing that `request` asks for.
abi::Executable generate(llvm::Module& module, const hw::Platform& platform, const abi::UnitOptions& options,
                         const abi::Request& request, std::string& listing);

}  // namespace cruller::frontend
