"""Bad calls give the specification's code, and change nothing."""

import ctypes as C

import pytest
from support.bare_cl import CL, I32, PTR, SIZE, U8, U64, Device, array, sizes

NO_EVENTS = (0, None, None)
HUGE = 2**64 - 1
SOURCE = """
kernel void k(global int *out, int value, local int *scratch) { scratch[0] = value; out[0] = scratch[0]; }
kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed(global int *out) { out[0] = get_local_size(1); }
"""


def ready_kernel(d):
    kernel = d.with_arguments(d.kernel(d.build(SOURCE), "k"), d.empty(4), I32(1))
    d.call("clSetKernelArg", kernel, 2, 4, None)
    return kernel


def test_released_and_mistaken_handles(d):
    program = d.build(SOURCE)
    kinds = [("Kernel", d.kernel(program, "k"), CL.INVALID_KERNEL), ("Program", program, CL.INVALID_PROGRAM),
             ("MemObject", d.empty(4), CL.INVALID_MEM_OBJECT), ("Event", d.user_event(), CL.INVALID_EVENT),
             ("CommandQueue", d.new_queue(), CL.INVALID_COMMAND_QUEUE),
             ("Context", d.make("clCreateContext", None, 1, C.byref(d.id), None, None), CL.INVALID_CONTEXT)]
    for kind, handle, code in kinds:
        assert d.status(f"clRetain{kind}", d.id) == code
        d.call(f"clRelease{kind}", handle)
        for _ in range(100):
            d.call("clReleaseMemObject", d.empty(4))
        assert d.status(f"clRetain{kind}", handle) == code
        assert d.status(f"clRelease{kind}", handle) == code


def test_wild_pointers_are_not_followed(d):
    kernel, wild = ready_kernel(d), PTR(0x10)
    assert d.status("clSetKernelArg", kernel, 0, 8, C.byref(wild)) == CL.INVALID_MEM_OBJECT
    assert d.status("clEnqueueMarkerWithWaitList", d.queue, 1, C.byref(wild), None) == CL.INVALID_EVENT_WAIT_LIST
    assert d.status("clEnqueueTask", d.queue, PTR(kernel.value + 8), *NO_EVENTS) == CL.INVALID_KERNEL


def test_an_object_that_others_hold_cannot_be_released_twice(d):
    parent = d.buffer(array(I32, range(64)))
    child = d.sub_buffer(parent, 128, 8)
    d.call("clReleaseMemObject", parent)
    assert d.status("clReleaseMemObject", parent) == CL.INVALID_MEM_OBJECT
    assert d.read(child, I32, 2) == [32, 33]


def test_context_properties(d):
    def create(*properties):
        return d.refusal("clCreateContext", sizes(*properties, 0), 1, C.byref(d.id), None, None)

    ours = (CL.CONTEXT_PLATFORM, d.platform.value)
    assert create(*ours, *ours) == CL.INVALID_PROPERTY
    assert create(*ours, 0x7777, 1) == CL.INVALID_PROPERTY
    assert d.refusal("clCreateContextFromType", sizes(*ours, 0), CL.DEVICE_TYPE_CPU, None, None) == CL.DEVICE_NOT_FOUND
    assert d.refusal("clCreateContextFromType", sizes(*ours, 0), 1 << 20, None, None) == CL.INVALID_DEVICE_TYPE


def test_queue_properties(d):
    def create(*properties):
        return d.refusal("clCreateCommandQueueWithProperties", d.context, d.id, sizes(*properties, 0))

    assert create(CL.QUEUE_PROPERTIES, 1 << 20) == CL.INVALID_VALUE
    assert create(CL.QUEUE_PROPERTIES, 0, CL.QUEUE_PROPERTIES, 0) == CL.INVALID_VALUE
    assert create(CL.QUEUE_PROPERTIES, CL.QUEUE_ON_DEVICE | 1) == CL.INVALID_QUEUE_PROPERTIES


@pytest.mark.parametrize("flags, size, has_pointer, code", [
    (CL.MEM_READ_ONLY | CL.MEM_WRITE_ONLY, 4, False, CL.INVALID_VALUE),
    (CL.MEM_HOST_READ_ONLY | CL.MEM_HOST_NO_ACCESS, 4, False, CL.INVALID_VALUE),
    (CL.MEM_USE_HOST_PTR | CL.MEM_COPY_HOST_PTR, 4, True, CL.INVALID_VALUE),
    (1 << 40, 4, False, CL.INVALID_VALUE),
    (0, 0, False, CL.INVALID_BUFFER_SIZE),
    (0, HUGE, False, CL.INVALID_BUFFER_SIZE),
    (0, 4, True, CL.INVALID_HOST_PTR),
    (CL.MEM_USE_HOST_PTR, 4, False, CL.INVALID_HOST_PTR),
])
def test_buffer_creation(d, flags, size, has_pointer, code):
    assert d.refusal("clCreateBuffer", d.context, flags, size, (U8 * 4)() if has_pointer else None) == code


