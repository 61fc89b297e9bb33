"""Programs from SPIR-V: the API, specialisation, linking with source, printf, the cache and `cruller compile`."""

import ctypes
import re
import struct
import subprocess

import numpy as np
import pyopencl as cl
import pytest

from hardening.opencl import Handle
from programs.driver import kernel, result, run_application
from spirv.modules import compile_il, from_il, module, specialize
from support.spirv import PRODUCERS, produce

PROGRAM_IL = 0x1169
INVALID_VALUE, INVALID_PROGRAM, INVALID_SPEC_ID = -30, -44, -71

# The result is (flag ? 1000 : 0) + byte + (long >> 32) + the size of an array of 2 * length words.
SPECIALIZED = {
    "annotations": """OpDecorate %flag SpecId 1 OpDecorate %byte SpecId 2
                      OpDecorate %long SpecId 3 OpDecorate %length SpecId 4000000000""",
    "declarations": """%flag = OpSpecConstantFalse %bool
                       %byte = OpSpecConstant %uchar 5
                       %long = OpSpecConstant %ulong 0
                       %length = OpSpecConstant %uint 1
                       %thousand = OpConstant %uint 1000
                       %bonus = OpSpecConstantOp %uint Select %flag %thousand %zero
                       %twice = OpSpecConstantOp %uint IAdd %length %length
                       %array = OpTypeArray %uint %twice
                       %private_array = OpTypePointer Function %array""",
    "variables": "%words = OpVariable %private_array Function",
    "body": """%halves = OpBitcast %uint2 %long
               %high = OpCompositeExtract %uint %halves 1
               %low = OpUConvert %uint %byte
               %size = OpSizeOf %uint %words
               %a = OpIAdd %uint %bonus %low
               %b = OpIAdd %uint %high %size
               %r = OpIAdd %uint %a %b""",
}


@pytest.fixture(params=PRODUCERS)
def make(request):
    return lambda source, options="": produce(request.param, source, options)


def test_the_extension_makes_a_program_that_returns_its_module(device):
    platform = ctypes.c_void_p.from_buffer_copy(device.query("clGetDeviceInfo", device.id, 0x1031))
    find = device.api.clGetExtensionFunctionAddressForPlatform
    find.restype = ctypes.c_void_p
    signature = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p)
    il = module("%r = OpCopyObject %uint %x")
    program = ctypes.c_void_p(signature(find(platform, b"clCreateProgramWithILKHR"))(device.context, il, len(il), None))
    assert device.supports("cl_khr_il_program")
    assert device.query("clGetProgramInfo", program, PROGRAM_IL) == il
    assert result(device, device.build(program, "-D IGNORED -cl-std=CL1.1 -Werror")) == 3


def test_constants_keep_their_values_for_later_builds_and_binaries(device):
    il = module(**SPECIALIZED)
    program = from_il(device, il)
    assert result(device, device.build(program)) == 5 + 8
    for spec_id, value in [(1, b"\x80"), (2, b"\1"), (2, b"\xC8"), (3, struct.pack("Q", 7 << 32))]:
        assert specialize(device, program, spec_id, value) == 0
    assert result(device, device.build(program)) == 1000 + 200 + 7 + 8
    assert specialize(device, program, 4_000_000_000, struct.pack("I", 10)) == 0
    assert device.try_compile(program) == 0
    assert result(device, device.link([device.from_binary(device.binary(program))])) == 1000 + 200 + 7 + 80
    assert device.query("clGetProgramInfo", program, PROGRAM_IL) == il


def test_constants_are_checked(device):
    program = from_il(device, module(**SPECIALIZED))
    assert specialize(device, program, 0, b"\0") == INVALID_SPEC_ID
    assert specialize(device, program, 1, bytes(4)) == INVALID_VALUE
    assert specialize(device, program, 3, bytes(4)) == INVALID_VALUE
    assert device.api.clSetProgramSpecializationConstant(program, 2, ctypes.c_size_t(1), None) == INVALID_VALUE
    assert specialize(device, device.from_source(kernel("1")), 1, b"\0") == INVALID_PROGRAM


