"""OpenCL through bare ctypes, so that no binding adds checks, options, caching or waits of its own."""

import contextlib
import ctypes as C
import os
import re
import sys
import tempfile

PTR, SIZE = C.c_void_p, C.c_size_t
U8, I32, U32, U64, F32 = C.c_uint8, C.c_int32, C.c_uint32, C.c_uint64, C.c_float
EVENT_CALLBACK = C.CFUNCTYPE(None, PTR, I32, PTR)
DESTRUCTOR_CALLBACK = C.CFUNCTYPE(None, PTR, PTR)
CONTEXT_CALLBACK = C.CFUNCTYPE(None, C.c_char_p, PTR, SIZE, PTR)


class Constants:
    """The numbers of CL/cl.h: CL.INVALID_VALUE is CL_INVALID_VALUE."""

    def __init__(self):
        with open("/usr/include/CL/cl.h", encoding="utf-8") as header:
            for name, one, number in re.findall(r"#define CL_(\w+) +(\(1 << )?(-?\d\w*)", header.read()):
                setattr(self, name, 1 << int(number) if one else int(number, 0))


CL = Constants()


def array(kind, values):
    values = list(values)
    return (kind * len(values))(*values)


def sizes(*values):
    return array(SIZE, values)


def widened(args):
    """A 64-bit integer does for a parameter of any width."""
    return [U64(arg) if isinstance(arg, int) else arg for arg in args]


