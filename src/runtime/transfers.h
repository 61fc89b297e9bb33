// Copies and fills of buffers, on whichever processor suits them. The ranges are checked.
#pragma once

#include <memory>

#include "src/runtime/command.h"
#include "src/runtime/memory.h"
#include "src/runtime/queue.h"
#include "src/runtime/region.h"

namespace cruller::runtime {

std::unique_ptr<Command> make_copy(Queue& queue, Buffer& source, const Placement& from, Buffer& target,
                                   const Placement& to, const Extent& extent);

std::unique_ptr<Command> make_fill(Queue& queue, Buffer& target, size_t offset, size_t size, const Pattern& pattern);

}  // namespace cruller::runtime
