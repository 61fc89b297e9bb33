"""Valid SPIR-V that compilers seldom write, and that the translator cannot read unaided."""

import pytest

from programs.driver import result
from spirv.modules import from_il, module

SECOND = "%r = OpCompositeExtract %uint %both 1"
NEXT = "%next = OpInBoundsPtrAccessChain %global_uint %out %x"
DOT = {"capabilities": "OpCapability DotProduct OpCapability DotProductInput4x8BitPacked", "version": "1.6"}
BITS = {"capabilities": 'OpCapability BitInstructions OpExtension "SPV_KHR_bit_instructions"'}

CASES = {
    "carry": (f"%both = OpIAddCarry %pair %x %most {SECOND}", {}, 1),
    "no carry": (f"%both = OpIAddCarry %pair %x %one {SECOND}", {}, 0),
    "borrow": (f"%both = OpISubBorrow %pair %one %x {SECOND}", {}, 1),
    "unsigned high half": (f"%both = OpUMulExtended %pair %x %most {SECOND}", {}, 2),
    "signed high halves": (
        """%v = OpCompositeConstruct %uint2 %x %most
           %w = OpCompositeConstruct %uint2 %x %x
           %halves = OpSMulExtended %vectors %v %w
           %r = OpCompositeExtract %uint %halves 1 1""",
        {"declarations": "%vectors = OpTypeStruct %uint2 %uint2"},
        0xFFFFFFFF,
    ),
    "lane of a member": (
        "%changed = OpCompositeInsert %vectors %x %empty 0 1 %r = OpCompositeExtract %uint %changed 0 1",
        {"declarations": "%vectors = OpTypeStruct %uint2 %uint2 %empty = OpConstantNull %vectors"},
        3,
    ),
    "structure of variables": (f"%both = OpCompositeConstruct %pair %one %x {SECOND}", {}, 3),
    "vectors of two sizes": (
        f"""%short = OpCompositeConstruct %uint2 %one %x
            %long = OpCompositeConstruct %uint3 %most %short
            %both = OpVectorShuffle %uint2 %short %long 0xFFFFFFFF 4 {SECOND}""",
        {"declarations": "%uint3 = OpTypeVector %uint 3"},
        3,
    ),
    "logical copy": (
        f"%first = OpCompositeConstruct %twin %one %x %both = OpCopyLogical %pair %first {SECOND}",
        {"declarations": "%twin = OpTypeStruct %uint %uint"},
        3,
    ),
    "shift by a byte": ("%by = OpUConvert %uchar %x %r = OpShiftLeftLogical %uint %x %by", {}, 24),
    "bits of a long": ("%wide = OpSConvert %ulong %most %r = OpBitCount %uint %wide", {}, 64),
    "field": ("%r = OpBitFieldSExtract %uint %x %one %one", BITS, 0xFFFFFFFF),
    "inserted field": ("%r = OpBitFieldInsert %uint %one %most %x %one", BITS, 9),
    "reversal": ("%r = OpBitReverse %uint %x", BITS, 0xC0000000),
    "signed dot": ("%r = OpSDot %uint %most %x PackedVectorFormat4x8Bit", DOT, 0xFFFFFFFD),
    "mixed dot": ("%r = OpSUDot %uint %x %most PackedVectorFormat4x8Bit", DOT, 765),
    "saturating dot": ("%r = OpUDotAccSat %uint %x %x %most PackedVectorFormat4x8Bit", DOT, 0xFFFFFFFF),
    "pointer difference": (f"{NEXT} %r = OpPtrDiff %uint %out %next", {}, 0xFFFFFFFD),
    "pointer equality": (f"{NEXT} %same = OpPtrEqual %bool %out %next %r = OpSelect %uint %same %one %x", {}, 3),
    "pointer as two words": (
        """%words = OpBitcast %uint2 %out
           %again = OpBitcast %global_uint %words
           OpStore %again %x
           %r = OpLoad %uint %out""",
        {"version": "1.5"},
        3,
    ),
    "size": ("%r = OpSizeOf %uint %v", {"variables": "%v = OpVariable %private_pair Function"}, 8),
    "initializer and copy": (
        f"OpCopyMemory %b %a Aligned 4 Volatile %both = OpLoad %pair %b {SECOND}",
        {
            "declarations": "%start = OpConstantComposite %pair %one %three",
            "variables": "%a = OpVariable %private_pair Function %start %b = OpVariable %private_pair Function",
        },
        3,
    ),
    "two functions of one name": (
        "OpNop OpNoLine %a = OpFunctionCall %uint %f %b = OpFunctionCall %uint %g %r = OpIAdd %uint %a %b",
        {
            "annotations": 'OpName %f "test" OpName %g "test"',
            "declarations": """%getter = OpTypeFunction %uint
                %f = OpFunction %uint None %getter %in_f = OpLabel OpReturnValue %one OpFunctionEnd
                %g = OpFunction %uint None %getter %in_g = OpLabel OpReturnValue %three OpFunctionEnd""",
        },
        4,
    ),
    "cases that share a block": (
        """%wide = OpUConvert %ulong %x
           OpSwitch %wide %other 2 %join 3 %join 0x100000003 %other
           %other = OpLabel
           OpBranchConditional %yes %join %join
           %join = OpLabel
           %r = OpPhi %uint %one %entry %most %other""",
        {"declarations": "%yes = OpConstantTrue %bool"},
        1,
    ),
    "decorated function that nothing calls": (
        "%r = OpCopyObject %uint %x",
        {
            "annotations": """OpName %p "p" OpDecorate %group Alignment 4
                              %group = OpDecorationGroup OpGroupDecorate %group %p""",
            "declarations": """%f = OpFunction %void None %signature %p = OpFunctionParameter %global_uint
                               %in_f = OpLabel OpReturn OpFunctionEnd""",
        },
        3,
    ),
    "lane of a built-in": (
        """%last = OpISub %uint %x %one
           %p = OpInBoundsAccessChain %input_ulong %sizes %last
           %size = OpLoad %ulong %p
           %r = OpUConvert %uint %size""",
        {
            "annotations": "OpDecorate %sizes BuiltIn GlobalSize",
            "declarations": """%ulong3 = OpTypeVector %ulong 3
                               %input_ulong = OpTypePointer Input %ulong
                               %input_ulong3 = OpTypePointer Input %ulong3
                               %sizes = OpVariable %input_ulong3 Input""",
        },
        1,
    ),
    "negated constant": (
        "%r = OpBitcast %uint %negated",
        {
            "declarations": """%float = OpTypeFloat 32 %two = OpSpecConstant %float 2
                               %negated = OpSpecConstantOp %float FNegate %two"""
        },
        0xC0000000,
    ),
    "hints": (
        "%holds = OpIEqual %bool %x %three OpAssumeTrueKHR %holds %r = OpExpectKHR %uint %x %one",
        {"capabilities": 'OpCapability ExpectAssumeKHR OpExtension "SPV_KHR_expect_assume"'},
        3,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_result(device, name):
    body, sections, expected = CASES[name]
    assert result(device, device.build(from_il(device, module(body, **sections)))) == expected


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"])
def test_every_listed_version_runs(device, version):
    assert f"SPIR-V_{version}".encode() in device.query("clGetDeviceInfo", device.id, 0x105B).rstrip(b"\0").split()
    assert result(device, device.build(from_il(device, module("%r = OpIMul %uint %x %x", version)))) == 9
