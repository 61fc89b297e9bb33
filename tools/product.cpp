#include "tools/product.h"

#include <fmt/core.h>

#include "abi/program.h"

namespace cruller::tools {

std::filesystem::path private_directory() {
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  return (self.parent_path() / CRULLER_PRIVATE_LIBDIR_FROM_BINDIR).lexically_normal();
}

std::string version() {
  return fmt::format("{}+{:.12} (LLVM {})", CRULLER_VERSION, abi::compiler_id(), CRULLER_LLVM_VERSION);
}

}  // namespace cruller::tools
