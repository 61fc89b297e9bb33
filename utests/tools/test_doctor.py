"""`cruller doctor` on a simulated machine: sound, and then with each thing that it should notice."""

import json
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from tools.conftest import Run

STEPS = ["simplest kernel", "arithmetic", "control flow", "local memory", "barriers", "atomics", "spills", "images",
         "host pointers", "printf", "link", "first-use check"]

Doctor = Callable[..., dict[str, str]]


@pytest.fixture
def doctor(run: Run, cruller: Path) -> Doctor:
    """Gives each check's text by its name, having compared the exit status with the failures."""

    def diagnose(*options: str, gpu: str = "skl", command: Path = cruller, **variables: object) -> dict[str, str]:
        # `simulate` has its own idea of OCL_ICD_VENDORS.
        settings = [f"{name}={value}" for name, value in variables.items()]
        done = run(command, "simulate", "--gpu", gpu, "--", "env", *settings, command, "doctor", *options)
        checks = dict(re.findall(r"^  (\w[\w -]*?) \.+ (.*(?:\n {6}.*)*)", done.stdout, re.MULTILINE))
        assert (done.returncode, done.stderr) == (1 if failed(checks) else 0, ""), done.stdout
        return checks

    return diagnose


def failed(checks: dict[str, str]) -> list[str]:
    return [name for name, text in checks.items() if text.startswith("FAILED")]


@pytest.mark.parametrize("gpu, family", [("ivb", "Ivy Bridge"), ("hsw", "Haswell"), ("chv", "Cherryview"),
                                         ("skl", "Skylake"), ("icl", "Ice Lake")])
def test_a_sound_machine(doctor: Doctor, gpu: str, family: str) -> None:
    checks = doctor(gpu=gpu)
    assert list(checks) == ["GPU", "render node", "kernel", "ICD loader", "driver", "registration", "compiler",
                            "SPIR-V", "cache", *STEPS]
    assert all(text.startswith("ok") for text in checks.values()), checks
    assert family in checks["GPU"]


def test_the_spills_step_spills(run: Run, cruller: Path, private: Path, tmp_path: Path) -> None:
    done = run(cruller, "simulate", "--stats", "stats", "--", private / "cruller-probe", "test", "spills",
               CRULLER_SELF_TEST=0)
    assert done.returncode == 0
    assert json.loads((tmp_path / "stats").read_text().splitlines()[0])["scratch_bytes"] > 0


@pytest.mark.parametrize("variable, value, check, problem, fix", [
    ("CRULLER_SIM_REACH", "no-gpu", "GPU", "no Intel GPU found", "cruller simulate -- cruller doctor"),
    ("CRULLER_SIM_PCI_ID", "0x9a49", "GPU", "8086:9a49 is not supported", "apt install intel-opencl-icd"),
    ("CRULLER_SIM_REACH", "no-node", "render node", "/dev/dri has no node", "--device /dev/dri"),
    ("CRULLER_SIM_REACH", "forbidden", "render node", "renderD128: Permission denied", "sudo usermod -aG "),
    ("CRULLER_SIM_LACK", "softpin", "kernel", "choose GPU addresses", "a current Linux"),
])
def test_no_usable_gpu(doctor: Doctor, variable: str, value: str, check: str, problem: str, fix: str) -> None:
    checks = doctor(**{variable: value})
    assert failed(checks) == [check]
    said, advised = checks[check].split("fix: ")
    assert problem in said and fix in advised
    assert checks["compiler"].startswith("ok") and STEPS[0] not in checks


