"""Faults that users have met in other OpenCL drivers. Expected values follow from the specification."""

import ctypes as C
import os
import tempfile
import threading
import time

from support.bare_cl import CL, F32, I32, PTR, SIZE, U64, array


def require(condition, message):
    assert condition, message


def same(got, want, what):
    assert got == want, what


def test_printf_percent_sign(d):
    """%% prints one percent sign and takes no argument, wherever it stands."""
    program = d.build(r'''kernel void k(global int *out, int n) {
        out[0] = printf("%d%% full\n", n);
        printf("%%\n");
        printf("%%d is not %d, %%%%%s\n", n + 1, "end");
    }''')
    with d.printed() as lines:
        result = d.output(program, "k", 1, I32(41))
    same(lines, ["41% full", "%", "%d is not 42, %%end"], "lines")
    same(result, [0], "printf return value")


def test_printf_vectors(d):
    """Vectors print comma-separated, and later arguments stay in step."""
    has_double = "cl_khr_fp64" in d.text("clGetDeviceInfo", d.id, CL.DEVICE_EXTENSIONS).split()
    program = d.build(r'''
    #ifdef DOUBLE
    #pragma OPENCL EXTENSION cl_khr_fp64 : enable
    #endif
    kernel void k(int n) {
        printf("%.2v2hlf %d\n", (float2)(0.25f, -1.5f) * (float)n, n);
        printf("%v3hld %d\n", (int3)(n, -n, 100 * n), n);
        printf("%v4hhu %d\n", (uchar4)((uchar)n, (uchar)0, (uchar)128, (uchar)255), n);
        printf("%v2lx %d\n", (ulong2)(0xfedcba9800000000UL + n, 1UL), n);
    #ifdef DOUBLE
        printf("%.1v2lf %d\n", (double2)(2.5, -8.0) * (double)n, n);
    #endif
    }''', "-DDOUBLE" if has_double else "")
    with d.printed() as lines:
        d.run(program, "k", 1, I32(3))
    want = ["0.75,-4.50 3", "3,-3,300 3", "3,0,128,255 3", "fedcba9800000003,1 3"]
    same(lines, want + ["7.5,-24.0 3"] * has_double, "lines")


def test_link_failure_keeps_log(d):
    """A link that starts and then fails still returns a program to query."""
    user = d.compile("int supply(int); kernel void k(global int *o) { o[0] = supply(6); }")
    program, error = d.try_link([user])
    same(error, CL.LINK_PROGRAM_FAILURE, "link with a missing function")
    require(program.value, "failed link returned NULL, so its log cannot be read")
    same(d.build_number(program, CL.PROGRAM_BUILD_STATUS), CL.BUILD_ERROR, "build status")
    d.build_text(program, CL.PROGRAM_BUILD_LOG)  # must be readable; the wording is free
    whole = d.link([user, d.compile("int supply(int x) { return x * 7; }")])
    same(d.output(whole, "k", 1), [42], "after adding the function")


def test_recompile_with_new_options(d):
    """Compiling one program again starts from its source and the new options."""
    unit = d.source("kernel void k(global int *o) { o[get_global_id(0)] = STEP * get_global_id(0); }")
    for step in (3, 11, 3):
        d.compile(unit, f"-D STEP={step}")
        same(d.build_text(unit, CL.PROGRAM_BUILD_OPTIONS).strip(), f"-D STEP={step}", "reported options")
        same(d.output(d.link([unit]), "k", 4), [step * i for i in range(4)], f"STEP={step}")


def test_binary_kernels_with_prefix_names(d):
    """A reloaded binary tells apart kernels whose names start alike."""
    blob = d.binary(d.build('''
        kernel void mix_rows(global int *o, int a, int b) { o[0] = a * b; }
        kernel void mix_row(global int *o) { o[0] = -1; }
        kernel void mix_rows2(global int *o, int a) { o[0] = a + 100; }'''))
    program = d.build(d.load(blob))
    for name, args, want in (("mix_rows2", [5], 105), ("mix_row", [], -1), ("mix_rows", [6, 9], 54)):
        same(d.number("clGetKernelInfo", d.kernel(program, name), CL.KERNEL_NUM_ARGS), 1 + len(args),
             f"argument count of {name}")
        same(d.output(program, name, 1, *map(I32, args)), [want], name)


