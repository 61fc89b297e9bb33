"""Runs that need a process of their own, for its environment or its exit. Usage: scenarios.py NAME [NUMBER...]"""

import ctypes as C
import itertools
import math
import mmap
import os
import sys
import time

from support.bare_cl import CL, I32, U8, Device, array

ADD = "kernel void add(global int *v, int n) { v[get_global_id(0)] += n; }"

PLACES = """kernel void k(global int *out) {
    global int *o = out + 19 * get_global_linear_id();
    atomic_inc(o++);
    for (int d = 0; d < 3; d++) {
        *o++ = get_global_id(d);
        *o++ = get_group_id(d);
        *o++ = get_local_id(d);
        *o++ = get_local_size(d);
        *o++ = get_enqueued_local_size(d);
        *o++ = get_num_groups(d);
    }
}"""
GEOMETRIES = [
    ((1000,), None, None), ((509,), None, (7,)), ((250,), (64,), (3,)), ((3,), (8,), None), ((35, 9), None, None),
    ((32, 12), (4, 3), (1, 2)), ((21, 11), (4, 3), None), ((9, 8, 7), (2, 3, 4), (5, 0, 9)),
    ((6, 6, 6), (2, 1, 3), None), ((2, 3, 90), None, None),
]


def check_geometry(d, items, group, offset):
    count = math.prod(items)
    out = d.empty(count * 19 * 4)
    d.launch(d.with_arguments(d.kernel(d.build(PLACES, "-cl-std=CL3.0"), "k"), out), items, group, offset)
    got = d.read(out, I32, count * 19)
    items, offset = (*items, 1, 1)[:3], (*(offset or ()), 0, 0, 0)[:3]
    group = (*group, 1, 1)[:3] if group else got[5:19:6]
    want = []
    for position in itertools.product(*map(range, reversed(items))):
        want.append(1)
        for i, n, size, start in zip(reversed(position), items, group, offset):
            want += [start + i, i // size, i % size, min(size, n - i // size * size), size, -(-n // size)]
    assert got == want


def geometries():
    d = Device()
    for geometry in GEOMETRIES:
        check_geometry(d, *geometry)


def long_launch():
    d = Device()
    count = 1 << 21
    buffer = d.empty(4 * count)
    d.run(d.build(ADD), "add", count, buffer, I32(3))
    assert C.string_at(d.map(buffer, CL.MAP_READ, 0, 4 * count), 4 * count) == b"\3\0\0\0" * count


def many_launches(count):
    d = Device()
    buffer, gate = d.empty(4), d.user_event()
    kernel = d.with_arguments(d.kernel(d.build(ADD), "add"), buffer, I32(1))
    # Held back, so that how they are gathered does not depend on how busy the machine is.
    for _ in range(count):
        d.launch(kernel, [1], waits=[gate])
    d.call("clSetUserEventStatus", gate, CL.COMPLETE)
    assert d.read(buffer, I32, 1) == [count]


def bad_read():
    d = Device()
    assert d.status("clEnqueueReadBuffer", d.queue, d.empty(4096), 1, 4096, 64, (U8 * 64)(), 0, None, None) != 0


def typical_results(d):
    """Uses most of what the driver asks of the kernel. Raises AssertionError if a call is refused."""
    pages = mmap.mmap(-1, 4096)
    wrapped = d.buffer((I32 * 1024).from_buffer(pages), CL.MEM_USE_HOST_PTR)
    small, large = d.buffer(array(I32, range(64))), d.empty(1 << 20)
    kernel = d.kernel(d.build(ADD), "add")
    timed = d.new_queue(CL.QUEUE_PROFILING_ENABLE)
    first = d.launch(d.with_arguments(kernel, small, I32(100)), [64], queue=timed)
    d.status("clFlush", timed)
    d.enqueue("clEnqueueCopyBuffer", small, large, 0, 0, 256, waits=[first])
    d.launch(d.with_arguments(kernel, large, I32(1000)), [64])
    d.status("clReleaseMemObject", small)
    d.enqueue("clEnqueueCopyBuffer", large, wrapped, 0, 0, 256)
    d.launch(d.with_arguments(kernel, wrapped, I32(10000)), [64])
    return d.read(wrapped, I32, 64)


def typical():
    assert typical_results(Device()) == list(range(11100, 11164))


def typical_with_one_fault():
    """A call may be refused, but no result is wrong, and a second attempt succeeds."""
    try:
        results = typical_results(Device())
    except AssertionError as refusal:
        print("refused:", refusal)
        if "clGetDeviceIDs" in str(refusal):
            return
        results = typical_results(Device())
    assert results == list(range(11100, 11164))


def objects_survive_a_refused_batch():
    d = Device()
    buffer = d.buffer(array(I32, [5]))
    program = d.build(ADD)
    lost = d.run(program, "add", 1, buffer, I32(1))
    assert d.wait(lost) == CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    assert d.event_status(lost) == CL.OUT_OF_RESOURCES
    assert "refused" in d.messages[0]
    d.run(program, "add", 1, buffer, I32(10))
    assert d.read(buffer, I32, 1) == [15]


def memory_runs_out():
    d = Device()
    first, size = d.buffer(array(I32, [5])), d.number("clGetDeviceInfo", d.id, CL.DEVICE_MAX_MEM_ALLOC_SIZE)
    buffers = []
    while not (made := d.try_make("clCreateBuffer", d.context, 0, size, None))[1]:
        buffers.append(made[0])
    assert made[1] == CL.MEM_OBJECT_ALLOCATION_FAILURE and buffers
    d.call("clReleaseMemObject", buffers.pop())
    d.run(d.build(ADD), "add", 1, first, I32(1))
    assert d.read(first, I32, 1) == [6]


def second_walker_hangs():
    d, bystander = Device(), Device()
    buffer, program, gate, host = d.empty(4), d.build(ADD), d.user_event(), array(I32, [-1])
    assert d.wait(d.run(program, "add", 1, buffer, I32(1))) == 0
    events = [d.run(program, "add", 1, buffer, I32(1), waits=[gate]), d.run(program, "add", 1, buffer, I32(1)),
              d.enqueue("clEnqueueReadBuffer", buffer, 0, 0, 4, host), d.run(program, "add", 1, buffer, I32(1))]
    d.call("clSetUserEventStatus", gate, CL.COMPLETE)
    assert d.status("clFinish", d.queue) == CL.OUT_OF_RESOURCES
    assert all(d.event_status(event) < 0 for event in events) and host[0] == -1
    assert len(d.messages) == 1 and "hung" in d.messages[0]
    assert d.status("clEnqueueBarrier", d.queue) == CL.OUT_OF_RESOURCES
    for survivor in (bystander, Device()):
        assert typical_results(survivor) == list(range(11100, 11164))


def waiting_sleeps():
    d = Device()
    buffer, program = d.empty(4), d.build(ADD)
    d.run(program, "add", 1, buffer, I32(1))
    wall, cpu = time.monotonic(), time.process_time()
    d.call("clFinish", d.queue)
    assert time.process_time() - cpu < (time.monotonic() - wall) / 4


def exit_with_work_in_flight():
    d = Device()
    buffer, program = d.empty(4), d.build(ADD)
    d.run(program, "add", 1, buffer, I32(1))
    d.call("clFlush", d.queue)
    d.run(program, "add", 1, buffer, I32(1))
    d.run(program, "add", 1, buffer, I32(1), waits=[d.user_event()])


def forked_child():
    d = Device()
    assert typical_results(d) == list(range(11100, 11164))
    kept, program = d.buffer(array(I32, [5])), d.build(ADD)
    for size in (4, 1 << 20):
        d.call("clReleaseMemObject", d.empty(size))
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        assert d.status("clEnqueueBarrier", d.queue) == CL.OUT_OF_RESOURCES
        for kind, handle in (("MemObject", kept), ("CommandQueue", d.queue), ("Context", d.context)):
            d.call(f"clRelease{kind}", handle)
        os.read(reading, 1)
        own = Device()
        for size in (4, 4, 1 << 20):
            own.buffer((U8 * size)(9))
        os._exit(typical_results(own) != list(range(11100, 11164)))
    recycled = [d.buffer((U8 * size)(1)) for size in (4, 1 << 20)]
    os.write(writing, b"x")
    assert os.waitpid(child, 0)[1] == 0
    d.run(program, "add", 1, kept, I32(1))
    assert [d.read(buffer, I32, 1)[0] for buffer in (kept, *recycled)] == [6, 1, 1]


def no_device():
    descriptors = os.listdir("/proc/self/fd")
    try:
        Device()
    except AssertionError as refusal:
        assert str(refusal) == f"clGetDeviceIDs gave {CL.DEVICE_NOT_FOUND}"
        assert os.listdir("/proc/self/fd") == descriptors
    else:
        raise AssertionError("a device is listed")


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
