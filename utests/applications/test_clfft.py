"""clFFT generates a kernel for each size. Its transforms of random data must be NumPy's."""

import ctypes

import numpy as np
import pyopencl.array
import pytest

# From clFFT.h.
SINGLE, DOUBLE = 1, 2
INTERLEAVED, HERMITIAN, REAL = 1, 3, 5
OUT_OF_PLACE = 2
FORWARD, BACKWARD = -1, 1


@pytest.fixture(scope="module")
def clfft():
    library = ctypes.CDLL("libclFFT.so.2")

    def call(name, *arguments):
        assert getattr(library, f"clfft{name}")(*arguments) == 0, name

    call("Setup", None)
    yield call
    call("Teardown")


def handle(of):
    return ctypes.c_void_p(of.int_ptr)


def transform(clfft, gpu, values, expected, direction):
    plan = ctypes.c_size_t()
    lengths = (ctypes.c_size_t * values.ndim)(*reversed(values.shape))
    clfft("CreateDefaultPlan", ctypes.byref(plan), handle(gpu.context), values.ndim, lengths)
    clfft("SetPlanPrecision", plan, DOUBLE if values.real.dtype == "f8" else SINGLE)
    clfft("SetLayout", plan, *((REAL, HERMITIAN) if np.isrealobj(values) else (INTERLEAVED, INTERLEAVED)))
    clfft("SetResultLocation", plan, OUT_OF_PLACE)
    source = pyopencl.array.to_device(gpu.queue, values)
    target = pyopencl.array.empty(gpu.queue, expected.shape, np.result_type(values, "c8"))
    queue, source_buffer, target_buffer = (ctypes.byref(handle(of)) for of in (gpu.queue, source.data, target.data))
    clfft("EnqueueTransform", plan, direction, 1, queue, 0, None, None, source_buffer, target_buffer, None)
    error = np.linalg.norm(target.get() - expected) / np.linalg.norm(expected)
    clfft("DestroyPlan", ctypes.byref(plan))
    assert error < 5 * np.finfo(values.dtype).eps


# Every radix, a length that takes several passes, and several dimensions.
@pytest.mark.parametrize("shape", [(64,), (105,), (143,), (4096,), (16384,), (32, 48), (8, 6, 10)], ids=str)
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex(shape, dtype, clfft, gpu, kernels_run):
    values = np.random.default_rng(1).normal(size=(*shape, 2)).view("c16")[..., 0].astype(dtype)
    transform(clfft, gpu, values, np.fft.fftn(values), FORWARD)
    transform(clfft, gpu, values, np.fft.ifftn(values), BACKWARD)


def test_real(clfft, gpu, kernels_run):
    values = np.random.default_rng(1).normal(size=1000).astype("f4")
    transform(clfft, gpu, values, np.fft.rfft(values), FORWARD)
