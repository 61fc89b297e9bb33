"""cruller compile."""

import re
import subprocess

import pytest

from programs.driver import kernel, result

SUMMARY = r"test: SIMD(8|16|32), \d+ instructions, \d+ registers, 0 spills\n"


@pytest.fixture
def compile_files(cruller, tmp_path):
    (tmp_path / "my sources").mkdir()
    (tmp_path / "my sources/main.cl").write_text(kernel("f()", '#include "f.h"'))
    (tmp_path / "my sources/f.h").write_text("uint f(void);")
    (tmp_path / "f.cl").write_text("uint f(void) { return N; }")
    (tmp_path / "one.cl").write_text(kernel("1"))
    return lambda *words: subprocess.run([cruller, "compile", *words], cwd=tmp_path, capture_output=True, text=True)


def test_links_files_into_a_binary_that_the_driver_runs(compile_files, device, tmp_path):
    done = compile_files("my sources/main.cl", "f.cl", "--options=-DN=5", "-o", "out.bin", "--kernels-dir", "a/b")
    assert re.fullmatch(SUMMARY, done.stdout)
    binary = (tmp_path / "out.bin").read_bytes()
    assert (tmp_path / "a/b/test.isa").read_bytes() in binary
    assert result(device, device.build(device.from_binary(binary))) == 5


def test_a_binary_for_another_gpu_is_rebuilt(compile_files, device, tmp_path):
    assert compile_files("--options=", "one.cl", "--gpu", "bdw", "-o", "out.bin").returncode == 0
    assert result(device, device.build(device.from_binary((tmp_path / "out.bin").read_bytes()))) == 1


@pytest.mark.parametrize(
    "stage, word", [("linked", "spir_kernel"), ("llvm", "define void @test()"), ("mir", "send"), ("asm", "EOT")]
)
def test_listings(compile_files, stage, word):
    done = compile_files("one.cl", "--emit", stage)
    assert word in done.stdout and re.fullmatch(SUMMARY, done.stderr)


@pytest.mark.parametrize(
    "words, message",
    [
        (["absent.cl"], "cannot read absent.cl"),
        (["one.cl", "--gpu", "tgl"], "tgl"),
        (["one.cl", "--options=-frobnicate"], "-frobnicate"),
        (["one.cl", "-o", "./one.cl"], "would overwrite"),
        (["my sources/main.cl"], "undefined symbol 'f', used in my sources/main.cl"),
        (["f.cl"], "f.cl:1:23: error"),
    ],
)
def test_failures_name_their_cause(compile_files, words, message):
    done = compile_files(*words)
    assert done.returncode != 0 and message in done.stderr