@pytest.mark.parametrize("flags, origin, size, code", [
    (CL.MEM_READ_WRITE, 0, 4, CL.INVALID_VALUE),
    (CL.MEM_HOST_WRITE_ONLY, 0, 4, CL.INVALID_VALUE),
    (CL.MEM_ALLOC_HOST_PTR, 0, 4, CL.INVALID_VALUE),
    (0, 128, HUGE - 64, CL.INVALID_VALUE),
    (0, 0, 0, CL.INVALID_BUFFER_SIZE),
    (0, 4, 4, CL.MISALIGNED_SUB_BUFFER_OFFSET),
])
def test_sub_buffer_creation(d, flags, origin, size, code):
    parent = d.empty(256, CL.MEM_READ_ONLY | CL.MEM_HOST_READ_ONLY)
    assert d.refusal("clCreateSubBuffer", parent, flags, CL.BUFFER_CREATE_TYPE_REGION, sizes(origin, size)) == code


@pytest.mark.parametrize("offset, size", [(4096, 64), (4095, 2), (HUGE, 2), (2, HUGE)])
def test_ranges_beyond_the_buffer(d, offset, size):
    buffer, other, host = d.empty(4096), d.empty(8192), (U8 * 64)()
    for name, *args in [("ReadBuffer", buffer, 1, offset, size, host), ("WriteBuffer", buffer, 1, offset, size, host),
                        ("CopyBuffer", buffer, other, offset, 0, size), ("CopyBuffer", other, buffer, 0, offset, size),
                        ("FillBuffer", buffer, host, 1, offset, size)]:
        assert d.status(f"clEnqueue{name}", d.queue, *args, *NO_EVENTS) == CL.INVALID_VALUE, name
    assert d.refusal("clEnqueueMapBuffer", d.queue, buffer, 1, CL.MAP_READ, offset, size,
                     *NO_EVENTS) == CL.INVALID_VALUE


@pytest.mark.parametrize("origin, region, row, slice_", [
    ((0, 0, 0), (0, 1, 1), 0, 0),
    ((0, 0, 0), (8, 2, 1), 4, 0),
    ((0, 0, 0), (8, 2, 2), 8, 8),
    ((1, 0, 0), (64, 64, 1), 0, 0),
    ((0, 2**63, 0), (2, 1, 1), 2, 0),
    ((0, 0, 0), (2**32, 2**32, 1), 0, 0),
])
def test_bad_rectangles(d, origin, region, row, slice_):
    assert d.status("clEnqueueReadBufferRect", d.queue, d.empty(4096), 1, sizes(*origin), sizes(0, 0, 0),
                    sizes(*region), row, slice_, 0, 0, (U8 * 4096)(), *NO_EVENTS) == CL.INVALID_VALUE


def test_overlap_is_seen_through_sub_buffers(d):
    parent = d.empty(1024)
    low, high = d.sub_buffer(parent, 0, 512), d.sub_buffer(parent, 256, 512)
    assert d.status("clEnqueueCopyBuffer", d.queue, low, high, 1, 0, 256, *NO_EVENTS) == CL.MEM_COPY_OVERLAP
    d.call("clEnqueueCopyBuffer", d.queue, low, high, 0, 0, 256, *NO_EVENTS)


def test_host_access_flags(d):
    host = (U8 * 4)()
    for flags, read, write in [(CL.MEM_HOST_READ_ONLY, 0, CL.INVALID_OPERATION),
                               (CL.MEM_HOST_WRITE_ONLY, CL.INVALID_OPERATION, 0),
                               (CL.MEM_HOST_NO_ACCESS, CL.INVALID_OPERATION, CL.INVALID_OPERATION)]:
        buffer = d.sub_buffer(d.empty(4, flags), 0, 4)
        assert d.status("clEnqueueReadBuffer", d.queue, buffer, 1, 0, 4, host, *NO_EVENTS) == read
        assert d.status("clEnqueueWriteBuffer", d.queue, buffer, 1, 0, 4, host, *NO_EVENTS) == write
        assert d.try_make("clEnqueueMapBuffer", d.queue, buffer, 1, CL.MAP_WRITE, 0, 4, *NO_EVENTS)[1] == write


def test_a_refused_unmap_leaves_the_mapping(d):
    buffer = d.empty(64)
    pointer = d.map(buffer, CL.MAP_WRITE, 0, 64)
    assert d.status("clEnqueueUnmapMemObject", d.queue, buffer, pointer.value + 1, *NO_EVENTS) == CL.INVALID_VALUE
    assert d.status("clEnqueueUnmapMemObject", d.queue, buffer, pointer, 1, None, None) == CL.INVALID_EVENT_WAIT_LIST
    assert d.number("clGetMemObjectInfo", buffer, CL.MEM_MAP_COUNT) == 1
    d.unmap(buffer, pointer)
    assert d.number("clGetMemObjectInfo", buffer, CL.MEM_MAP_COUNT) == 0


