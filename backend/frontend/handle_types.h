#pragma once

namespace llvm {
class Module;
}

namespace cruller::frontend {

// Gives images, samplers and events the pointer types that the SPIR-V translator gives them, in place
// of Clang's opaque types, so that units from the two can call each other and the same built-ins.
void use_pointers_for_handles(llvm::Module& module);

}  // namespace cruller::frontend
