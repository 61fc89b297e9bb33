// The render node, as the shim's two halves share it: paths.cpp opens it, and node.cpp serves it.
#pragma once

#include <dlfcn.h>
#include <sys/stat.h>

#include "sim/machine/machine.h"

#define CRULLER_INTERPOSE extern "C" [[gnu::visibility("default")]]

// The C library's own definition of a function that the shim replaces.
// No guarded static: a sanitizer's run-time may get here before the C++ one can be used.
#define CRULLER_NEXT(function)                                                                \
  [] {                                                                                        \
    static void* found = nullptr;                                                             \
    return reinterpret_cast<decltype(&function)>(cruller::sim::shim::next(found, #function)); \
  }()

namespace cruller::sim::shim {

inline void* next(void*& address, const char* name) {
  void* found = __atomic_load_n(&address, __ATOMIC_RELAXED);
  if (found == nullptr) __atomic_store_n(&address, found = dlsym(RTLD_NEXT, name), __ATOMIC_RELAXED);
  return found;
}

inline constexpr unsigned kNodeMajor = 226;
inline constexpr unsigned kNodeMinor = 128;

// An open node is an empty memory file with this odd mode, by which it is known after dup(), fork() or exec().
inline constexpr mode_t kNodeFileMode = S_IFREG | S_ISVTX | 0615;

inline bool is_node_file(const struct stat& status) { return status.st_nlink == 0 && status.st_mode == kNodeFileMode; }

const Machine& machine();

// Like open().
int open_node(int flags);

}  // namespace cruller::sim::shim
