#!/usr/bin/python3
"""Checks that C++ files include only what their layer may use (see docs/architecture.md)."""

import re
import sys
from pathlib import Path

# The first row whose prefix matches a file gives the layers that it may include, beside include/.
ALLOWED: tuple[tuple[str, tuple[str, ...]], ...] = (
    ("include/", ()),
    ("src/support/", ("src/support/",)),
    ("src/gen/", ("src/gen/",)),
    ("src/i915/", ("src/i915/", "src/support/")),
    ("src/compile/", ("src/compile/", "src/support/")),
    ("src/runtime/", ("src/runtime/", "src/compile/", "src/gen/", "src/i915/", "src/support/")),
    ("src/", ("src/",)),
    ("tools/probe/", ("tools/probe/",)),
    ("tools/", ("tools/", "src/", "sim/", "backend/isa/")),
    ("sim/", ("sim/", "backend/isa/")),
    ("backend/isa/", ("backend/isa/",)),
    ("backend/frontend/", ("backend/", "llvm/", "clang/")),
    ("backend/middle/", ("backend/", "llvm/")),
    ("backend/isel/", ("backend/", "llvm/")),
    ("backend/", ("backend/",)),
)
LAYERS = ("src/", "sim/", "backend/", "tools/", "utests/", "llvm/", "clang/")
INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)


def violations(path: str) -> list[str]:
    allowed = next((layers for prefix, layers in ALLOWED if path.startswith(prefix)), LAYERS)
    headers = INCLUDE.findall(Path(path).read_text(encoding="utf-8"))
    return [f"{path}: may not include {h}" for h in headers if h.startswith(LAYERS) and not h.startswith(allowed)]


def main(paths: list[str]) -> int:
    problems = [problem for path in paths for problem in violations(path)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
