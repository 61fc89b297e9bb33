"""cl_khr_external_memory_dma_buf. On the simulator, a memory file is a dma-buf."""

import ctypes
import mmap
import os

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

from support.images import KINDS, ApiError, Descriptor, Format, create, download, enqueue

DMA_BUF, DEVICE_LIST = 0x2067, 0x2051
SIZE = 16384

pytestmark = pytest.mark.skipif(cl.get_platforms()[0].name != "Cruller", reason="Intel's driver lacks the extension")


@pytest.fixture
def dma_buf():
    """A descriptor, and the words behind it."""
    descriptor = os.memfd_create("test")
    os.ftruncate(descriptor, SIZE)
    words = np.frombuffer(mmap.mmap(descriptor, SIZE), "u4")
    words[:] = np.arange(len(words))
    yield descriptor, words
    os.close(descriptor)


def import_buffer(gpu, properties, size=SIZE, flags=0):
    handle = create("clCreateBufferWithProperties", gpu.context, (*properties, 0), flags, size, None)
    return cl.Buffer.from_int_ptr(handle, retain=False)


def hand_over(gpu, verb, memory):
    enqueue(gpu, f"{verb}ExternalMemObjectsKHR", 1, (memory.int_ptr,))


def test_a_buffer_is_the_dma_buf_itself(gpu, dma_buf):
    descriptor, words = dma_buf
    given = os.dup(descriptor)
    buffer = import_buffer(gpu, (DMA_BUF, given, DEVICE_LIST, gpu.device.int_ptr, 0))
    with pytest.raises(OSError):
        os.fstat(given)
    # Another import of the same memory comes and goes without disturbing the first.
    import_buffer(gpu, (DMA_BUF, os.dup(descriptor))).release()
    hand_over(gpu, "Acquire", buffer)
    gpu.run("kernel void k(global uint* words) { words[get_global_id(0)] *= 3; }", len(words), None, buffer)
    hand_over(gpu, "Release", buffer)
    gpu.queue.finish()
    assert_array_equal(words, 3 * np.arange(len(words)))


def test_the_descriptor_may_be_read_only(gpu, dma_buf):
    descriptor, words = dma_buf
    buffer = import_buffer(gpu, (DMA_BUF, os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)))
    hand_over(gpu, "Acquire", buffer)
    cl.enqueue_copy(gpu.queue, buffer, np.array([7], "u4"))
    assert list(words[:3]) == [7, 1, 2]


def test_an_image_has_the_pitch_that_it_is_given(gpu, dma_buf):
    descriptor, words = dma_buf
    format = (ctypes.c_uint * 2)(*Format("R", "UNSIGNED_INT32").codes)
    shape = ctypes.byref(Descriptor(KINDS["2d"], 50, 64, row_pitch=256))
    properties = (DMA_BUF, os.dup(descriptor), 0)
    handle = create("clCreateImageWithProperties", gpu.context, properties, 0, format, shape, None)
    image = cl.Image.from_int_ptr(handle, retain=False)
    hand_over(gpu, "Acquire", image)
    expected = words.reshape(64, 64, 1)[:, :50]
    assert_array_equal(download(gpu, image, expected), expected)
    gpu.run("kernel void k(write_only image2d_t image) { write_imageui(image, (int2)(1, 2), 7); }", 1, None, image)
    assert words[2 * 64 + 1] == 7


def test_bad_imports_are_refused_and_leave_the_descriptor_open(gpu, dma_buf):
    descriptor, _ = dma_buf
    attempts = [
        ("INVALID_PROPERTY", (DMA_BUF, descriptor), SIZE + 1, 0),
        ("INVALID_PROPERTY", (DMA_BUF, 2**40), SIZE, 0),
        ("INVALID_PROPERTY", (DMA_BUF, descriptor, DMA_BUF, descriptor), SIZE, 0),
        ("INVALID_PROPERTY", (DEVICE_LIST, gpu.device.int_ptr, 0), SIZE, 0),
        ("INVALID_DEVICE", (DMA_BUF, descriptor, DEVICE_LIST, 8, 0), SIZE, 0),
        ("INVALID_VALUE", (DMA_BUF, descriptor), SIZE, cl.mem_flags.ALLOC_HOST_PTR),
    ]
    for code, *arguments in attempts:
        with pytest.raises(ApiError, match=code):
            import_buffer(gpu, *arguments)
    with open(__file__) as file, pytest.raises(ApiError, match="INVALID_PROPERTY"):
        import_buffer(gpu, (DMA_BUF, file.fileno()))
    with pytest.raises(ApiError, match="INVALID_MEM_OBJECT"):
        hand_over(gpu, "Acquire", cl.Buffer(gpu.context, 0, 4))
    assert os.fstat(descriptor).st_size == SIZE
