#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace cruller::frontend {

// Returns task(0) to task(count - 1), sharing the tasks between this process and up to `helpers`
// forks of it. Threads would not do, because one LLVM context serves one thread.
//
// What a helper fails to do is done again here, so errors reach the caller as if there were no helpers.
std::vector<std::string> map_in_processes(size_t count, size_t helpers, const std::function<std::string(size_t)>& task);

// How many processors this process may run on.
size_t processor_count();

}  // namespace cruller::frontend
