"""Help, the man page, completion, and the look of diagnostics."""

import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from tools.conftest import Run

MANUAL = Path(__file__).parents[2] / "tools/manual"
SUBCOMMANDS = ["doctor", "simulate", "compile", "disassemble"]


def complete(run: Run, *words: str) -> list[str]:
    script = 'source "$0"; COMP_WORDS=(cruller "$@"); COMP_CWORD=$#; ' \
             '_cruller cruller "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
    return run("bash", "-c", script, MANUAL / "completion.bash", *words).stdout.split()


def test_version_is_the_drivers(run: Run, cruller: Path) -> None:
    (version,) = re.findall(r"^cruller (\S+) \(LLVM [\d.]+\)$", run(cruller, "--version").stdout)
    assert re.search(f"Driver Version +{re.escape(version)}\n", run(cruller, "simulate", "--", "clinfo").stdout)


def test_help_lists_the_subcommands(run: Run, cruller: Path) -> None:
    asked, bare = run(cruller, "--help"), run(cruller)
    assert (asked.returncode, bare.returncode, bare.stderr) == (0, 2, asked.stdout)
    assert re.findall(r"^  (\w+)  ", asked.stdout, re.MULTILINE) == SUBCOMMANDS
    assert complete(run, "") == [*SUBCOMMANDS, "--help", "--version"]


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_the_man_page_and_completions_know_every_option(run: Run, cruller: Path, subcommand: str) -> None:
    options = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", run(cruller, subcommand, "--help").stdout, re.MULTILINE))
    assert len(options) >= 2
    assert set(complete(run, subcommand, "-")) - {"--"} == options
    for file, dashes in (("cruller.1.in", "--"), ("completion.zsh", "--"), ("completion.fish", "-l ")):
        text = (MANUAL / file).read_text().replace("\\-", "-")
        assert not [option for option in options if option.replace("--", dashes) not in text], file


def test_every_list_of_gpus_is_the_drivers(run: Run, cruller: Path) -> None:
    (gpus,) = re.findall("choose from (.*) or a PCI id", run(cruller, "simulate", "--gpu=?", "true").stderr)
    assert complete(run, "compile", "--gpu", "") == complete(run, "compile", "--gpu", "=") == gpus.split()
    assert gpus in run(cruller, "compile", "--help").stdout
    assert all(gpus in file.read_text() for file in MANUAL.iterdir())


@pytest.mark.parametrize("words, message", [
    (["docter"], "docter\ncruller: note: see `cruller --help`"),
    (["compile"], "FILE is required\ncruller: note: see `cruller compile --help`"),
    (["compile", "a.cl", "--emit=elf"], "elf not in {linked,llvm,mir,asm}"),
    (["doctor", "--timeout=0"], "--timeout"),
])
def test_mistakes(run: Run, cruller: Path, words: list[str], message: str) -> None:
    done = run(cruller, *words)
    assert done.returncode == 2 and done.stderr.startswith("cruller: error: ") and message in done.stderr


def errors_on_a_terminal(cruller: Path, folder: Path, **variables: str) -> str:
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    subprocess.run([cruller, "compile", "bad.cl"], cwd=folder, env=environment, stderr=theirs, timeout=300)
    os.write(theirs, b"\0")
    text = b""
    while not text.endswith(b"\0"):
        text += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return text[:-1].decode().replace("\r", "")


def test_diagnostics_are_coloured_only_on_a_terminal(run: Run, cruller: Path, tmp_path: Path) -> None:
    (tmp_path / "bad.cl").write_text("#warning mind\nkernel void k() { oops; /* error: no */ }\n")
    plain = run(cruller, "compile", "bad.cl").stderr
    coloured = errors_on_a_terminal(cruller, tmp_path)
    assert "bad.cl:2:19: error: use of undeclared identifier 'oops'" in plain
    assert re.sub("\033.*?m", "", coloured) == plain
    assert "\033[1;31merror: " in coloured and "\033[1;35mwarning: " in coloured
    assert re.search("\033\\[1;32m +\\^", coloured) and "{ oops; /* error: no */ }\n" in coloured
    assert errors_on_a_terminal(cruller, tmp_path, NO_COLOR="1") == plain
    assert errors_on_a_terminal(cruller, tmp_path, TERM="dumb") == plain


SOURCE = '#define LABEL \\\n  "größe"\nkernel void k() { printf(LABEL); }\n'


@pytest.mark.parametrize("saved", [
    SOURCE.encode("utf-8-sig"), SOURCE.replace("\n", "\r\n").encode(), SOURCE.replace("\n", "\r").encode(),
    SOURCE.rstrip().encode(), ("\ufeff" + SOURCE).encode("utf-16-le"), ("\ufeff" + SOURCE).encode("utf-16-be")
], ids=["bom", "crlf", "cr", "no-final-newline", "utf-16-le", "utf-16-be"])
def test_a_source_compiles_however_it_was_saved(run: Run, cruller: Path, tmp_path: Path, saved: bytes) -> None:
    (tmp_path / "мой файл.CL").write_bytes(saved)
    done = run(cruller, "compile", "мой файл.CL", "--emit=linked")
    assert done.returncode == 0 and 'c"gr\\C3\\B6\\C3\\9Fe\\00"' in done.stdout


@pytest.mark.parametrize("saved, status, message", [(b"", 0, "warning: the program has no kernel"),
                                                    (b"\xff\xfek", 1, "error: k.cl starts as UTF-16")])
def test_a_file_cut_short(run: Run, cruller: Path, tmp_path: Path, saved: bytes, status: int, message: str) -> None:
    (tmp_path / "k.cl").write_bytes(saved)
    done = run(cruller, "compile", "k.cl")
    assert done.returncode == status and message in done.stderr
