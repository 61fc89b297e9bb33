"""`cmake --install`. Nothing here writes outside its temporary folder."""

import re
from pathlib import Path

import pytest

from tools.conftest import Run

SOURCE = Path(__file__).parents[2]


def install(run: Run, build_dir: Path, prefix: str, stage: Path) -> None:
    done = run("cmake", "--install", build_dir, "--prefix", prefix, DESTDIR=stage)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("prefix, vendors", [("/usr", "etc"), ("/usr/local/", "etc"), ("/opt/my cl", "opt/my cl/etc")])
def test_the_icd_file_names_the_final_place(run: Run, build_dir: Path, tmp_path: Path, prefix: str,
                                            vendors: str) -> None:
    install(run, build_dir, prefix, tmp_path)
    (icd,) = tmp_path.glob("**/*.icd")
    (library,) = tmp_path.glob("**/libcruller.so")
    assert icd == tmp_path / vendors / "OpenCL/vendors/cruller.icd"
    assert icd.read_text() == f"/{library.relative_to(tmp_path)}\n"
    assert library.is_relative_to(f"{tmp_path}{prefix}")


def test_a_moved_tree_works_and_knows_nothing_of_the_build(run: Run, build_dir: Path, tmp_path: Path) -> None:
    install(run, build_dir, "/opt/cruller", tmp_path)
    tree = (tmp_path / "opt/cruller").rename(tmp_path / "moved trée")
    command = tree / "bin/cruller"
    (example,) = tree.glob("**/link_and_printf")
    assert "All is well" in run(command, "simulate", "--", command, "doctor").stdout
    assert "All 64 results are right" in run(command, "simulate", "--", example).stdout

    for file in (path for path in tree.rglob("*") if path.is_file()):
        contents = file.read_bytes()
        if b"__asan_init" in contents or b"__tsan_init" in contents:
            continue  # It names its sources, and the folder of the sanitizer's run-time.
        if contents.startswith(b"\x7fELF"):
            assert not re.search("LLVM|clang-cpp|RUNPATH|RPATH", run("readelf", "--dynamic", file).stdout), file
        assert not any(f"{path}/".encode() in contents for path in (SOURCE, build_dir)), file
