// Reading, writing, copying, filling and mapping buffers, in ranges and in rectangles.
#include <cstring>

#include "src/api/enqueue.h"
#include "src/api/memory_flags.h"
#include "src/runtime/transfers.h"

using namespace cruller::api;

namespace {

Extent checked_extent(const size_t* region) {
  require(region, CL_INVALID_VALUE, "the region is null");
  require(region[0] != 0 && region[1] != 0 && region[2] != 0, CL_INVALID_VALUE, "the region {} x {} x {} is empty",
          region[0], region[1], region[2]);
  return {region[0], region[1], region[2]};
}

size_t multiply_add(size_t a, size_t b, size_t c) {
  size_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result), CL_INVALID_VALUE,
          "the region lies beyond any address");
  return result;
}

Placement checked_placement(const size_t* origin, Pitches pitches, const Extent& extent) {
  require(origin, CL_INVALID_VALUE, "an origin is null");
  if (pitches.row == 0) pitches.row = extent[0];
  require(pitches.row >= extent[0], CL_INVALID_VALUE, "the row pitch {} is less than the region's width {}",
          pitches.row, extent[0]);
  const size_t least_slice = multiply_add(extent[1], pitches.row, 0);
  if (pitches.slice == 0) pitches.slice = least_slice;
  require(pitches.slice >= least_slice && pitches.slice % pitches.row == 0, CL_INVALID_VALUE,
          "the slice pitch {} is less than {} rows of {} bytes, or is not a whole number of them", pitches.slice,
          extent[1], pitches.row);
  // So that span_bytes() cannot wrap.
  multiply_add(extent[2], pitches.slice, 0);
  return {multiply_add(origin[2], pitches.slice, multiply_add(origin[1], pitches.row, origin[0])), pitches};
}

Placement checked_placement(const Buffer& buffer, const size_t* origin, Pitches pitches, const Extent& extent) {
  const Placement placement = checked_placement(origin, pitches, extent);
  check_range(buffer, placement.offset, span_bytes(placement.pitches, extent));
  return placement;
}

void check_no_overlap(const Buffer& source, Placement from, const Buffer& target, Placement to, const Extent& extent) {
  if (&source.allocation() != &target.allocation()) return;
  from.offset += source.offset();
  to.offset += target.offset();
  require(!regions_overlap(from, to, extent), CL_MEM_COPY_OVERLAP, "the source and the destination share bytes");
}

}  // namespace

cl_int clEnqueueReadBuffer(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking, size_t offset, size_t size,
                           void* target, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    Buffer& buffer = lookup_memory<Buffer>(queue, handle);
    check_range(buffer, offset, size);
    require(target, CL_INVALID_VALUE, "the host pointer is null");
    check_host_may_read(buffer);
    auto read = [=, source = Ref(buffer)] { std::memmove(target, source->data() + offset, size); };
    enqueue(queue, CL_COMMAND_READ_BUFFER, host_command(std::move(read)), {wait_count, waits, event}, blocking);
  });
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking, size_t offset, size_t size,
                            const void* source, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    Buffer& buffer = lookup_memory<Buffer>(queue, handle);
    check_range(buffer, offset, size);
    require(source, CL_INVALID_VALUE, "the host pointer is null");
    check_host_may_write(buffer);
    auto write = [=, target = Ref(buffer)] { std::memmove(target->data_to_overwrite(offset, size), source, size); };
    enqueue(queue, CL_COMMAND_WRITE_BUFFER, host_command(std::move(write)), {wait_count, waits, event}, blocking);
  });
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue_handle, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                           size_t size, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    Buffer& source = lookup_memory<Buffer>(queue, from);
    Buffer& target = lookup_memory<Buffer>(queue, to);
    check_range(source, from_offset, size);
    check_range(target, to_offset, size);
    check_no_overlap(source, {from_offset}, target, {to_offset}, {size, 1, 1});
    enqueue(queue, CL_COMMAND_COPY_BUFFER, make_copy(queue, source, {from_offset}, target, {to_offset}, {size, 1, 1}),
            {wait_count, waits, event});
  });
}

