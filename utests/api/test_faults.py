"""The driver on a kernel that refuses calls, lacks features, or resets the GPU."""

import itertools

import pytest


@pytest.mark.parametrize("error", ["ENOMEM", "EIO"])
def test_each_ioctl_fails_in_turn(scenario, error):
    for nth in itertools.count(1):
        if "injected" not in scenario("typical_with_one_fault", CRULLER_SIM_FAIL=f"{error}:*:{nth}").stderr:
            break
    assert nth > 20


@pytest.mark.parametrize("faults", ["EINTR:*:2%", "EAGAIN:*:3%", "EIO:GEM_WAIT:1+", "ENODEV:REG_READ:1+"])
def test_faults_that_cost_nothing(scenario, faults):
    assert "injected" in scenario("typical", CRULLER_SIM_FAIL=faults).stderr


def test_old_kernel(scenario):
    scenario("typical", CRULLER_SIM_LACK="userptr,mmap-offset,query,context-recoverable,gtt-size,timestamp-frequency")


def test_fused_off_units_and_a_wrapping_clock(scenario):
    scenario("typical", CRULLER_SIM_FUSED=1, CRULLER_SIM_CLOCK=2**36 - 100)


def test_kernel_without_softpin_has_no_device(scenario):
    assert scenario("no_device", CRULLER_SIM_LACK="softpin").stderr == ""


def test_refused_batch(scenario):
    scenario("objects_survive_a_refused_batch", CRULLER_SIM_FAIL="EINVAL:GEM_EXECBUFFER2:1")


def test_exhausted_memory(scenario):
    scenario("memory_runs_out")


@pytest.mark.parametrize("lack", ["", "context-recoverable"])
def test_hang(scenario, lack):
    scenario("second_walker_hangs", CRULLER_SIM_HANG=2, CRULLER_SIM_LACK=lack)


def test_waiting_does_not_spin(scenario):
    scenario("waiting_sleeps", CRULLER_SIM_DELAY_MS=500)


def test_a_forked_child_leaves_its_parent_alone(scenario):
    scenario("forked_child")


def test_exit_with_work_in_flight(scenario):
    assert scenario("exit_with_work_in_flight", CRULLER_SIM_DELAY_MS=50).stderr == ""
