"""PyOpenCL's generated kernels, against NumPy. They size themselves from what the device and its kernels report."""

import numpy as np
import pyopencl.algorithm
import pyopencl.array
import pyopencl.bitonic_sort
import pyopencl.clmath
import pyopencl.clrandom
import pytest

pytestmark = pytest.mark.usefixtures("kernels_run")
NUMBERS = np.random.default_rng(1).integers(0, 1000, 4096 + 904, "i4")


@pytest.fixture
def numbers(gpu):
    return pyopencl.array.to_device(gpu.queue, NUMBERS)


def test_sum_and_cumsum(numbers):
    assert pyopencl.array.sum(numbers).get() == NUMBERS.sum()
    assert (pyopencl.array.cumsum(numbers).get() == NUMBERS.cumsum()).all()


def test_complex_arithmetic(numbers):
    result = pyopencl.clmath.exp(numbers.astype("f4") * np.complex64(0.001 + 0.002j)) / np.complex64(2 - 1j)
    np.testing.assert_allclose(result.get(), np.exp(NUMBERS * (0.001 + 0.002j)) / (2 - 1j), rtol=1e-6)


def test_copy_if(numbers):
    kept, count, _ = pyopencl.algorithm.copy_if(numbers, "ary[i] % 3 == 0")
    assert np.array_equal(kept.get()[: count.get()], NUMBERS[NUMBERS % 3 == 0])


def test_radix_sort(gpu, numbers):
    sort = pyopencl.algorithm.RadixSort(gpu.context, "int *values", key_expr="values[i]", sort_arg_names=["values"])
    (result,), _ = sort(numbers, key_bits=10)
    assert np.array_equal(result.get(), np.sort(NUMBERS))


def test_bitonic_sort(gpu, numbers):
    result, _ = pyopencl.bitonic_sort.BitonicSort(gpu.context)(numbers[:1024].copy())
    assert np.array_equal(result.get(), np.sort(NUMBERS[:1024]))


def test_random_numbers(gpu):
    values = pyopencl.clrandom.PhiloxGenerator(gpu.context, seed=1).normal(gpu.queue, 20000, "f4", mu=3, sigma=2).get()
    assert (values.mean(), values.std()) == pytest.approx((3, 2), abs=0.05)
