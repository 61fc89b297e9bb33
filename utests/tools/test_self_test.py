"""The check that the driver makes the first time it meets a GPU."""

import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from tools.conftest import Run

Meet = Callable[..., tuple[bool, int, str]]


@pytest.fixture
def meet(run: Run, cruller: Path, tmp_path: Path) -> Meet:
    """Lists the devices. Gives whether there is one, how many kernels that ran, and the standard error."""

    def list_devices(*options: str, command: Path = cruller, **variables: object) -> tuple[bool, int, str]:
        stats = tmp_path / "stats"
        stats.write_text("")
        done = run(command, "simulate", "--stats", stats, *options, "--", "clinfo", "--list", **variables)
        assert done.returncode == 0 and "Cruller" in done.stdout
        return "Device #0" in done.stdout, len(stats.read_text().splitlines()), done.stderr

    return list_devices


TESTED = (True, 1, "")
TRUSTED = (True, 0, "")


def test_each_gpu_is_tested_once(meet: Meet) -> None:
    gpus = "ivb byt hsw bdw chv skl bxt kbl glk cfl icl jsl 0x1916".split()
    assert [meet("--gpu", gpu) for gpu in gpus] == [TESTED] * len(gpus)
    assert [meet("--gpu", gpu) for gpu in gpus] == [TRUSTED] * len(gpus)


def test_another_linux_is_tested_again(meet: Meet, run: Run, cruller: Path) -> None:
    assert meet() == TESTED
    # setarch changes the release that uname() gives.
    command = ("setarch", "--uname-2.6", cruller, "simulate", "--", "clinfo", "--list")
    assert ["passed its self-test" in run(*command, CRULLER_LOG=1).stderr for _ in range(2)] == [True, False]


def test_another_build_is_tested_again_and_needs_no_other_file(meet: Meet, private: Path, tmp_path: Path) -> None:
    assert meet() == TESTED
    (tmp_path / "alone.icd").write_text(str(shutil.copy(private / "libcruller.so", tmp_path)))
    assert [meet("--icd", "alone.icd") for _ in range(2)] == [TESTED, TRUSTED]


@pytest.mark.parametrize("gpu", ["hsw", "skl"])
@pytest.mark.parametrize("opcode", ["xor", "shr", "math", "mad"])
def test_a_wrong_gpu_is_withheld(meet: Meet, gpu: str, opcode: str) -> None:
    is_offered, _, errors = meet("--gpu", gpu, CRULLER_SIM_WRONG=opcode)
    assert not is_offered
    assert "withholding Intel(R) HD Graphics" in errors and "cruller doctor" in errors


@pytest.mark.parametrize("variable, value, reason", [
    ("CRULLER_SIM_WRONG", "xor", "work-item 0 computed 0x"),
    ("CRULLER_SIM_HANG", "1", "hung the GPU"),
    ("CRULLER_SIM_FAIL", "EINVAL:GEM_EXECBUFFER2:1", "refused to run it"),
    ("CRULLER_SIM_FAIL", "ENOMEM:GEM_CREATE:1+", "cannot allocate"),
])
def test_a_failure_is_explained_once_and_not_remembered(meet: Meet, variable: str, value: str, reason: str) -> None:
    is_offered, _, errors = meet(**{variable: value})
    assert not is_offered and errors.count(reason) == 1
    assert meet() == TESTED


def test_it_can_be_skipped_which_is_no_pass(meet: Meet) -> None:
    assert meet(CRULLER_SELF_TEST=0, CRULLER_SIM_WRONG="xor") == TRUSTED
    assert meet() == TESTED


@pytest.mark.parametrize("variables", [{"HOME": ""}, {"HOME": "/proc/nowhere"}, {"CRULLER_CACHE_DIR": "/sys"},
                                       {"CRULLER_CACHE": 0}])
def test_with_nowhere_to_remember_it_runs_each_time(meet: Meet, variables: dict[str, object]) -> None:
    assert [meet(**variables) for _ in range(2)] == [TESTED, TESTED]


def test_a_damaged_record_is_no_pass(meet: Meet, tmp_path: Path) -> None:
    assert meet() == TESTED
    (record,) = tmp_path.glob(".cache/cruller/*/*")
    record.write_bytes(record.read_bytes()[:-1])
    assert [meet(), meet()] == [TESTED, TRUSTED]


def test_many_processes_may_start_at_once(meet: Meet, run: Run, cruller: Path, tmp_path: Path) -> None:
    done = run(cruller, "simulate", "--", "sh", "-c", "for i in $(seq 24); do clinfo --list & done; wait")
    assert (done.stdout.count("Device #0"), done.stderr) == (24, "")
    assert len(list(tmp_path.glob(".cache/cruller/*/*"))) == 1
    assert meet() == TRUSTED
