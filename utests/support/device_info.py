"""Device queries that PyOpenCL does not know."""

import ctypes

import pyopencl as cl

SUB_GROUP_SIZES_INTEL = 0x4108


def device_info(device: cl.Device, name: int) -> bytes:
    query = ctypes.CDLL("libOpenCL.so.1").clGetDeviceInfo
    value, size = ctypes.create_string_buffer(256), ctypes.c_size_t()
    status = query(ctypes.c_void_p(device.int_ptr), name, ctypes.c_size_t(len(value)), value, ctypes.byref(size))
    assert status == 0, f"query {name:#x} gave {status}"
    return value.raw[:size.value]


def sub_group_sizes(device: cl.Device) -> list[int]:
    return memoryview(device_info(device, SUB_GROUP_SIZES_INTEL)).cast("N").tolist()
