// The driver's own kernels, which the build compiles from the sources in this folder.
#pragma once

#include <string_view>

namespace cruller::kernels {

// The program binary for the family with this short name. Defined in a file that embed.cmake writes.
std::string_view runtime_binary(std::string_view family);

}  // namespace cruller::kernels
