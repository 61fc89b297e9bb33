// Copies and fills of images, on whichever processor suits them. The ranges are checked.
#pragma once

#include <array>
#include <memory>

#include "src/runtime/command.h"
#include "src/runtime/image.h"
#include "src/runtime/queue.h"

namespace cruller::runtime {

// The boxes hold the same pixels, but the layers of a 1D array on one side may be rows on the other.
std::unique_ptr<Command> make_image_copy(Queue& queue, Image& source, const gen::ImageBox& from, Image& target,
                                         const gen::ImageBox& to);

// In the buffer, pixels are tightly packed from `offset` on.
std::unique_ptr<Command> make_copy_to_buffer(Queue& queue, Image& source, const gen::ImageBox& box, Buffer& target,
                                             size_t offset);
std::unique_ptr<Command> make_copy_from_buffer(Queue& queue, Buffer& source, size_t offset, Image& target,
                                               const gen::ImageBox& box);

std::unique_ptr<Command> make_image_fill(Queue& queue, Image& target, const gen::ImageBox& box,
                                         const std::array<std::byte, kMaxPixelBytes>& pixel);

}  // namespace cruller::runtime
