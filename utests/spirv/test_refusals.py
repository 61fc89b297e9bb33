"""A module that is malformed, or that asks for too much, gets an error code or a build log."""

import os
import random
import struct

import pytest

from programs.driver import kernel, result
from spirv.modules import from_il, module, refusal, try_from_il
from support.spirv import produce

INVALID_VALUE = -30
MUTANTS = int(os.environ.get("CRULLER_TEST_SAMPLES", 40))
GOOD = "%r = OpIAdd %uint %x %x"


def with_word(il, index, word):
    return il[: 4 * index] + struct.pack("I", word) + il[4 * index + 4 :]


def test_what_is_not_a_whole_module_makes_no_program(device):
    il = module(GOOD)
    count = len(il) // 4
    swapped = struct.pack(f">{count}I", *struct.unpack(f"<{count}I", il))
    too_new, no_length, too_long = with_word(il, 1, 0x10700), with_word(il, 5, 0), with_word(il, 5, 2**32 - 1)
    for bad in b"", b"kernel void k() {}", il[:20], il[:-1], il[:-4], swapped, too_new, no_length, too_long:
        program, code = try_from_il(device, bad)
        assert not program and code == INVALID_VALUE


@pytest.mark.parametrize(
    "body, sections, words",
    [
        (GOOD, {"capabilities": "OpCapability Pipes"}, "'OpCapability Pipes', which this device cannot run"),
        (GOOD, {"capabilities": "OpCapability Shader"}, "'OpCapability Shader'"),
        (GOOD, {"annotations": "OpExecutionMode %test Initializer"}, "Initializer"),
        ("%r = OpIAdd %uint %x %absent", {}, "is used but not defined"),
        ("%r = OpIAdd %uint %x %out", {}, "invalid: Expected int scalar or vector type as operand"),
        ("%r = OpCompositeConstruct %uint2 %x", {}, "the SPIR-V module is invalid"),
    ],
)
def test_the_log_says_why(device, body, sections, words):
    assert words in refusal(device, module(body, **sections))


def test_32_bit_addresses_are_refused(device):
    il = module(GOOD).replace(struct.pack("3I", 3 << 16 | 14, 2, 2), struct.pack("3I", 3 << 16 | 14, 1, 2))
    assert "it needs Physical64 OpenCL" in refusal(device, il)


def test_an_address_that_clang_miscomputes_is_refused(device):
    source = kernel("*second", "constant uint numbers[] = {1, 2, 3}; constant uint* global second = numbers + 1;")
    assert "does not have the type that it states" in refusal(device, produce("clang", source, "-cl-std=CL2.0"))


@pytest.mark.parametrize("kind, extension", [("half", "cl_khr_fp16"), ("double", "cl_khr_fp64")])
def test_arithmetic_needs_its_extension(device, kind, extension):
    source = kernel(f"({kind})(out[0] + 3) * ({kind})1.5f", f"#pragma OPENCL EXTENSION {extension} : enable")
    il = produce("clang", source)
    if device.supports(extension):
        assert result(device, device.build(from_il(device, il))) == 4
    else:
        assert f"needs {extension}" in refusal(device, il)


def test_halves_can_be_stored_and_floats_printed_on_any_gpu(device, capfd):
    body = 'vstore_half(*out + 1.5f, 0, (global half*)out), printf("%g %g", vload_half(0, (global half*)out), 2.5)'
    assert result(device, device.build(from_il(device, produce("clang", kernel(f"({body})"))))) == 0
    assert capfd.readouterr().out == "1.5 2.5"


def test_damaged_modules_fail_cleanly(device):
    source = """typedef struct { int n; float4 v; } Item;
        constant int table[] = {3, 1, 4};
        kernel void test(global Item* items, local int* shared, read_only image2d_t image, sampler_t sampler) {
          Item item = items[get_global_id(0)];
          for (int i = 0; i < item.n; ++i) item.v += sin(read_imagef(image, sampler, (int2)(i, table[i % 3])));
          barrier(CLK_LOCAL_MEM_FENCE);
          if (atomic_add(shared, item.n)) printf("%d %v4hlf", item.n, item.v);
          items[1] = item;
        }"""
    originals = [produce(producer, source) for producer in ("clang", "ocloc")]
    rng = random.Random(1)
    for number in range(MUTANTS):
        il = rng.choice(originals)
        index = rng.randrange(3, len(il) // 4)
        (word,) = struct.unpack_from("I", il, 4 * index)
        word = rng.choice([rng.randrange(90), word ^ 1 << rng.randrange(32)])
        program, code = try_from_il(device, with_word(il, index, word))
        assert code in (0, INVALID_VALUE)
        if program and device.try_build(program) != 0:
            log = device.log(program)
            assert "error: " in log and "bug in Cruller" not in log, f"mutant {number}"
    assert result(device, device.build(from_il(device, module(GOOD)))) == 6
