"""The order of commands, and what events say of it."""

import ctypes as C
import queue
import time

import pytest
from support.bare_cl import CL, EVENT_CALLBACK, I32, U64, array

# The order of two steps shows in the result.
STEP = "kernel void step(global int *v, int digit) { v[get_global_id(0)] = v[get_global_id(0)] * 10 + digit; }"
OUT_OF_ORDER = CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
PATIENCE = 120


@pytest.fixture
def step(d):
    kernel, buffer = d.kernel(d.build(STEP), "step"), d.empty(4)

    def enqueue(digit, **order):
        return d.launch(d.with_arguments(kernel, buffer, I32(digit)), [1], **order)

    enqueue.buffer = buffer
    enqueue.result = lambda: d.read(buffer, I32, 1)[0]
    return enqueue


def test_launches_and_transfers_keep_their_order(d, step):
    five = array(I32, [5])
    step(1)
    d.enqueue("clEnqueueWriteBuffer", step.buffer, 0, 0, 4, five)
    step(6)
    step(7)
    assert step.result() == 567


def test_wait_lists_order_other_queues(d, step):
    first, second, gate = d.new_queue(), d.new_queue(OUT_OF_ORDER), d.user_event()
    one = step(1, queue=first, waits=[gate])
    two = step(2, queue=second, waits=[one])
    step(3, waits=[two, one])
    d.call("clSetUserEventStatus", gate, CL.COMPLETE)
    assert step.result() == 123


def test_out_of_order_commands_overtake_until_a_barrier(d, step):
    loose, gate = d.new_queue(OUT_OF_ORDER), d.user_event()
    held = step(2, queue=loose, waits=[gate])
    marker = d.enqueue("clEnqueueMarkerWithWaitList", queue=loose)
    assert d.wait(step(1, queue=loose)) == 0
    d.enqueue("clEnqueueBarrierWithWaitList", queue=loose)
    last = step(3, queue=loose)
    d.call("clFlush", loose)
    assert [d.event_status(event) for event in (held, marker, last)] == [CL.QUEUED] * 3
    d.call("clSetUserEventStatus", gate, CL.COMPLETE)
    d.call("clFinish", loose)
    assert step.result() == 123


def test_an_error_passes_to_dependents_and_the_queue_lives_on(d, step):
    gate, host = d.user_event(), array(I32, [-1])
    launch = step(1, waits=[gate])
    read = d.enqueue("clEnqueueReadBuffer", step.buffer, 0, 0, 4, host, queue=d.new_queue(), waits=[launch])
    d.call("clSetUserEventStatus", gate, -99)
    assert d.wait(read) == CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    assert d.event_status(launch) < 0 and host[0] == -1
    assert d.status("clEnqueueReadBuffer", d.queue, step.buffer, 1, 0, 4, host, 1, C.byref(gate),
                    None) == CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    assert d.status("clSetUserEventStatus", gate, 0) == CL.INVALID_OPERATION
    step(2)
    assert step.result() == 2


@pytest.mark.parametrize("status", [CL.COMPLETE, -1])
def test_a_long_chain_needs_no_stack(d, status):
    gate = d.user_event()
    d.enqueue("clEnqueueMarkerWithWaitList", waits=[gate])
    for _ in range(100_000):
        d.call("clEnqueueBarrier", d.queue)
    last = d.enqueue("clEnqueueMarkerWithWaitList")
    d.call("clSetUserEventStatus", gate, status)
    assert (d.wait(last) == 0) == (status == CL.COMPLETE)


def test_callbacks_come_without_a_flush_and_may_enqueue(d, step):
    seen, gate = queue.Queue(), d.user_event()
    event = step(1, waits=[gate])

    def notice(_event, status, _data):
        seen.put(status)
        if status == CL.COMPLETE:
            d.on_complete(step(2), seen.put)

    d.keep.append(EVENT_CALLBACK(notice))
    for status in (CL.SUBMITTED, CL.RUNNING, CL.COMPLETE):
        d.call("clSetEventCallback", event, status, d.keep[-1], None)
    d.call("clReleaseEvent", event)
    d.call("clSetUserEventStatus", gate, CL.COMPLETE)
    assert [seen.get(timeout=PATIENCE) for _ in range(4)] == [CL.SUBMITTED, CL.RUNNING, CL.COMPLETE, CL.COMPLETE]
    assert step.result() == 12


def test_polling_alone_sees_commands_complete(d, step):
    host = array(I32, [0])
    step(4)
    event = d.enqueue("clEnqueueReadBuffer", step.buffer, 0, 0, 4, host)
    deadline = time.monotonic() + PATIENCE
    while d.event_status(event) != CL.COMPLETE:
        assert time.monotonic() < deadline
        time.sleep(0.001)
    assert host[0] == 4


def test_everything_may_be_released_while_in_use(d):
    program, buffer, own, gate = d.build(STEP), d.empty(4), d.new_queue(), d.user_event()
    kernel, host = d.with_arguments(d.kernel(program, "step"), buffer, I32(8)), array(I32, [0])
    d.launch(kernel, [1], queue=own, waits=[gate])
    read = d.enqueue("clEnqueueReadBuffer", buffer, 0, 0, 4, host, queue=own)
    for kind, handle in (("Kernel", kernel), ("Program", program), ("MemObject", buffer), ("CommandQueue", own)):
        d.call(f"clRelease{kind}", handle)
    d.call("clSetUserEventStatus", gate, CL.COMPLETE)
    assert d.wait(read) == 0 and host[0] == 8


def test_profiled_times_are_in_order_on_the_host_clock(d, step):
    def now():
        value = U64()
        d.call("clGetHostTimer", d.id, C.byref(value))
        return value.value

    timed, host, before = d.new_queue(CL.QUEUE_PROFILING_ENABLE), array(I32, [0]), now()
    events = [step(1, queue=timed), step(2, queue=timed), d.enqueue("clEnqueueMarkerWithWaitList", queue=timed),
              step(3, queue=timed), d.enqueue("clEnqueueReadBuffer", step.buffer, 1, 0, 4, host, queue=timed)]
    after, last_end = now(), before
    for event in events:
        queued, submitted, started, ended = (d.number("clGetEventProfilingInfo", event, CL.PROFILING_COMMAND_QUEUED + i)
                                             for i in range(4))
        assert before <= queued <= submitted <= started <= ended <= after
        assert started >= last_end
        last_end = ended

    plain = step(4)
    d.wait(plain)
    assert d.status("clGetEventProfilingInfo", plain, CL.PROFILING_COMMAND_END, 0, None,
                    None) == CL.PROFILING_INFO_NOT_AVAILABLE
