"""Buffers and shared virtual memory."""

import ctypes as C
import mmap
import os

import numpy as np
import pytest
from support.bare_cl import CL, DESTRUCTOR_CALLBACK, I32, PTR, U8, U64, array, sizes

ADD = "kernel void add(global int *v, int n) { v[get_global_id(0)] += n; }"


def contents(d, buffer, size):
    host = np.empty(size, np.uint8)
    d.enqueue("clEnqueueReadBuffer", buffer, 1, 0, size, host.ctypes)
    return host


def upload(d, host):
    return d.make("clCreateBuffer", d.context, CL.MEM_COPY_HOST_PTR, host.nbytes, host.ctypes)


def noise(size, seed=1):
    return np.random.default_rng(seed).integers(1, 256, size, np.uint8)


def needs_svm(d):
    if not d.number("clGetDeviceInfo", d.id, CL.DEVICE_SVM_CAPABILITIES):
        pytest.skip("this GPU's address space is too small for SVM")


@pytest.mark.parametrize("size", [4, 1000, 65536, 65540, 3 << 20])
def test_recycled_memory_reads_as_zero(d, size):
    def recycled():
        d.call("clReleaseMemObject", upload(d, noise(size)))
        return d.empty(size)

    assert not contents(d, recycled(), size).any()

    buffer = recycled()
    d.run(d.build(ADD), "add", 1, buffer, I32(5))
    assert list(np.flatnonzero(contents(d, buffer, size))) == [0]

    for offset in (0, 2):
        buffer = recycled()
        d.enqueue("clEnqueueWriteBuffer", buffer, 1, offset, 1, array(U8, [9]))
        assert list(np.flatnonzero(contents(d, buffer, size))) == [offset]


@pytest.fixture(params=["idle", "busy"])
def before_transfer(request, d):
    """Leaves the queue idle, or with a launch pending, which decides whether the CPU or the GPU does a transfer."""
    kernel = d.with_arguments(d.kernel(d.build(ADD), "add"), d.empty(4), I32(1))
    gates = []

    def prepare():
        if request.param == "busy":
            gates.append(d.user_event())
            d.launch(kernel, [1], waits=gates[-1:])
        return lambda: gates and d.call("clSetUserEventStatus", gates.pop(), CL.COMPLETE)

    return prepare


@pytest.mark.parametrize("source, target, size", [(0, 0, 4096), (16, 32, 1600), (4, 8, 1004), (1, 2, 3), (3, 7, 2001),
                                                  (5, 2, 4000), (0, 0, 4093), (7, 0, 0)])
def test_copy(d, before_transfer, source, target, size):
    a, b = noise(4096, 1), noise(4096, 2)
    first, second = upload(d, a), upload(d, b)
    go = before_transfer()
    d.enqueue("clEnqueueCopyBuffer", first, second, source, target, size)
    go()
    b[target:target + size] = a[source:source + size]
    assert (contents(d, second, 4096) == b).all()


@pytest.mark.parametrize("pattern_size", [1, 2, 4, 8, 16, 32, 64, 128])
@pytest.mark.parametrize("first, count", [(0, 128), (1, 1), (3, 203)])
def test_fill(d, before_transfer, pattern_size, first, count):
    want, pattern = noise(32768), noise(pattern_size, 3)
    buffer = upload(d, want)
    want[first * pattern_size:(first + count) * pattern_size] = np.tile(pattern, count)
    go = before_transfer()
    d.enqueue("clEnqueueFillBuffer", buffer, pattern.ctypes, pattern_size, first * pattern_size, count * pattern_size)
    pattern[:] = 0
    go()
    assert (contents(d, buffer, 32768) == want).all()


@pytest.mark.parametrize("region", [(5, 3, 2), (16, 4, 3), (16, 8, 2), (8, 1, 1)])
def test_rectangles(d, before_transfer, region):
    x, y, z = region
    a, b = noise((4, 8, 16), 1), noise((5, 10, 32), 2)
    first, second = upload(d, a), upload(d, b)
    go = before_transfer()
    d.enqueue("clEnqueueCopyBufferRect", first, second, sizes(0, 0, 1), sizes(4, 2, 1), sizes(*region),
              16, 128, 32, 320)
    go()
    b[1:1 + z, 2:2 + y, 4:4 + x] = a[1:1 + z, :y, :x]
    d.enqueue("clEnqueueWriteBufferRect", second, 0, sizes(3, 0, 0), sizes(0, 0, 0), sizes(*region), 32, 320, 16, 128,
              a.ctypes)
    b[:z, :y, 3:3 + x] = a[:z, :y, :x]
    assert (contents(d, second, b.size) == b.ravel()).all()

    packed = np.zeros((z, y, x), np.uint8)
    d.enqueue("clEnqueueReadBufferRect", second, 1, sizes(1, 1, 1), sizes(0, 0, 0), sizes(*region), 32, 320, 0, 0,
              packed.ctypes)
    assert (packed == b[1:1 + z, 1:1 + y, 1:1 + x]).all()


