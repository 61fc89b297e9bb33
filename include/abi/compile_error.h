#pragma once

#include <stdexcept>

namespace cruller::abi {

// Fails a build. The message goes to the build log, so it speaks to the author of the kernel.
class CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cruller::abi
