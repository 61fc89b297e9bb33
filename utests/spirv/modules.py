"""Programs made from SPIR-V, and small modules written in assembly."""

from __future__ import annotations

from ctypes import c_size_t

from hardening.opencl import Device, Handle
from support.spirv import assemble

TEMPLATE = """
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int8
    OpCapability Int64
    {capabilities}
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %test "test"
    {annotations}
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uchar = OpTypeInt 8 0
    %uint = OpTypeInt 32 0
    %ulong = OpTypeInt 64 0
    %uint2 = OpTypeVector %uint 2
    %pair = OpTypeStruct %uint %uint
    %global_uint = OpTypePointer CrossWorkgroup %uint
    %private_uint = OpTypePointer Function %uint
    %private_pair = OpTypePointer Function %pair
    %signature = OpTypeFunction %void %global_uint
    %zero = OpConstantNull %uint
    %one = OpConstant %uint 1
    %three = OpConstant %uint 3
    %most = OpConstant %uint 0xFFFFFFFF
    {declarations}
    %test = OpFunction %void None %signature
    %out = OpFunctionParameter %global_uint
    %entry = OpLabel
    {variables}
    %loaded = OpLoad %uint %out
    %x = OpIAdd %uint %loaded %three
    {body}
    OpStore %out %r
    OpReturn
    OpFunctionEnd
"""


def module(body: str, version: str = "1.4", **sections: str) -> bytes:
    """A kernel `test` that stores %r. Its %x is 3, though not a constant."""
    empty = dict.fromkeys(["capabilities", "annotations", "declarations", "variables"], "")
    return assemble(TEMPLATE.format(body=body, **{**empty, **sections}), version)


def try_from_il(device: Device, il: bytes) -> tuple[Handle, int]:
    return device.try_create("clCreateProgramWithIL", device.context, il, c_size_t(len(il)))


def from_il(device: Device, il: bytes) -> Handle:
    return device.checked("clCreateProgramWithIL", *try_from_il(device, il))


def compile_il(device: Device, il: bytes) -> Handle:
    program = from_il(device, il)
    return device.checked("clCompileProgram", program, device.try_compile(program))


def refusal(device: Device, il: bytes) -> str:
    program = from_il(device, il)
    assert device.try_build(program) == -11
    return device.log(program)


def specialize(device: Device, program: Handle, spec_id: int, value: bytes) -> int:
    return int(device.api.clSetProgramSpecializationConstant(program, spec_id, c_size_t(len(value)), value))
