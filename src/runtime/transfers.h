// Copies and fills of buffers, on whichever processor suits them. The ranges are checked.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "src/runtime/command.h"
#include "src/runtime/kernel.h"
#include "src/runtime/memory.h"
#include "src/runtime/queue.h"
#include "src/runtime/region.h"

namespace cruller::runtime {

std::unique_ptr<Command> make_copy(Queue& queue, Buffer& source, const Placement& from, Buffer& target,
                                   const Placement& to, const Extent& extent);

std::unique_ptr<Command> make_fill(Queue& queue, Buffer& target, size_t offset, size_t size, const Pattern& pattern);

// One of kernels/runtime/transfers.cl, or nothing if the CPU should move this many bytes.
std::optional<KernelCall> transfer_kernel(Queue& queue, std::string_view name, size_t bytes);
std::unique_ptr<Command> launch_transfer(Queue& queue, const KernelCall& call, const Extent& items);

}  // namespace cruller::runtime