def test_a_constant_may_be_the_work_group_size(device, gpu):
    annotations = "OpExecutionModeId %test LocalSizeId %size %one %one OpDecorate %size SpecId 0"
    il = module("%r = OpCopyObject %uint %x", annotations=annotations, declarations="%size = OpSpecConstant %uint 4")
    program = cl.Program(gpu.context, il)
    assert specialize(device, Handle(program.int_ptr), 0, struct.pack("I", 24)) == 0
    size = program.build().test.get_work_group_info(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, gpu.device)
    assert size == [24, 1, 1]


@pytest.mark.parametrize("size, width", [("", 8), ("OpExecutionMode %test LocalSize 40 1 1", 16)])
def test_a_kernel_may_require_a_number_of_sub_groups(gpu, size, width):
    il = module(
        "%r = OpLoad %uint %count",
        version="1.2",
        capabilities="OpCapability SubgroupDispatch OpCapability Groups",
        annotations=f"""{size} OpExecutionModeId %test SubgroupsPerWorkgroupId %three
                        OpDecorate %count BuiltIn NumSubgroups""",
        declarations="%input = OpTypePointer Input %uint %count = OpVariable %input Input",
    )
    test, out = cl.Program(gpu.context, il).build().test, np.zeros(1, np.uint32)
    assert test.get_sub_group_info(gpu.device, cl.kernel_sub_group_info.COMPILE_NUM_SUB_GROUPS) == 3
    gpu.launch(test, 120, None, out)
    assert out[0] == 3
    with pytest.raises(cl.LogicError, match="INVALID_WORK_GROUP_SIZE"):
        gpu.launch(test, 120, 2 * width, out)


LIBRARY = """
    typedef struct { char tag; float4 weights; } Item;
    constant uint table[] = {10, 20};
    static uint own(uint n) { return n + 1; }
    Item heavier(Item item) { item.weights *= 2.0f; item.tag = own(item.tag); return item; }
    kernel void add_hundred(global uint* out) { *out += 100; }"""
CALLER = """
    typedef struct { char tag; float4 weights; } Item;
    extern constant uint table[2];
    static uint own(uint n) { return n + 1000; }
    Item heavier(Item item);
    kernel void add_hundred(global uint* out);
    kernel void test(global uint* out) {
      Item item = heavier((Item){*out, (float4)(1, 2, 3, 4)});
      *out = own(table[item.tag]) + (uint)item.weights.w;
      add_hundred(out);
    }"""


def test_links_with_source_in_both_directions(device, make):
    library, caller = compile_il(device, make(LIBRARY)), compile_il(device, make(CALLER))
    assert result(device, device.link([device.compile(CALLER), library])) == 1128
    assert result(device, device.link([device.compile(LIBRARY), caller])) == 1128
    assert result(device, device.link([device.library([library]), caller])) == 1128


@pytest.mark.parametrize("source_calls", [True, False])
def test_images_and_samplers_pass_between_source_and_spirv(gpu, make, source_calls):
    fetch = "float fetch(read_only image2d_t image, sampler_t sampler, int x)"
    callee = fetch + "{ return read_imagef(image, sampler, (int2)(x, 0)).x; }"
    caller = f"""{fetch};
        constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        kernel void test(read_only image2d_t image, global float* out) {{
          *out = fetch(image, edge, 9) + read_imagef(image, edge, (int2)(0, 0)).x;
        }}"""
    texts = [caller, make(callee)] if source_calls else [make(caller), callee]
    program = cl.link_program(gpu.context, [cl.Program(gpu.context, text).compile() for text in texts])
    out = np.zeros(1, np.float32)
    gpu.launch(program.test, 1, None, cl.image_from_array(gpu.context, np.float32([[1, 2, 40]] * 2)), out)
    assert out[0] == 41


def test_link_errors_name_the_symbol(device, make):
    unit = compile_il(device, make(kernel("absent()", "uint absent(void);")))
    assert "undefined symbol 'absent', used in input 1" in device.log(device.try_link([unit])[0])
    assert "duplicate symbol 'test'" in device.log(device.try_link([unit, device.compile(kernel("1"))])[0])