def test_objects_of_another_context(d):
    other = Device()
    event, buffer = other.user_event(), other.empty(4)
    assert d.status("clEnqueueMarkerWithWaitList", d.queue, 1, C.byref(event), None) == CL.INVALID_CONTEXT
    assert d.status("clEnqueueReadBuffer", d.queue, buffer, 1, 0, 4, (U8 * 4)(), *NO_EVENTS) == CL.INVALID_CONTEXT
    assert d.status("clEnqueueTask", other.queue, ready_kernel(d), *NO_EVENTS) == CL.INVALID_CONTEXT
    assert d.wait(d.user_event(), event) == CL.INVALID_CONTEXT


def test_kernel_arguments(d):
    kernel, value = d.kernel(d.build(SOURCE), "k"), U64()
    for index, size, pointer, code in [(3, 4, C.byref(value), CL.INVALID_ARG_INDEX),
                                       (0, 4, C.byref(value), CL.INVALID_ARG_SIZE),
                                       (1, 8, C.byref(value), CL.INVALID_ARG_SIZE), (1, 4, None, CL.INVALID_ARG_VALUE),
                                       (2, 0, None, CL.INVALID_ARG_SIZE), (2, 4, C.byref(value), CL.INVALID_ARG_VALUE)]:
        assert d.status("clSetKernelArg", kernel, index, size, pointer) == code
    assert d.status("clEnqueueTask", d.queue, kernel, *NO_EVENTS) == CL.INVALID_KERNEL_ARGS


def test_argument_information_must_be_asked_for(d):
    query = (1, CL.KERNEL_ARG_NAME)
    assert d.text("clGetKernelArgInfo", d.kernel(d.build(SOURCE, "-cl-kernel-arg-info"), "k"), *query) == "value"
    assert d.status("clGetKernelArgInfo", ready_kernel(d), *query, 0, None, None) == CL.KERNEL_ARG_INFO_NOT_AVAILABLE


def test_an_argument_released_before_the_launch(d):
    buffer = d.empty(4)
    kernel = d.with_arguments(ready_kernel(d), buffer)
    d.call("clReleaseMemObject", buffer)
    assert d.status("clEnqueueTask", d.queue, kernel, *NO_EVENTS) == CL.INVALID_KERNEL_ARGS


@pytest.mark.parametrize("size", [65537, HUGE])
def test_too_much_local_memory(d, size):
    kernel = ready_kernel(d)
    d.call("clSetKernelArg", kernel, 2, size, None)
    assert d.status("clEnqueueTask", d.queue, kernel, *NO_EVENTS) == CL.OUT_OF_RESOURCES


@pytest.mark.parametrize("offset, items, group, code", [
    (None, (1, 1, 1, 1), None, CL.INVALID_WORK_DIMENSION),
    ((HUGE,), (2,), None, CL.INVALID_GLOBAL_OFFSET),
    (None, (10,), (4,), CL.INVALID_WORK_GROUP_SIZE),
    (None, (10,), (0,), CL.INVALID_WORK_GROUP_SIZE),
    (None, (64, 64), (64, 64), CL.INVALID_WORK_GROUP_SIZE),
    (None, (2**32,), (2**32,), CL.INVALID_WORK_ITEM_SIZE),
    (None, (2**50,), (1,), CL.INVALID_GLOBAL_WORK_SIZE),
    (None, (0, 5), None, CL.SUCCESS),
])
def test_ranges_of_launches(d, offset, items, group, code):
    assert d.status("clEnqueueNDRangeKernel", d.queue, ready_kernel(d), len(items), offset and sizes(*offset),
                    sizes(*items), group and sizes(*group), *NO_EVENTS) == code


def test_required_group_size(d):
    out = d.empty(4)
    kernel = d.with_arguments(d.kernel(d.build(SOURCE), "fixed"), out)
    assert d.status("clEnqueueNDRangeKernel", d.queue, kernel, 2, None, sizes(8, 2), sizes(8, 1),
                    *NO_EVENTS) == CL.INVALID_WORK_GROUP_SIZE
    d.launch(kernel, (8, 4))
    assert d.read(out, I32, 1) == [2]


def test_queries_check_the_room_for_their_answer(d):
    size = SIZE()
    assert d.status("clGetDeviceInfo", d.id, CL.DEVICE_NAME, 3, (U8 * 3)(), None) == CL.INVALID_VALUE
    assert d.status("clGetDeviceInfo", d.id, 0x7777, 0, None, C.byref(size)) == CL.INVALID_VALUE


def test_entry_points_of_absent_features_refuse(d):
    assert d.refusal("clCreatePipe", d.context, 0, 4, 4, None) == CL.INVALID_OPERATION
    assert d.refusal("clCreateFromGLBuffer", d.context, 0, 1) == CL.INVALID_OPERATION
    assert d.status("clEnqueueAcquireGLObjects", d.queue, 0, None, *NO_EVENTS) == CL.INVALID_OPERATION
