#pragma once

#include <vector>

#include "abi/printf.h"

namespace llvm {
class CallInst;
class Module;
}  // namespace llvm

namespace cruller::middle {

// Takes nothing and returns a global pointer to the launch's buffer.
inline constexpr const char* kPrintfBufferFunction = "cruller.printf_buffer";

// Turns each printf of a linked, unoptimised module into code that writes a record (abi/printf.h),
// and returns the table by which the host reads them. Run it before making a middle::Program, so
// that no optimisation sees a printf, and literals take no room in the program's data.
std::vector<abi::PrintfCall> expand_printf(llvm::Module& module);

// The row that a call with a format would have in that table.
abi::PrintfCall describe_printf(const llvm::CallInst& call);

}  // namespace cruller::middle