@pytest.mark.parametrize("contents, problem", [(None, "is missing"), ("/gone/libcruller.so", "may have been moved")])
def test_the_fix_for_a_bad_icd_file_works(doctor: Doctor, run: Run, tmp_path: Path, contents: str | None,
                                          problem: str) -> None:
    vendors = tmp_path / "my vendors"
    vendors.mkdir()
    if contents:
        (vendors / "cruller.icd").write_text(contents)
    checks = doctor(OCL_ICD_VENDORS=vendors)
    assert failed(checks) == ["registration"] and checks[STEPS[-1]].startswith("ok")
    assert problem in checks["registration"]
    (command,) = re.findall(r"echo .*", checks["registration"])
    run("sh", "-c", command.replace("sudo ", ""), USER=Path.home().name)
    assert not failed(doctor(OCL_ICD_VENDORS=vendors))


def test_a_variable_that_hides_the_driver(doctor: Doctor) -> None:
    assert "fix: Unset it" in doctor(OCL_ICD_VENDORS="other.icd")["registration"]


def test_another_copy_of_the_driver(doctor: Doctor, private: Path, tmp_path: Path) -> None:
    checks = doctor(OCL_ICD_VENDORS=shutil.copy(private / "libcruller.so", tmp_path))
    assert checks["registration"].startswith("warning: programs are offered another copy of Cruller, $HOME/")


def test_a_broken_loader(doctor: Doctor, tmp_path: Path) -> None:
    (tmp_path / "libOpenCL.so.1").touch()
    checks = doctor(LD_LIBRARY_PATH=tmp_path)
    assert failed(checks) == ["ICD loader"] and "apt install ocl-icd-libopencl1" in checks["ICD loader"]


@pytest.mark.parametrize("file, check", [("cruller-compiler", "compiler"), ("libcruller.so", "driver"),
                                         ("cruller-probe", "driver")])
def test_a_missing_file(doctor: Doctor, without: Callable[[str], Path], file: str, check: str) -> None:
    checks = doctor(command=without(file))
    assert failed(checks) == [check]
    assert file in checks[check] and "fix: Install Cruller again" in checks[check]


def test_what_only_costs_time_is_a_warning(doctor: Doctor) -> None:
    checks = doctor(CRULLER_CACHE_DIR="/proc/nowhere", CRULLER_SIM_LACK="userptr")
    assert [name for name, text in checks.items() if not text.startswith("ok")] == ["kernel", "cache"]
    assert not failed(checks)


def test_a_hang_that_the_kernel_resets(doctor: Doctor) -> None:
    checks = doctor(CRULLER_SIM_HANG=1)
    assert failed(checks) == STEPS[:1] and STEPS[1] not in checks
    assert "the GPU hung" in checks[STEPS[0]] and "dmesg" in checks[STEPS[0]]


def test_a_hang_that_never_ends(doctor: Doctor) -> None:
    start = time.monotonic()
    checks = doctor("--timeout=3", CRULLER_SIM_DELAY_MS=200_000)
    assert "the GPU hung" in checks[STEPS[0]] and "did not end within 3 s" in checks[STEPS[0]]
    assert time.monotonic() - start < 100


def test_a_wrong_result_is_traced_to_its_step(doctor: Doctor) -> None:
    checks = doctor(CRULLER_SIM_WRONG="xor")
    assert checks["simplest kernel"].startswith("ok")
    assert re.match(r"FAILED: wrong result\s+word \d+ is 0x\w+, and should be 0x\w+\s+fix: Do not trust",
                    checks["arithmetic"])
    assert "withholding" in checks["first-use check"]


def test_every_step_checks_its_results(doctor: Doctor) -> None:
    # With no kernel run, every buffer keeps its input.
    assert failed(doctor(CRULLER_SIM_NO_EXECUTE=1)) == STEPS


def test_the_report_names_no_user(run: Run, cruller: Path, tmp_path: Path) -> None:
    done = run(cruller, "simulate", "--", cruller, "doctor", CRULLER_SIM_REACH="no-gpu", SECRET="hunter2",
               CRULLER_LOG="/home/alice/absent/log")
    assert "$HOME/.cache/cruller" in done.stdout and "CRULLER_LOG=/home/$USER/absent/log" in done.stdout
    assert not any(text in done.stdout for text in (str(tmp_path), "alice", "hunter2"))
