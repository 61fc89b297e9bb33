"""The benchmarks' real programs build for every family that has their types, into code that iga64 reads as we do."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.iga import assert_binaries_are_sound

FP64_GPUS = ["bdw", "chv", "skl", "bxt", "glk"]
FP16_GPUS = [*FP64_GPUS, "icl", "jsl"]
GPUS = ["ivb", "byt", "hsw", *FP16_GPUS]
ONLY_FOR = {"clblast-dot-fp64": FP64_GPUS, "clblast-hgemm": FP16_GPUS}


@pytest.fixture(scope="module")
def programs(build_dir):
    cache = build_dir / "corpus"
    subprocess.run([sys.executable, Path(__file__).parents[2] / "benchmarks/corpus.py", cache], check=True)
    return json.loads((cache / "manifest.json").read_text())


@pytest.mark.parametrize("family", GPUS)
def test_corpus_builds(cruller, programs, family, tmp_path):
    binary, binaries = tmp_path / "program.bin", []
    for program in programs:
        command = [cruller, "compile", "--gpu", family, program["file"], f"--options={program['options']}"]
        result = subprocess.run([*command, "-o", binary], capture_output=True, text=True, check=False)
        assert (result.returncode == 0) == (family in ONLY_FOR.get(program["name"], GPUS)), program["name"]
        if result.returncode == 0:
            binaries.append(binary.read_bytes())
    assert len(binaries) >= 22
    assert_binaries_are_sound(cruller, binaries, tmp_path)
