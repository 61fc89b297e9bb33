"""iga64 has no Gen7 mode, so Mesa's own kernels check our encoder and decoder there."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import iga


@pytest.fixture(scope="module", params=["ivb", "hsw"])
def kernels(request, cruller, tmp_path_factory):
    """A GPU, and the code of every shader of this folder's other tests."""
    record = tmp_path_factory.mktemp("record")
    shaders = [sys.executable, "-m", "pytest", Path(__file__).parent, "--ignore", __file__]
    environment = os.environ | {"CRULLER_SIM_RECORD": str(record)}
    subprocess.run([cruller, "simulate", "--gpu", request.param, "--", *shaders], env=environment, check=True)
    files = sorted((record / request.param).glob("*.isa"))
    assert len(files) >= 60
    return request.param, files


def test_encoding_what_we_decode_gives_mesas_bits(kernels, build_dir):
    gpu, files = kernels
    subprocess.run([build_dir / "utests" / "reencode", gpu, *files], check=True)


def test_intels_disassemblers_read_mesas_code_as_we_do(kernels, cruller, tmp_path):
    gpu, files = kernels
    code = tmp_path / "all.isa"
    code.write_bytes(b"".join(file.read_bytes() for file in files))
    assert iga.assert_agrees(cruller, gpu, code) > 4000
