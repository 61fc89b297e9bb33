"""Fixtures shared by the Python tests. They use whichever driver the environment selects."""

import os
from pathlib import Path

import pytest
from support.iga import assert_binaries_are_sound


@pytest.fixture(scope="session")
def gpu(cruller: Path, tmp_path_factory: pytest.TempPathFactory):
    """After the last test, all the code that it built must obey the hardware's rules and be read alike by iga64."""
    # Imported here so that tests of the command line need no OpenCL platform.
    from support.gpu import Gpu

    gpu = Gpu()
    yield gpu
    if gpu.binaries:
        assert_binaries_are_sound(cruller, gpu.binaries, tmp_path_factory.mktemp("code"))


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return Path(os.environ.get("CRULLER_BUILD_DIR", Path(__file__).parent.parent / "build"))


@pytest.fixture(scope="session")
def cruller(build_dir: Path) -> Path:
    return build_dir / "bin" / "cruller"
