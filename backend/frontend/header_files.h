// The files that Clang sees: Cruller's own and the embedded headers in memory, and the rest on disk.
#pragma once

#include <llvm/ADT/IntrusiveRefCntPtr.h>

#include <vector>

#include "abi/protocol.h"

namespace llvm::vfs {
class FileSystem;
}

namespace cruller::frontend {

inline constexpr const char* kEmbeddedDirectory = "/<embedded>";
inline constexpr const char* kBaseHeader = "/<cruller>/opencl-c-base.h";

// Appends every path that is looked up on disk to `dependencies`. Both arguments must outlive its use.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> make_file_system(const std::vector<abi::SourceFile>& embedded,
                                                                 std::vector<abi::Dependency>& dependencies);

}  // namespace cruller::frontend