class Device:
    """The first device of the first platform, with a context and a queue."""

    def __init__(self):
        self.lib = C.CDLL("libOpenCL.so.1")
        self.keep = []  # things the driver may still point at
        self.messages = []  # what the context's callback has been told
        self.platform, self.id = PTR(), PTR()
        self.call("clGetPlatformIDs", 1, C.byref(self.platform), None)
        self.call("clGetDeviceIDs", self.platform, CL.DEVICE_TYPE_ALL, 1, C.byref(self.id), None)
        self.keep.append(CONTEXT_CALLBACK(lambda text, *_, seen=self.messages: seen.append(text.decode())))
        self.context = self.make("clCreateContext", None, 1, C.byref(self.id), self.keep[-1], None)
        self.queue = self.new_queue()

    def status(self, name, *args):
        return getattr(self.lib, name)(*widened(args))

    def call(self, name, *args):
        error = self.status(name, *args)
        assert error == 0, f"{name} gave {error}"

    def pointer_from(self, name, *args):
        function = getattr(self.lib, name)
        function.restype = PTR
        return PTR(function(*widened(args)))

    def try_make(self, name, *args):
        error = I32(1)
        return self.pointer_from(name, *args, C.byref(error)), error.value

    def refusal(self, name, *args):
        """The code with which an entry point declines to make an object."""
        handle, error = self.try_make(name, *args)
        assert handle.value is None
        return error

    def make(self, name, *args):
        handle, error = self.try_make(name, *args)
        assert error == 0, f"{name} gave {error}"
        assert handle.value, f"{name} returned NULL"
        return handle

    def info(self, name, *args):
        size = SIZE()
        self.call(name, *args, SIZE(0), None, C.byref(size))
        data = C.create_string_buffer(size.value)
        self.call(name, *args, size, data, None)
        return data.raw

    def number(self, name, *args):
        return int.from_bytes(self.info(name, *args), sys.byteorder, signed=True)

    def text(self, name, *args):
        return self.info(name, *args).rstrip(b"\0").decode(errors="replace")

    def build_number(self, program, query):
        return self.number("clGetProgramBuildInfo", program, self.id, query)

    def build_text(self, program, query):
        return self.text("clGetProgramBuildInfo", program, self.id, query)

    def new_queue(self, flags=0):
        return self.make("clCreateCommandQueue", self.context, self.id, flags)

    def source(self, code):
        return self.make("clCreateProgramWithSource", self.context, 1,
                         array(C.c_char_p, [code.encode()]), None)

    def try_build(self, program, options=""):
        return self.status("clBuildProgram", program, 0, None, options.encode(), None, None)

    def build(self, program, options=""):
        program = self.source(program) if isinstance(program, str) else program
        error = self.try_build(program, options)
        if error:
            raise AssertionError(f"clBuildProgram: {error} {self.build_text(program, CL.PROGRAM_BUILD_LOG)}")
        return program

    def compile(self, program, options=""):
        program = self.source(program) if isinstance(program, str) else program
        self.call("clCompileProgram", program, 0, None, options.encode(), 0, None, None, None, None)
        return program

    def try_link(self, programs, options=""):
        return self.try_make("clLinkProgram", self.context, 0, None, options.encode(),
                             len(programs), array(PTR, programs), None, None)

    def link(self, programs, options=""):
        program, error = self.try_link(programs, options)
        assert error == 0
        return program

    def binary(self, program):
        size = self.number("clGetProgramInfo", program, CL.PROGRAM_BINARY_SIZES)
        assert size > 0, "program has no binary"
        data = C.create_string_buffer(size)
        self.call("clGetProgramInfo", program, CL.PROGRAM_BINARIES, C.sizeof(PTR),
                  array(PTR, [C.addressof(data)]), None)
        return data.raw

    def try_load(self, blob):
        return self.try_make("clCreateProgramWithBinary", self.context, 1, C.byref(self.id),
                             array(SIZE, [len(blob)]), array(C.c_char_p, [blob]), None)

    def load(self, blob):
        program, error = self.try_load(blob)
        assert error == 0
        return program

    def buffer(self, host, flags=CL.MEM_COPY_HOST_PTR):
        self.keep.append(host)
        return self.make("clCreateBuffer", self.context, U64(CL.MEM_READ_WRITE | flags),
                         SIZE(C.sizeof(host)), host if flags != CL.MEM_ALLOC_HOST_PTR else None)

    def empty(self, size, flags=0):
        return self.make("clCreateBuffer", self.context, flags, size, None)

    def sub_buffer(self, buffer, origin, size, flags=0):
        return self.make("clCreateSubBuffer", buffer, flags, CL.BUFFER_CREATE_TYPE_REGION, sizes(origin, size))

    def read(self, buffer, kind, count):
        host = (kind * count)()
        self.call("clEnqueueReadBuffer", self.queue, buffer, 1, SIZE(0), SIZE(C.sizeof(host)),
                  host, 0, None, None)
        return list(host)

    def map(self, buffer, flags, offset, size):
        return self.make("clEnqueueMapBuffer", self.queue, buffer, 1, U64(flags),
                         SIZE(offset), SIZE(size), 0, None, None)

    def unmap(self, buffer, pointer):
        self.call("clEnqueueUnmapMemObject", self.queue, buffer, pointer, 0, None, None)

    def kernel(self, program, name):
        return self.make("clCreateKernel", program, name.encode())

    def with_arguments(self, kernel, *args):
        for i, value in enumerate(args):
            self.call("clSetKernelArg", kernel, i, C.sizeof(value), C.byref(value))
        return kernel

    def enqueue(self, name, *args, waits=(), queue=None):
        """Call an entry point that starts with a queue and ends with a wait list and an event; return the event."""
        event = PTR()
        self.call(name, queue or self.queue, *args, len(waits), array(PTR, waits) if waits else None, C.byref(event))
        return event

    def launch(self, kernel, items, group=None, offset=None, **order):
        """Enqueue a launch of any dimensions without waiting; return its event."""
        return self.enqueue("clEnqueueNDRangeKernel", kernel, len(items), offset and sizes(*offset), sizes(*items),
                            group and sizes(*group), **order)

    def run(self, program, name, items, *args, group=None, **order):
        """The same in one dimension, with a new kernel object."""
        return self.launch(self.with_arguments(self.kernel(program, name), *args), [items], group and [group], **order)

    def user_event(self):
        return self.make("clCreateUserEvent", self.context)

    def wait(self, *events):
        return self.status("clWaitForEvents", len(events), array(PTR, events))

    def output(self, program, name, count, *args, kind=I32, group=None):
        """Run a kernel whose first argument receives one value per work-item."""
        out = self.buffer(array(kind, [77] * count))
        self.run(program, name, count, out, *args, group=group)
        return self.read(out, kind, count)

    def event_status(self, event):
        return self.number("clGetEventInfo", event, CL.EVENT_COMMAND_EXECUTION_STATUS)

    def on_complete(self, event, function):
        self.keep.append(EVENT_CALLBACK(lambda _event, status, _data: function(status)))
        self.call("clSetEventCallback", event, CL.COMPLETE, self.keep[-1], None)

    @contextlib.contextmanager
    def printed(self):
        """Yield a list that holds, afterwards, the lines the kernels printed."""
        lines, saved = [], os.dup(1)
        with tempfile.TemporaryFile() as capture:
            os.dup2(capture.fileno(), 1)
            try:
                yield lines
                self.call("clFinish", self.queue)
            finally:
                C.CDLL(None).fflush(None)
                os.dup2(saved, 1)
                os.close(saved)
            capture.seek(0)
            lines += capture.read().decode(errors="replace").splitlines()
