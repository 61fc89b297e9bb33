// Runs one job: Clang, the linker, the middle end and the code generator.
#pragma once

#include <string_view>

#include "abi/protocol.h"

namespace cruller::frontend {

// Made for a process that exits afterwards: it frees little of what it allocates.
abi::Response run_job(const abi::Request& request);

// Clang and LLVM cannot be unwound. When they cannot go on, one of these is called and must not return.
struct FatalHandlers {
  void (*out_of_memory)();
  void (*error)(std::string_view message);
};

void set_fatal_handlers(const FatalHandlers& handlers);

}  // namespace cruller::frontend
