// The Cruller that this command is a part of.
#pragma once

#include <filesystem>
#include <string>

namespace cruller::tools {

// Where the driver, the compiler and the simulator lie, in a build tree as in an installed one.
std::filesystem::path private_directory();

// "0.1.0+3f2a9c41d07e (LLVM 22.1.8)", of which the first word is CL_DRIVER_VERSION.
std::string version();

}  // namespace cruller::tools
