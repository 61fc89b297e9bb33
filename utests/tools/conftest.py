import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

Run = Callable[..., subprocess.CompletedProcess[str]]


@pytest.fixture
def run(tmp_path: Path) -> Run:
    """Runs a command as a new user would: with an empty home, and no settings but those given."""

    def run_command(*words: str | Path, **variables: object) -> subprocess.CompletedProcess[str]:
        kept = {name: value for name, value in os.environ.items() if name in ("PATH", "LD_PRELOAD") or "SAN_" in name}
        environment = kept | {"HOME": str(tmp_path)} | {name: str(value) for name, value in variables.items()}
        return subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)

    return run_command


@pytest.fixture(scope="session")
def private(build_dir: Path) -> Path:
    """The folder of the driver and the compiler."""
    return Path((build_dir / "cruller.icd").read_text().strip()).parent


@pytest.fixture
def without(cruller: Path, build_dir: Path, private: Path, tmp_path: Path) -> Callable[[str], Path]:
    """Copies the product, less one of its private files, and gives the copy's command."""

    def copy(name: str) -> Path:
        folder = tmp_path / "copy" / private.relative_to(build_dir)
        shutil.copytree(private, folder, ignore=shutil.ignore_patterns(name))
        (tmp_path / "copy/bin").mkdir()
        return Path(shutil.copy(cruller, tmp_path / "copy/bin"))

    return copy
