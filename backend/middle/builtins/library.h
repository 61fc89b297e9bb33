// The built-ins that are written in OpenCL C: kernels/builtins and what we take from libclc.
#pragma once

#include <span>
#include <string_view>

namespace cruller::middle::builtins {

// The library comes in parts, so that a program reads only those that it uses.
struct LibraryPart {
  std::string_view bitcode;
  std::span<const std::string_view> functions;  // Sorted.
};

// Defined in a file that kernels/builtins/build_library.py writes.
std::span<const LibraryPart> library_parts();

}  // namespace cruller::middle::builtins
