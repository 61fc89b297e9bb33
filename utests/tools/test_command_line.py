"""Help, the man page, completion, and the look of diagnostics."""

import re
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
