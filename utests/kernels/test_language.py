"""OpenCL C's types, control flow, address spaces and work-item functions, optimised and not."""

import numpy as np
import pyopencl as cl
import pytest

ITEMS = 40
IDS = np.arange(ITEMS)


@pytest.fixture(params=["", "-cl-opt-disable"])
def options(request):
    return f"-cl-std=CL3.0 {request.param}"


@pytest.fixture
def results(gpu, options):
    """Runs statements that set `r` from `id`, and returns each work-item's `r`."""

    def run(body, declarations="", parameters="", *arguments):
        out = np.full(ITEMS, -99, np.int64)
        source = f"""{declarations}
            kernel void test(global long* out {parameters}) {{
              const int id = get_global_id(0);
              long r = 0;
              {body}
              out[id] = r;
            }}"""
        gpu.launch(gpu.build(source, options).test, ITEMS, ITEMS // 2, out, *arguments)
        return out.tolist()

    return run


def build_log(gpu, source):
    with pytest.raises(cl.RuntimeError) as failure:
        gpu.build(source)
    assert failure.value.code == cl.status_code.BUILD_PROGRAM_FAILURE
    return str(failure.value)


def test_scalar_and_vector_arguments(results):
    arguments = (
        np.int8(-3),
        np.array([1, 2, 3, 0], np.int16).tobytes(),
        np.int64(1 << 40),
        np.arange(16, dtype=np.float32).tobytes(),
    )
    got = results("r = a + b.z + c + (long)d[id % 16];", "", ", char a, short3 b, long c, float16 d", *arguments)
    assert got == ((1 << 40) + IDS % 16).tolist()


def test_struct_argument_is_a_private_copy(results):
    layout = np.dtype([("tag", "i1"), ("wide", "i8"), ("items", "i2", 5)], align=True)
    value = np.array([(-1, 1 << 33, [10, 20, 30, 40, 50])], layout).tobytes()
    declarations = "typedef struct { char tag; long wide; short items[5]; } S;"
    got = results("s.items[id % 5] += id; r = s.tag + s.wide + s.items[id % 5];", declarations, ", S s", value)
    assert got == ((1 << 33) - 1 + 10 * (IDS % 5 + 1) + IDS).tolist()


def test_union_argument_keeps_the_bytes_in_another_members_padding(results):
    declarations = "typedef union { struct { char a; int b; } padded; uchar bytes[8]; } U;"
    assert results("r = u.bytes[id % 8];", declarations, ", U u", bytes(range(8))) == (IDS % 8).tolist()


def test_structs_pass_through_functions_by_value(results):
    declarations = """
        typedef struct __attribute__((packed)) { char a; int b; char3 c; } S;
        S bump(S s, int by) { s.b += by; s.c.z = s.a; return s; }"""
    got = results(
        "S s = {1, id, (char3)(2)}; S t = bump(bump(s, 10), 100); r = s.b + t.b + t.c.z + s.c.z;", declarations
    )
    assert got == (2 * IDS + 113).tolist()


@pytest.mark.parametrize("size", [3, 7, 16, 301])
def test_struct_copies_and_zero_fills(results, size):
    data = np.random.default_rng(size).integers(0, 256, (ITEMS, size), np.uint8)
    expected = data[IDS, IDS % size].tolist()
    declarations = f"typedef struct {{ uchar bytes[{size}]; }} S;"
    body = f"S copy = all[id], zero = {{0}}; all[id] = zero; r = copy.bytes[id % {size}];"
    assert results(body, declarations, ", global S* all", data) == expected
    assert not data.any()


def test_overlapping_memmove(results):
    body = "uchar a[8] = {0, 1, 2, 3, 4, 5, 6, 7}; __builtin_memmove(a + id % 3, a + 1, 5); r = a[4];"
    assert results(body) == (5 - IDS % 3).tolist()


def test_private_arrays_share_memory_only_when_their_lives_do_not_overlap(results):
    declarations = (
        "int pick(int seed) { int a[50]; for (int i = 0; i < 50; i++) a[i] = seed * i; return a[seed % 50]; }"
    )
    body = "int kept[50]; kept[id] = 7; kept[49] = 0; r = pick(id) + pick(id + 1); r += kept[id / 40 * 49 + id];"
    assert results(body, declarations) == (IDS**2 + (IDS + 1) ** 2 + 7).tolist()


def test_constant_data_with_pointers_in_it(results):
    declarations = """
        constant short numbers[] = {5, 6, 7};
        typedef struct { char pad; constant short* number; constant char* text; } Entry;
        constant Entry entries[] = {{0, &numbers[2], "ab"}, {0, numbers, "cd"}, {0, 0, "ef"}};"""
    got = results("Entry e = entries[id % 3]; r = (e.number ? *e.number : 0) + e.text[1];", declarations)
    assert got == [(7 + ord("b"), 5 + ord("d"), ord("f"))[i % 3] for i in IDS]


def test_constants_and_addresses_reinterpreted_as_vectors(results):
    body = """
        r = as_int((char4)(1)) + as_uchar4(0x05060708).y;
        r += ((constant int*)as_ulong(as_uint2((ulong)table) + (uint2)(id % 2 * 4, 0)))[0];"""
    assert results(body, "constant int table[] = {100, 200};") == (0x01010101 + 107 + IDS % 2 * 100).tolist()


def test_program_scope_variables_last_between_kernels(gpu, options):
    program = gpu.build(
        """global int counts[3] = {1, 2, 3};
           global int* global cursor = &counts[1];
           global long zeros[1000];
           kernel void advance() { static int calls; *cursor++ += 10 * ++calls; zeros[999] += 5; }
           kernel void report(global int4* out) { *out = (int4)(vload3(0, counts), zeros[999] + zeros[0]); }""",
        options,
    )
    out = np.zeros(4, np.int32)
    for _ in range(2):
        gpu.launch(program.advance, 1, 1)
    gpu.launch(program.report, 1, 1, out)
    assert out.tolist() == [1, 12, 23, 10]


def test_pointers_stored_in_memory(results):
    a, b = IDS.astype(np.int32), IDS.astype(np.int32) * 100
    body = "global int* volatile t[2] = {a, b + 1}; r = t[id % 2][id - id % 2]; t[id % 2][id - id % 2] = -1;"
    assert results(body, "", ", global int* a, global int* b", a, b) == np.where(IDS % 2, IDS * 100, IDS).tolist()
    assert (a[::2] == -1).all() and (b[1::2] == -1).all()


def test_generic_pointers_find_their_space_at_run_time(results):
    body = """
        local int l[20];
        int p;
        int* volatile places[3] = {g + id, l + id % 20, &p};
        g[id] = l[id % 20] = p = 0;
        int* place = places[id % 3];
        *place = 3;
        r = g[id] + 10 * l[id % 20] + 100 * p + *place;
        r += 1000 * !!to_global(place) + 2000 * !!to_local(place) + 4000 * !!to_private(place);"""
    assert results(body, "", ", global int* g", np.ones(ITEMS, np.int32)) == [(1006, 2033, 4303)[i % 3] for i in IDS]


def test_null_differs_from_the_first_byte_of_local_and_private_memory(results):
    body = """
        int p[2];
        local int* volatile a = id % 2 ? l : 0;
        private int* volatile b = id % 2 ? p : 0;
        int* volatile c = a;
        r = (a != 0) + (b != 0) + (c != 0) + (c == (int*)l);"""
    assert results(body, "", ", local int* l", cl.LocalMemory(4)) == (IDS % 2 * 4).tolist()


def test_null_buffer_argument(results):
    assert results("r = maybe ? maybe[id] : id;", "", ", global int* maybe", None) == IDS.tolist()


def test_pointer_loop_may_end_before_its_array(results):
    body = "for (global int* p = a + id; p >= a; p--) r += *p; r += (a + id) - a;"
    assert results(body, "", ", global int* a", IDS.astype(np.int32)) == (IDS.cumsum() + IDS).tolist()


def test_one_buffer_passed_twice_aliases(gpu, options):
    source = "kernel void test(const global int* a, global int* b) { int x = a[0]; b[1] = x + 1; b[2] = a[1]; }"
    data = np.array([5, 0, 0], np.int32)
    buffer = cl.Buffer(gpu.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
    gpu.run(source, 1, 1, buffer, buffer, options=options)
    cl.enqueue_copy(gpu.queue, data, buffer)
    assert data.tolist() == [5, 6, 6]


@pytest.mark.filterwarnings("ignore:.*approaches the limit")
def test_more_buffers_than_the_binding_table_holds(results):
    buffers = [np.array([i], np.int32) for i in range(250)]
    parameters = "".join(f", global int* b{i}" for i in range(250))
    assert results("".join(f"r += *b{i};" for i in range(250)), "", parameters, *buffers) == [sum(range(250))] * ITEMS


def test_kernel_calls_kernel(results):
    declarations = "kernel void inner(global long* out, int by) { out[get_global_id(0)] = get_global_id(0) * by; }"
    assert results("inner(out, 3); r = out[id] + 1;", declarations) == (3 * IDS + 1).tolist()


def test_loops_with_known_counts(results):
    body = """
        int a[4][4];
        for (int i = 0; i < 4; i++) for (int j = i; j < 4; j++) a[i][j] = a[j][i] = id * i + j;
        for (int k = id - 1; k <= id + 1; k++) { if (k == 20) break; r += k; }
        for (uchar k = 250; k != 2; k += 2) r += a[k / 2 % 4][1];"""
    window = [sum(k for k in range(i - 1, i + 2) if k < 20 or i > 21) for i in IDS]
    assert results(body) == (window + 3 * IDS + 7).tolist()


@pytest.mark.parametrize(
    "header, values",
    [
        ("int i = 0; i < n; i++", lambda n: range(n)),
        ("int i = -n; i <= n; i += 2", lambda n: range(-n, n + 1, 2)),
        ("uint i = n; i != 0; i--", lambda n: range(n, 0, -1)),
        ("long i = 3 * n; i > 5; i -= 4", lambda n: range(3 * n, 5, -4)),
        ("int i = INT_MAX - n; i < INT_MAX; i++", lambda n: range(2**31 - 1 - n, 2**31 - 1)),
        ("uint i = -n; i != 3; i++", lambda n: [i % 2**32 for i in range(-n, 3)]),
    ],
)
def test_loops_counted_at_run_time(gpu, header, values):
    source = f"""kernel void test(global ulong* out) {{
        const int n = get_group_id(0);
        ulong total = 0;
        for ({header}) total = 3 * total + i;
        out[n] = total; }}"""
    out = np.zeros(20, np.uint64)
    gpu.run(source, len(out), 1, out)
    assert out.tolist() == [
        sum(i * 3**k for k, i in enumerate(reversed(values(n)))) % 2**64 for n in range(len(out))
    ]


def test_overflow_checks(results):
    body = """
        long wide; int narrow; uchar tiny;
        r = __builtin_mul_overflow((long)id << 30, -(1L << 29), &wide)
            + 2 * __builtin_add_overflow(id, INT_MAX - 5, &narrow)
            + 4 * __builtin_sub_overflow((uchar)9, (uchar)id, &tiny);"""
    assert results(body) == ((IDS > 16) + 2 * (IDS > 5) + 4 * (IDS > 9)).tolist()


@pytest.mark.parametrize(
    "kind, dtype", [("int", np.int32), ("uint", np.uint32), ("long", np.int64), ("ulong", np.uint64)]
)
def test_division_by_constants_and_variables(gpu, options, kind, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    divisors = [
        d
        for d in (1, 2, 3, 7, 14, 641, -2, -7, 1 << 31, (1 << 32) + 1, high, low + 1, high // 2 + 2)
        if low <= d <= high
    ]
    numbers = [
        0,
        1,
        6,
        7,
        high,
        high - 1,
        low,
        low + 1,
        *np.random.default_rng(0).integers(low, high, 8, dtype).tolist(),
    ]
    lines = [f"*out++ = x / ({kind}){d % 2**64}ul; *out++ = x % ({kind}){d % 2**64}ul;" for d in divisors]
    source = f"""kernel void test(global {kind}* out, global {kind}* numbers, global {kind}* divisors) {{
        {kind} x = numbers[get_global_id(0)];
        out += get_global_id(0) * {4 * len(divisors)};
        {"".join(lines)}
        for (int i = 0; i < {len(divisors)}; i++) {{ *out++ = x / divisors[i]; *out++ = x % divisors[i]; }} }}"""
    out = np.zeros((len(numbers), 4 * len(divisors)), dtype)
    gpu.run(source, len(numbers), None, out, np.array(numbers, dtype), np.array(divisors, dtype), options=options)
    for x, row in zip(numbers, out.tolist()):
        quotients = [abs(x) // abs(d) * (1 if (x < 0) == (d < 0) else -1) for d in divisors]
        assert row == [value for q, d in zip(quotients, divisors) for value in (q, x - q * d)] * 2


@pytest.mark.parametrize("offset", [(0, 0, 0), (5, 6, 7), ((1 << 31) - 3, 1 << 40, 2)])
def test_work_item_functions_in_groups_of_unequal_size(gpu, options, offset):
    names = "global_id global_size global_offset local_id local_size enqueued_local_size group_id num_groups".split()
    source = f"""kernel void test(global ulong* out) {{
        out += get_global_linear_id() * 34;
        for (uint d = 0; d < 4; d++) {{ {"".join(f"*out++ = get_{name}(d);" for name in names)} }}
        out[0] = get_local_linear_id(); out[1] = get_work_dim(); }}"""
    size, group = (7, 3, 3), (4, 2, 3)
    out = np.zeros((*size[::-1], 34), np.uint64)
    buffer = cl.Buffer(gpu.context, cl.mem_flags.WRITE_ONLY, out.nbytes)
    gpu.build(source, options).test(gpu.queue, size, group, buffer, global_offset=offset)
    cl.enqueue_copy(gpu.queue, out, buffer)
    for position in np.ndindex(size):
        rows = [
            [o + i, n, o, i % g, min(g, n - i // g * g), g, i // g, -(-n // g)]
            for i, n, g, o in zip(position, size, group, offset)
        ]
        linear = rows[0][3] + rows[0][4] * (rows[1][3] + rows[1][4] * rows[2][3])
        assert out[position[::-1]].tolist() == [*sum(rows, []), 0, 1, 0, 0, 1, 1, 0, 1, linear, 3]


def test_attributes_are_reported(gpu):
    attributes = "reqd_work_group_size(4,2,1) work_group_size_hint(1,2,3) vec_type_hint(uint4)"
    kernel = gpu.build(f"__attribute__(({attributes.replace(' ', ', ')})) kernel void test() {{}}").test
    assert kernel.attributes == attributes


def test_recursion_is_refused(gpu):
    source = """int odd(int n); int even(int n) { return !n || odd(n - 1); } int odd(int n) { return n && even(n - 1); }
                kernel void test(global int* p) { *p = even(*p); }"""
    assert "'even' calls itself through 'odd'" in build_log(gpu, source)


def test_undefined_overload_is_named(gpu):
    source = "__attribute__((overloadable)) int absent(int); kernel void test(global int* p) { *p = absent(*p); }"
    assert "absent(int)" in build_log(gpu, source)


def test_exponential_inlining_is_refused(gpu):
    levels = "".join(f"uint f{i + 1}(uint x) {{ return f{i}(f{i}(x)); }}" for i in range(40))
    source = f"uint f0(uint x) {{ return x * x + 1; }} {levels} kernel void test(global uint* p) {{ *p = f40(*p); }}"
    assert "limit of 2000000 instructions" in build_log(gpu, source)