def test_printf_shares_its_buffer_with_source(device, make, capfd):
    calls = 'printf("%s %#x %.1f %v2hd\\n", "text", 255, 0.5f, (short2)(1, -2)) + say(out[0] ? "%x" : "%d")'
    unit = compile_il(device, make(kernel(calls, "int say(constant char* format);")))
    assert device.log(unit) == ""
    helper = device.compile("int say(constant char* format) { return printf(format, 77); }")
    assert result(device, device.link([unit, helper])) == 0
    assert capfd.readouterr().out == "text 0xff 0.5 1,-2\n77"


def test_a_wrong_format_is_harmless_and_gets_a_warning(device, make, capfd):
    program = device.build(from_il(device, make(kernel('printf("%n %s %f %d", out, 1)'))))
    assert result(device, program) == 0
    assert capfd.readouterr().out == "%n %s %f %d"
    problems = re.findall(r"warning: in \"%n %s %f %d\": printf conversion '(..)' (\w+)", device.log(program))
    assert problems == [("%n", "is"), ("%s", "does"), ("%f", "does"), ("%d", "has")]


def test_arguments_are_described_and_local_memory_is_aligned(gpu):
    source = """
        kernel void test(global long* out, local char* bytes, local long16* vectors, write_only image3d_t volume) {
          out[0] = (long)bytes;
          out[1] = (long)vectors;
        }"""
    test = cl.Program(gpu.context, produce("ocloc", source, "-cl-kernel-arg-info")).build().test
    info = cl.kernel_arg_info
    assert [test.get_arg_info(i, info.NAME) for i in range(4)] == ["out", "bytes", "vectors", "volume"]
    assert [test.get_arg_info(i, info.TYPE_NAME) for i in range(4)] == ["long*", "char*", "long16*", "image3d_t"]
    assert test.get_arg_info(1, info.ADDRESS_QUALIFIER) == cl.kernel_arg_address_qualifier.LOCAL
    assert test.get_arg_info(3, info.ACCESS_QUALIFIER) == cl.kernel_arg_access_qualifier.WRITE_ONLY

    format = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
    out, volume = np.zeros(2, np.int64), cl.Image(gpu.context, cl.mem_flags.WRITE_ONLY, format, (2, 2, 2))
    gpu.launch(test, 1, None, out, cl.LocalMemory(1), cl.LocalMemory(128), volume)
    assert out[1] % 128 == 0 and out[0] != out[1]


def test_an_atomic_may_be_told_its_order_at_run_time(device):
    prelude = "uint bump(global atomic_uint* p, memory_order order) { return atomic_fetch_add_explicit(p, 5, order); }"
    source = kernel("bump((global atomic_uint*)out, *out) + 2", prelude)
    assert result(device, device.build(from_il(device, produce("ocloc", source, "-cl-std=CL2.0")))) == 2


def test_debug_information_is_accepted(device, make):
    il = make(kernel("f(3)", "int f(int n) { return n * n; }"), "-g")
    assert result(device, device.build(from_il(device, il))) == 9


def test_each_specialisation_is_cached(tmp_path):
    (tmp_path / "module.spv").write_bytes(module(**SPECIALIZED))
    code = """
        from spirv.modules import from_il, specialize
        device = Device()
        program = from_il(device, Path("module.spv").read_bytes())
        for value in 1, 2:
            specialize(device, program, 2, bytes([value]))
            assert result(device, device.build(program)) == value + 8
    """
    entries = []
    for _ in range(2):
        run_application(code, tmp_path, {"CRULLER_SELF_TEST": "0"})
        entries.append({path: path.stat().st_ino for path in tmp_path.glob("cache/cruller/*/*")})
    assert len(entries[0]) == 2 and entries[1] == entries[0]


def test_the_command_links_a_module_with_a_source(cruller, device, tmp_path):
    (tmp_path / "main.spv").write_bytes(produce("clang", kernel("f()", "uint f(void);")))
    (tmp_path / "f.cl").write_text("uint f(void) { return 6; }")
    subprocess.run([cruller, "compile", "main.spv", "f.cl", "-o", "out.bin"], cwd=tmp_path, check=True)
    assert result(device, device.build(device.from_binary((tmp_path / "out.bin").read_bytes()))) == 6
