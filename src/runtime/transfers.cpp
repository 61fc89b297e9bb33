// The CPU and the GPU share one memory, so the CPU does a small transfer sooner than it could submit one. The GPU
// does those that are large, which frees the caller, and those behind other GPU work, which need not drain first.
#include "src/runtime/transfers.h"

#include <optional>

#include "src/runtime/launch.h"
#include "src/runtime/own_kernels.h"
#include "src/runtime/scheduler.h"

namespace cruller::runtime {
namespace {

constexpr size_t kLargeTransferBytes = 256 * 1024;
constexpr size_t kNarrowElement = 4;
constexpr size_t kWideElement = 16;

struct TransferKernel {
  KernelCall call;
  uint32_t element_bytes;
};

// Nothing if the CPU should do the transfer. `alignment_bits` is the OR of its addresses and lengths.
std::optional<TransferKernel> choose_kernel(Queue& queue, std::string_view narrow_name, std::string_view wide_name,
                                            size_t bytes, uint64_t alignment_bits) {
  if (bytes == 0 || alignment_bits % kNarrowElement != 0) return std::nullopt;
  const bool is_wide = alignment_bits % kWideElement == 0;
  std::optional<KernelCall> call = transfer_kernel(queue, is_wide ? wide_name : narrow_name, bytes);
  if (!call) return std::nullopt;
  return TransferKernel{std::move(*call), static_cast<uint32_t>(is_wide ? kWideElement : kNarrowElement)};
}

std::unique_ptr<Command> launch(Queue& queue, const TransferKernel& kernel, const Extent& extent) {
  return launch_transfer(queue, kernel.call, {extent[0] / kernel.element_bytes, extent[1], extent[2]});
}

uint64_t alignment_bits(const Buffer& buffer, const Placement& place) {
  return buffer.address() | place.offset | place.pitches.row | place.pitches.slice;
}

void set_place(TransferKernel& kernel, size_t first_argument, Buffer& buffer, const Placement& place) {
  const auto elements = [&](size_t bytes) { return static_cast<uint32_t>(bytes / kernel.element_bytes); };
  const std::array<uint32_t, 4> value{elements(place.offset), elements(place.pitches.row),
                                      elements(place.pitches.slice)};
  kernel.call.set_memory(first_argument, &buffer);
  kernel.call.set_value(first_argument + 1, value.data());
}

}  // namespace

std::optional<KernelCall> transfer_kernel(Queue& queue, std::string_view name, size_t bytes) {
  if (bytes < kLargeTransferBytes && !queue.scheduler().is_busy_on_gpu(queue)) return std::nullopt;
  // There is one device, and it is never destroyed.
  static const auto& program = *new std::shared_ptr(load_own_kernels(queue.device()));
  return call_of(program, name);
}

std::unique_ptr<Command> launch_transfer(Queue& queue, const KernelCall& call, const Extent& items) {
  NdRange range{.dimensions = 3, .global = {items[0], items[1], items[2]}};
  range.local = choose_local_size(queue.device().family(), call.abi(), range.global, true);
  return make_launch(queue.context(), call, range);
}

std::unique_ptr<Command> make_copy(Queue& queue, Buffer& source, const Placement& from, Buffer& target,
                                   const Placement& to, const Extent& extent) {
  const size_t bytes = extent[0] * extent[1] * extent[2];
  const bool is_row = bytes == extent[0];
  if (auto kernel = choose_kernel(queue, is_row ? "copy_row_4" : "copy_4", is_row ? "copy_row_16" : "copy_16", bytes,
                                  alignment_bits(source, from) | alignment_bits(target, to) | extent[0])) {
    set_place(*kernel, 0, target, to);
    set_place(*kernel, 2, source, from);
    return launch(queue, *kernel, extent);
  }
  return host_command([=, read = Ref(source), written = Ref(target)] {
    const std::byte* first = read->data() + from.offset;
    const bool has_gaps = span_bytes(to.pitches, extent) != bytes;
    copy_region(written->data_to_overwrite(to.offset, has_gaps ? 0 : bytes), to.pitches, first, from.pitches, extent);
  });
}

std::unique_ptr<Command> make_fill(Queue& queue, Buffer& target, size_t offset, size_t size, const Pattern& pattern) {
  // An element must hold a whole pattern.
  const uint64_t bits = alignment_bits(target, {offset}) | size;
  const bool fits_element = pattern.size <= (bits % kWideElement == 0 ? kWideElement : kNarrowElement);
  if (auto kernel = fits_element ? choose_kernel(queue, "fill_4", "fill_16", size, bits) : std::nullopt) {
    std::array<std::byte, kWideElement> value;
    fill_bytes(value.data(), value.size(), pattern.bytes());
    set_place(*kernel, 0, target, {offset});
    kernel->call.set_value(2, value.data());
    return launch(queue, *kernel, {size, 1, 1});
  }
  return host_command(
      [=, to = Ref(target)] { fill_bytes(to->data_to_overwrite(offset, size), size, pattern.bytes()); });
}

}  // namespace cruller::runtime
