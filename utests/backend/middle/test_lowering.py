"""What the middle end makes of common patterns. Tests under utests/kernels check that the results are right."""

import re
import subprocess

import pytest

LOCAL, STATELESS, PRIVATE = 254, 255, 256


@pytest.fixture
def lower(cruller, tmp_path):
    def run(parameters, body):
        path = tmp_path / "kernel.cl"
        path.write_text(f"kernel void test({parameters}) {{ size_t id = get_global_id(0); {body} }}")
        command = [cruller, "compile", path, "--emit", "llvm", "--options=-cl-std=CL3.0"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return run


def messages(ir, kind):
    """The surface and the number of dwords of each load or store."""
    calls = re.findall(rf"@gen\.\d+\.{kind}(?:_read_only)?\.([\w.]+)\(i32 (\d+)", ir)
    return [(int(surface), int(re.search(r"v(\d)|$", types)[1] or 1)) for types, surface in calls]


def test_a_pointer_that_steps_through_one_buffer_uses_its_surface_and_32_bits(lower):
    ir = lower("global int* a", "for (global int* p = a + id; *p; p += 64) *p = 1;")
    assert set(messages(ir, "load") + messages(ir, "store")) == {(0, 1)}
    assert "i64" not in ir


def test_a_choice_of_buffers_is_stateless(lower):
    assert messages(lower("global int* a, global int* b", "(id & 1 ? a : b)[id] = 1;"), "store") == [(STATELESS, 1)]


def test_a_generic_pointer_with_one_origin_needs_no_branch(lower):
    ir = lower("local int* a", "int* p = a; p[id] = 1;")
    assert messages(ir, "store") == [(LOCAL, 1)]
    assert " br " not in ir


def test_neighbouring_accesses_merge(lower):
    body = "for (int i = 0; i < 4; i++) b[4 * id + i] = a[4 * id + 3 - i];"
    ir = lower("const global int* restrict a, global int* restrict b", body)
    assert [dwords for _, dwords in messages(ir, "load") + messages(ir, "store")] == [4, 4]


def test_accesses_do_not_merge_past_one_that_may_overlap(lower):
    ir = lower("const global int* a, global int* b", "for (int i = 0; i < 2; i++) b[2 * id + i] = a[2 * id + i];")
    assert [dwords for _, dwords in messages(ir, "load") + messages(ir, "store")] == [1] * 4


def test_unused_elements_are_not_loaded(lower):
    assert messages(lower("global float4* a", "a[0].x = a[id].y + a[id].z;"), "load")[0] == (0, 2)


@pytest.mark.parametrize("index, in_memory", [("i", False), ("(i + id) % 64", True)])
def test_a_private_array_is_in_memory_only_if_an_index_stays_unknown(lower, index, in_memory):
    body = f"int t[64]; for (int i = 0; i < 64; i++) t[i] = a[i]; for (int i = 0; i < 64; i++) a[id] ^= t[{index}];"
    assert any(surface == PRIVATE for surface, _ in messages(lower("global int* a", body), "load")) == in_memory


def test_division_by_a_constant_is_a_multiplication(lower):
    ir = lower("global long* a", "a[id] = a[id] / 7 + (uint)id % 10;")
    assert not re.search(r"= [su](div|rem)| br ", ir)
