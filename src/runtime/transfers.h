// Copies and fills of buffers. The ranges are checked.
#pragma once

#include <memory>

#include "src/runtime/command.h"
#include "src/runtime/memory.h"
#include "src/runtime/queue.h"
#include "src/runtime/region.h"

namespace cruller::runtime {

std::unique_ptr<Command> make_copy(Queue& queue, Buffer& source, size_t source_offset, Buffer& target,
                                   size_t target_offset, size_t size);

std::unique_ptr<Command> make_fill(Queue& queue, Buffer& target, size_t offset, size_t size, const Pattern& pattern);

}  // namespace cruller::runtime
