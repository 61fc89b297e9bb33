"""CLBlast's own tests, which compare it with a BLAS on the CPU. They skip the precisions that the GPU lacks."""

import re
from ctypes import CDLL, byref, c_float, c_size_t, c_void_p

import numpy as np
import pyopencl.array
import pytest


@pytest.mark.parametrize("routine", ["axpy", "dot", "nrm2", "gemv", "ger", "trsv", "omatcopy"])
def test_routine(routine, run, kernels_run):
    report = re.sub(r"\x1b\[[\d;]*m", "", run(f"clblast_test_x{routine}", "-q"))
    single = report[report.upper().index(f"S{routine.upper()}'"):]
    assert int(re.search(r"(\d+) test\(s\) passed", single)[1]) > 0
    assert set(re.findall(r"(\d+) test\(s\) failed", report)) == {"0"}, report


# Small products take one kernel. Large ones are padded and transposed for another, which may use sub-group shuffles.
@pytest.mark.parametrize("m, n, k", [(37, 70, 53), (520, 530, 510)])
def test_gemm(m, n, k, gpu, kernels_run):
    row_major, no_transpose = 101, 111  # From clblast_c.h.
    random = np.random.default_rng(1)
    a, b, c = (random.integers(-9, 9, shape).astype("f4") for shape in ((m, k), (k, n), (m, n)))
    arrays = [pyopencl.array.to_device(gpu.queue, matrix) for matrix in (a, b, c)]
    in_a, in_b, in_c = ((c_void_p(x.data.int_ptr), c_size_t(0), c_size_t(x.shape[1])) for x in arrays)
    status = CDLL("libclblast.so.1").CLBlastSgemm(row_major, no_transpose, no_transpose, *map(c_size_t, (m, n, k)),
                                                  c_float(2), *in_a, *in_b, c_float(3), *in_c,
                                                  byref(c_void_p(gpu.queue.int_ptr)), None)
    assert status == 0
    np.testing.assert_array_equal(arrays[2].get(), 2 * a @ b + 3 * c)