def test_a_kernel_cannot_write_outside_a_sub_buffer(d):
    parent = d.empty(512)
    d.run(d.build(ADD), "add", 64, d.sub_buffer(parent, 128, 16), I32(1))
    assert d.read(parent, I32, 128) == [0] * 32 + [1] * 4 + [0] * 92


@pytest.mark.parametrize("skew", [0, 64])
def test_aligned_host_memory_is_used_in_place(d, skew):
    pages = mmap.mmap(-1, 16384)
    host = (I32 * 2048).from_buffer(pages, skew)
    buffer = d.buffer(host, CL.MEM_USE_HOST_PTR)
    assert d.wait(d.run(d.build(ADD), "add", 2048, buffer, I32(7))) == 0
    assert list(host) == [7] * 2048
    d.call("clReleaseMemObject", buffer)


def test_read_only_host_memory(d, tmp_path):
    (tmp_path / "data").write_bytes(bytes(range(256)) * 32)
    host = np.memmap(tmp_path / "data", mode="r")
    buffer = d.make("clCreateBuffer", d.context, CL.MEM_READ_ONLY | CL.MEM_USE_HOST_PTR, host.size, host.ctypes)
    program = d.build("kernel void k(global int *out, global uchar *in) { out[0] = in[300]; }")
    assert d.output(program, "k", 1, buffer) == [44]
    d.unmap(buffer, d.map(buffer, CL.MAP_READ, 0, host.size))
    d.call("clFinish", d.queue)


def test_destructor_callbacks_wait_for_commands_and_run_newest_first(d):
    calls, buffer, gate = [], d.empty(64), d.user_event()
    callback = DESTRUCTOR_CALLBACK(lambda _, tag: calls.append(tag))
    for tag in (1, 2):
        d.call("clSetMemObjectDestructorCallback", buffer, callback, tag)
    d.run(d.build(ADD), "add", 16, buffer, I32(1), waits=[gate])
    d.call("clReleaseMemObject", buffer)
    assert calls == []
    d.call("clSetUserEventStatus", gate, -1)
    assert calls == [2, 1]


def test_svm_pointer_into_the_middle_may_be_indexed_backwards(d):
    needs_svm(d)
    base = d.pointer_from("clSVMAlloc", d.context, 0, 256, 0)
    kernel = d.kernel(d.build("kernel void k(global int *p) { int i = get_global_id(0); p[-i] = i; }"), "k")
    d.call("clSetKernelArgSVMPointer", kernel, 0, base.value + 40)
    d.launch(kernel, [11])
    d.enqueue("clEnqueueSVMMap", 1, CL.MAP_READ, base, 256)
    assert list((I32 * 12).from_address(base.value)) == [*range(10, -1, -1), 0]
    d.enqueue("clEnqueueSVMUnmap", base)
    d.enqueue("clEnqueueSVMFree", 1, C.byref(base), None, None)


def test_svm_pointers_in_memory(d):
    needs_svm(d)
    table, target = (d.pointer_from("clSVMAlloc", d.context, 0, size, 4096) for size in (8, 1 << 20))
    assert table.value % 4096 == 0
    d.enqueue("clEnqueueSVMMemFill", target, C.byref(I32(20)), 4, 1 << 20)
    d.enqueue("clEnqueueSVMMemcpy", 1, table, C.byref(U64(target.value + 400)), 8)
    kernel = d.kernel(d.build("kernel void k(global ulong *table) { *(global int *)table[0] += 1; }"), "k")
    d.call("clSetKernelArgSVMPointer", kernel, 0, table)
    d.call("clSetKernelExecInfo", kernel, CL.KERNEL_EXEC_INFO_SVM_PTRS, C.sizeof(PTR), C.byref(target))
    d.launch(kernel, [1])
    d.status("clSVMFree", d.context, table)

    view = d.make("clCreateBuffer", d.context, CL.MEM_USE_HOST_PTR, 12, target.value + 396)
    assert d.number("clGetMemObjectInfo", view, CL.MEM_USES_SVM_POINTER) == 1
    assert d.read(view, I32, 3) == [20, 21, 20]
    assert d.status("clEnqueueSVMMemcpy", d.queue, 1, target, target.value + 4, 8, 0, None, None) == CL.MEM_COPY_OVERLAP


def test_the_largest_buffer_fits_in_a_surface(d):
    gibibytes = {"ivb": 1, "byt": 1, "hsw": 1, "bdw": 2, "chv": 2}.get(os.environ.get("CRULLER_SIM_GPU"), 4)
    assert 0 < d.number("clGetDeviceInfo", d.id, CL.DEVICE_MAX_MEM_ALLOC_SIZE) < gibibytes << 30