cl_int clEnqueueFillBuffer(cl_command_queue queue_handle, cl_mem handle, const void* pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    Buffer& buffer = lookup_memory<Buffer>(queue, handle);
    check_range(buffer, offset, size);
    enqueue(queue, CL_COMMAND_FILL_BUFFER,
            make_fill(queue, buffer, offset, size, checked_pattern(pattern, pattern_size, offset, size)),
            {wait_count, waits, event});
  });
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking,
                               const size_t* buffer_origin, const size_t* host_origin, const size_t* region,
                               size_t buffer_row_pitch, size_t buffer_slice_pitch, size_t host_row_pitch,
                               size_t host_slice_pitch, void* target, cl_uint wait_count, const cl_event* waits,
                               cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    Buffer& buffer = lookup_memory<Buffer>(queue, handle);
    const Extent extent = checked_extent(region);
    const Placement from = checked_placement(buffer, buffer_origin, {buffer_row_pitch, buffer_slice_pitch}, extent);
    const Placement to = checked_placement(host_origin, {host_row_pitch, host_slice_pitch}, extent);
    require(target, CL_INVALID_VALUE, "the host pointer is null");
    check_host_may_read(buffer);
    auto read = [=, source = Ref(buffer)] {
      copy_region(static_cast<std::byte*>(target) + to.offset, to.pitches, source->data() + from.offset, from.pitches,
                  extent);
    };
    enqueue(queue, CL_COMMAND_READ_BUFFER_RECT, host_command(std::move(read)), {wait_count, waits, event}, blocking);
  });
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking,
                                const size_t* buffer_origin, const size_t* host_origin, const size_t* region,
                                size_t buffer_row_pitch, size_t buffer_slice_pitch, size_t host_row_pitch,
                                size_t host_slice_pitch, const void* source, cl_uint wait_count, const cl_event* waits,
                                cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    Buffer& buffer = lookup_memory<Buffer>(queue, handle);
    const Extent extent = checked_extent(region);
    const Placement to = checked_placement(buffer, buffer_origin, {buffer_row_pitch, buffer_slice_pitch}, extent);
    const Placement from = checked_placement(host_origin, {host_row_pitch, host_slice_pitch}, extent);
    require(source, CL_INVALID_VALUE, "the host pointer is null");
    check_host_may_write(buffer);
    auto write = [=, target = Ref(buffer)] {
      copy_region(target->data() + to.offset, to.pitches, static_cast<const std::byte*>(source) + from.offset,
                  from.pitches, extent);
    };
    enqueue(queue, CL_COMMAND_WRITE_BUFFER_RECT, host_command(std::move(write)), {wait_count, waits, event}, blocking);
  });
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue_handle, cl_mem source_handle, cl_mem target_handle,
                               const size_t* source_origin, const size_t* target_origin, const size_t* region,
                               size_t source_row_pitch, size_t source_slice_pitch, size_t target_row_pitch,
                               size_t target_slice_pitch, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    Buffer& source = lookup_memory<Buffer>(queue, source_handle);
    Buffer& target = lookup_memory<Buffer>(queue, target_handle);
    const Extent extent = checked_extent(region);
    const Placement from = checked_placement(source, source_origin, {source_row_pitch, source_slice_pitch}, extent);
    const Placement to = checked_placement(target, target_origin, {target_row_pitch, target_slice_pitch}, extent);
    require(
        source_handle != target_handle || from.pitches.row == to.pitches.row || from.pitches.slice == to.pitches.slice,
        CL_INVALID_VALUE, "a copy within one buffer has different pitches on its two sides");
    check_no_overlap(source, from, target, to, extent);
    enqueue(queue, CL_COMMAND_COPY_BUFFER_RECT, make_copy(queue, source, from, target, to, extent),
            {wait_count, waits, event});
  });
}

void* clEnqueueMapBuffer(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking, cl_map_flags flags,
                         size_t offset, size_t size, cl_uint wait_count, const cl_event* waits, cl_event* event,
                         cl_int* error) {
  return api_create(error, [&] {
    Queue& queue = lookup<Queue>(queue_handle);
    const Ref buffer(lookup_memory<Buffer>(queue, handle));
    require(size != 0, CL_INVALID_VALUE, "the size is zero");
    check_range(*buffer, offset, size);
    check_host_may_map(*buffer, flags);

    std::byte* const stored = buffer->data() + offset;
    Mapping mapping{.pointer = stored};
    std::unique_ptr<Command> fetch;
    if (buffer->shadows_host_memory()) {
      void* const pointer = mapping.pointer = buffer->host_pointer() + offset;
      // Unchanged memory is left unwritten, since it may be read-only.
      if (map_reads(flags)) {
        fetch = host_command([buffer, pointer, stored, size] {
          if (std::memcmp(pointer, stored, size) != 0) std::memcpy(pointer, stored, size);
        });
      }
      if (map_writes(flags)) mapping.write_back = [=] { std::memcpy(stored, pointer, size); };
    }
    void* const pointer = mapping.pointer;
    enqueue(queue, CL_COMMAND_MAP_BUFFER, std::move(fetch), {wait_count, waits, event}, blocking);
    buffer->add_mapping(std::move(mapping));
    return pointer;
  });
}
