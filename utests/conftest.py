"""Fixtures shared by the Python tests. They use whichever driver the environment selects."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def gpu():
    # Imported here so that tests of the command line need no OpenCL platform.
    from support.gpu import Gpu

    return Gpu()


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return Path(os.environ.get("CRULLER_BUILD_DIR", Path(__file__).parent.parent / "build"))


@pytest.fixture(scope="session")
def cruller(build_dir: Path) -> Path:
    return build_dir / "bin" / "cruller"
