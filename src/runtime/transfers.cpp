#include "src/runtime/transfers.h"

#include <cstring>

namespace cruller::runtime {

std::unique_ptr<Command> make_copy(Queue&, Buffer& source, size_t source_offset, Buffer& target, size_t target_offset,
                                   size_t size) {
  return host_command([=, from = Ref(source), to = Ref(target)] {
    const std::byte* bytes = from->data() + source_offset;
    std::memmove(to->data_to_overwrite(target_offset, size), bytes, size);
  });
}

std::unique_ptr<Command> make_fill(Queue&, Buffer& target, size_t offset, size_t size, const Pattern& pattern) {
  return host_command(
      [=, to = Ref(target)] { fill_bytes(to->data_to_overwrite(offset, size), size, pattern.bytes()); });
}

}  // namespace cruller::runtime
