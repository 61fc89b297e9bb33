"""Builds the library of built-ins as LLVM bitcode, and writes the C++ file that embeds it."""

from __future__ import annotations

import argparse
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PREFIX = "library."  # kLibraryPrefix in backend/middle/builtins/expression.h.
HERE = Path(__file__).parent
DEFINITION = re.compile(r"^define (?!internal)[^@]*@([\w.]+)\(", re.MULTILINE)


def mangled(names: str, parameters: str) -> list[str]:
    return [f"_Z{len(name)}{name}{parameters}" for name in names.split()]


# Each source and each list is a part. Opening one takes time in proportion to its functions and tables.
SOURCES = ("powers.cl", "trigonometry.cl", "float.cl", "double.cl", "double_elementary.cl", "work_group.cl")
UNARY = "acosh acospi asinh asinpi atanh atanpi lgamma tanpi"
FROM_LIBCLC = (
    mangled(UNARY, "f") + mangled("atan2pi hypot", "ff"),
    mangled(f"{UNARY} acos asin atan cbrt cos cosh cospi erf erfc expm1 log1p sin sinh sinpi tan tanh", "d")
    + mangled("atan2 atan2pi hypot pow powr", "dd")
    + mangled("pown rootn", "di"),
)


@dataclass(frozen=True)
class Tools:
    directory: Path

    def run(self, tool: str, *arguments: str | Path, text: str = "") -> bytes:
        command = [self.directory / tool, *arguments, "-o", "-"]
        return subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout

    def compile(self, source: str) -> str:
        flags = "-cl-std=CL3.0 -target spir64 -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -S -emit-llvm"
        flags += " -Wall -Wno-unused-function -Xclang -cl-ext=-all,+cl_khr_fp64,+__opencl_c_fp64,+__opencl_c_int64"
        flags += ",+__opencl_c_subgroups"
        flags += " -fdenormal-fp-math=dynamic"  # The GPU and the program's options decide.
        return self.run("clang", *flags.split(), HERE / source).decode()

    def extract(self, libclc: Path, functions: Sequence[str]) -> str:
        keep = "-internalize-public-api-list=" + ",".join(functions)
        module = self.run("opt", "-S", "-passes=internalize,globaldce", keep, libclc).decode()
        if not set(functions) <= set(DEFINITION.findall(module)):
            raise SystemExit(f"error: {libclc} is not the libclc of the LLVM in {self.directory}. Install that one, "
                             "or name its file with -DCRULLER_LIBCLC=FILE; docs/installing.md tells how.")
        return module


def retarget(module: str) -> str:
    """Makes IR for NVPTX or SPIR neutral, and gives its entry points their prefix."""
    module = re.sub(r"^(target |source_filename|!llvm\.|!opencl\.).*\n", "", module, flags=re.MULTILINE)
    module = re.sub(r' "(target-features|frame-pointer|stack-protector-buffer-size)"="[^"]*"', "", module)
    module = re.sub(r", !tbaa !\d+", "", module)
    module = module.replace("addrspace(4)", "addrspace(2)")  # NVPTX's constant memory. We use no generic pointers.
    # libclc converts huge values and NaNs to table indices, which would make the index poison.
    module = re.sub(r"(fpto[su]i) (\w+ \S+) to (\w+)", r"call \3 @llvm.\1.sat(\2)", module)
    for name in DEFINITION.findall(module):
        module = module.replace(f"@{name}(", f"@{PREFIX}{name}(")
    # The library is called with the default convention. It calls other built-ins with SPIR's.
    return re.sub(rf"spir_func (?=[^@\n]*@{re.escape(PREFIX)})", "", module)


def string_literal(data: bytes) -> str:
    lines = ("".join(f"\\{byte:o}" for byte in data[start:start + 64]) for start in range(0, len(data), 64))
    return "\n".join(f'"{line}"' for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="the folder of clang and opt")
    parser.add_argument("--libclc", type=Path, required=True, help="libclc's nvptx64--.bc")
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    tools = Tools(options.tools)

    modules = [tools.compile(source) for source in SOURCES]
    modules += [tools.extract(options.libclc, functions) for functions in FROM_LIBCLC]

    lines = ['#include "backend/middle/builtins/library.h"', "namespace cruller::middle::builtins {"]
    parts = []
    for index, module in enumerate(map(retarget, modules)):
        bitcode = tools.run("opt", text=module)
        names = ", ".join(f'"{name}"' for name in sorted(DEFINITION.findall(module)))
        lines.append(f"alignas(4) constexpr char kBitcode{index}[] =\n{string_literal(bitcode)};")
        lines.append(f"constexpr std::string_view kFunctions{index}[] = {{{names}}};")
        parts.append(f"{{{{kBitcode{index}, {len(bitcode)}}}, kFunctions{index}}}")
    lines.append(f"constexpr LibraryPart kParts[] = {{{', '.join(parts)}}};")
    lines += ["std::span<const LibraryPart> library_parts() { return kParts; }", "}"]
    options.output.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