def test_damaged_binary_is_refused(d):
    """An unusable cached binary gives an error, so the application can rebuild."""
    blob = d.binary(d.build("kernel void k(global int *o) { o[0] = 12; }"))
    for what, bad in (("foreign", bytes(range(1, 256)) * 4), ("truncated", blob[:len(blob) // 3])):
        program, error = d.try_load(bad)
        if error == 0:  # the check may be left until the build
            error = d.try_build(program)
            require(error in (CL.INVALID_BINARY, CL.BUILD_PROGRAM_FAILURE), f"{what} binary: build gave {error}")
        else:
            same(error, CL.INVALID_BINARY, f"{what} binary")
    same(d.output(d.build(d.load(blob)), "k", 1), [12], "intact binary")


def test_include_dir_with_spaces(d):
    """The directory after -I may be enclosed in double quotes."""
    with tempfile.TemporaryDirectory(prefix="my kernel files ") as folder:
        with open(os.path.join(folder, "gain.h"), "w") as header:
            header.write("#define GAIN 19\n")
        code = '#include "gain.h"\nkernel void k(global int *o) { o[0] = GAIN + BIAS; }'
        for options in (f'-I "{folder}" -D BIAS=4', f'-w  -DBIAS=4 -I"{folder}"'):
            same(d.output(d.build(code, options), "k", 1), [23], options)


def test_bad_option_then_rebuild(d):
    """A refused option leaves the program fit to be queried and built again."""
    program = d.source("kernel void k(global int *o) { o[0] = 31; }")
    error = d.try_build(program, "-cl-there-is-no-such-option")
    d.build_text(program, CL.PROGRAM_BUILD_LOG)
    require(d.build_number(program, CL.PROGRAM_BUILD_STATUS) != 0, "refused build reports success")
    same(d.output(d.build(program, "-cl-mad-enable"), "k", 1), [31], "second build")
    same(error, CL.INVALID_BUILD_OPTIONS, "build with an unknown option")


def test_float_atomic_in_nested_loops(d):
    """A compare-and-swap retry loop inside loops whose bounds are arguments."""
    program = d.build('''kernel void k(volatile global uint *bins, int rows, int columns) {
        int me = get_global_id(0);
        for (int r = 0; r < rows; r++)
            for (int c = me & 1; c < columns; c++) {
                volatile global uint *bin = bins + (me + r * c) % 5;
                uint seen = 0, assumed;
                do {
                    assumed = seen;
                    seen = atomic_cmpxchg(bin, assumed, as_uint(as_float(assumed) + 0.5f));
                } while (seen != assumed);
            }
    }''')
    bins, want = d.buffer(array(F32, [0] * 5)), [0.0] * 5
    d.run(program, "k", 48, bins, I32(3), I32(4))
    for me in range(48):
        for r in range(3):
            for c in range(me & 1, 4):
                want[(me + r * c) % 5] += 0.5
    same(d.read(bins, F32, 5), want, "bins")


def test_barriers_under_uniform_conditions(d):
    """Barriers guarded by arguments, in nested loops: nothing runs twice or not at all."""
    program = d.build('''kernel void k(global int *o, int laps, int pass_on, int settle) {
        local int ring[16];
        int me = get_local_id(0), token = get_global_id(0);
        o[get_global_id(0)] = 0;
        for (int lap = 0; lap < laps; lap++)
            for (int leg = 0; leg <= lap; leg++) {
                ring[me] = token;
                if (pass_on) { barrier(CLK_LOCAL_MEM_FENCE); token = ring[(me + 1) % 16]; }
                if (settle) barrier(CLK_LOCAL_MEM_FENCE);
                o[get_global_id(0)] += 1000;
            }
        if (settle) barrier(CLK_GLOBAL_MEM_FENCE);
        o[get_global_id(0)] += token;
    }''')
    for pass_on, settle in ((1, 1), (0, 1), (0, 0)):
        want = [6000 + i // 16 * 16 + (i + 6 * pass_on) % 16 for i in range(32)]
        same(d.output(program, "k", 32, I32(3), I32(pass_on), I32(settle), group=16), want,
             f"pass_on={pass_on} settle={settle}")


def test_byte_swap_64(d):
    """Shifts and masks that optimisers fold into one 64-bit byte swap."""
    program = d.build('''kernel void k(global ulong *o, global const ulong *in) {
        ulong v = in[get_global_id(0)];
        v = (v & 0x00ff00ff00ff00ffUL) << 8 | (v >> 8 & 0x00ff00ff00ff00ffUL);
        v = (v & 0x0000ffff0000ffffUL) << 16 | (v >> 16 & 0x0000ffff0000ffffUL);
        o[get_global_id(0)] = v << 32 | v >> 32;
    }''')
    values = [(0x8192A3B4C5D6E7F9 * i) % 2**64 for i in range(37)]
    same(d.output(program, "k", 37, d.buffer(array(U64, values)), kind=U64),
         [int.from_bytes(v.to_bytes(8, "little"), "big") for v in values], "swapped")


def test_callback_on_failed_event(d):
    """A CL_COMPLETE callback also fires, with the error code, when the event fails."""
    event, fired, seen = d.make("clCreateUserEvent", d.context), threading.Event(), []
    d.on_complete(event, lambda status: (seen.append(status), fired.set()))
    d.call("clSetUserEventStatus", event, -5)
    same(d.event_status(event), -5, "event status")
    d.call("clReleaseEvent", event)  # callbacks are due before the event is destroyed
    require(fired.wait(10), "callback never ran")
    require(len(seen) == 1 and seen[0] < 0, f"callback statuses {seen}, want one error code")


def test_unmap_waits_on_event(d):
    """An unmap with a wait list neither blocks the caller, runs early, nor hangs."""
    program = d.build("kernel void k(global int *v) { v[get_global_id(0)] *= 2; }")
    buffer = d.buffer((I32 * 64)(), CL.MEM_ALLOC_HOST_PTR)
    pointer = d.map(buffer, CL.MAP_WRITE, 0, 256)
    C.memmove(pointer, array(I32, range(64)), 256)
    gate, done = d.make("clCreateUserEvent", d.context), PTR()
    d.call("clEnqueueUnmapMemObject", d.queue, buffer, pointer, 1, C.byref(gate), C.byref(done))
    d.run(program, "k", 64, buffer)
    time.sleep(0.2)
    require(d.event_status(done) > CL.COMPLETE, "unmap finished before the event it waits for")
    d.call("clSetUserEventStatus", gate, CL.COMPLETE)
    d.call("clWaitForEvents", 1, C.byref(done))
    same(d.read(buffer, I32, 64), [2 * i for i in range(64)], "data")


def test_adjacent_reads_share_cache_line(d):
    """Reads in flight to neighbouring host bytes leave each other and the gaps alone."""
    arena = (C.c_ubyte * 8192)()
    base = -C.addressof(arena) % 4096
    for turn in range(8):
        want = [0xEE] * 256
        C.memset(C.byref(arena, base), 0xEE, 256)
        for start, size in ((3, 21), (24, 17), (42, 91), (133, 5)):
            data = [(start + turn + i) % 200 for i in range(size)]
            want[start:start + size] = data
            d.call("clEnqueueReadBuffer", d.queue, d.buffer(array(C.c_ubyte, data)), 0, SIZE(0),
                   SIZE(size), C.byref(arena, base + start), 0, None, None)
        d.call("clFlush", d.queue)
        arena[base + 41] = want[41] = turn  # a byte that no read covers
        d.call("clFinish", d.queue)
        same(arena[base:base + 256], want, f"turn {turn} host bytes")


def test_unaligned_host_pointer_map(d):
    """Mapping a CL_MEM_USE_HOST_PTR buffer gives back the caller's memory, up to date."""
    program = d.build("kernel void k(global int *v) { v[get_global_id(0)] += 1000; }")
    for skew in (0, 4, 64, 4092):
        arena = array(C.c_ubyte, [0xEE] * 16384)
        start = -C.addressof(arena) % 4096 + 4096 + skew
        host = (I32 * 75).from_buffer(arena, start)
        host[:] = range(75)
        buffer = d.buffer(host, CL.MEM_USE_HOST_PTR)
        d.run(program, "k", 75, buffer)
        pointer = d.map(buffer, CL.MAP_READ | CL.MAP_WRITE, 40, 80)
        same(pointer.value - C.addressof(host), 40, f"skew {skew} mapped offset")
        same(host[10:30], list(range(1010, 1030)), f"skew {skew} mapped data")
        host[10:30] = [-1] * 20
        d.unmap(buffer, pointer)
        d.run(program, "k", 75, buffer)
        same(d.read(buffer, I32, 75), [999 if 10 <= i < 30 else 2000 + i for i in range(75)],
             f"skew {skew} final data")
        require(set(arena[:start] + arena[start + 300:]) == {0xEE}, "bytes outside the buffer changed")
