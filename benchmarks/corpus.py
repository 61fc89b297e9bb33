"""The benchmark corpus: 24 OpenCL C programs from Debian 12's packages.

The packages are downloaded with `apt-get download` and unpacked into a cache, without being
installed. The sources are other people's, so the cache stays out of the repository.
"""

from __future__ import annotations

import functools
import hashlib
import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


class CorpusError(Exception):
    """A package could not be had, or does not hold what a recipe expects."""


@dataclass(frozen=True)
class Program:
    """How to obtain one OpenCL C program.

    With no `markers`, `path` is a source file. Otherwise `path` is a binary, each marker
    selects the shortest NUL-terminated string that contains it, and those strings are
    joined in order. `{dir}` in `options` stands for the folder that holds `path`.
    """

    name: str
    package: str
    path: str  # glob, relative to the unpacked package
    markers: tuple[str, ...] = ()
    options: str = ""
    prelude: str = ""


def defines(text: str) -> str:
    """Turn "A=1 B" into "-DA=1 -DB"."""
    return " ".join(f"-D{word}" for word in text.split())


def darktable(stem: str) -> Program:
    path = f"usr/share/darktable/kernels/{stem}.cl"
    return Program(f"darktable-{stem}", "darktable", path, options="-w -DINTEL=1 -I{dir}")


def hashcat(name: str, stem: str, macros: str) -> Program:
    common = "KERNEL_STATIC INCLUDE_PATH=. VENDOR_ID=8 DEVICE_TYPE=4 LOCAL_MEM_TYPE=1 VECT_SIZE=1"
    return Program(
        f"hashcat-{name}",
        "hashcat-data",
        f"usr/share/hashcat/OpenCL/{stem}.cl",
        options=f"-w -I{{dir}} {defines(common)} {defines(macros)}",
        prelude="#define XM2S(x) #x\n#define M2S(x) XM2S(x)\n",
    )


def clblast(name: str, markers: tuple[str, ...], macros: str) -> Program:
    return Program(
        f"clblast-{name}",
        "libclblast1",
        "usr/lib/*/libclblast.so.1.*",
        ("int GetGroupIDFlat(", *markers),
        defines(macros),
    )


def opencv(module: str, name: str, marker: str, macros: str = "") -> Program:
    return Program(
        f"opencv-{name}",
        f"libopencv-{module}406",
        f"usr/lib/*/libopencv_{module}.so.4.*",
        (marker,),
        defines(macros),
    )


GEMM_PARTS = ("realM InitAccRegisters(", "void XgemmBody(")
GEMM_TILES = (
    "ROUTINE_GEMM GEMMK=0 KREG=1 MWG=64 NWG=64 KWG=32 MDIMC=8 NDIMC=8 MDIMA=8 NDIMB=8 "
    "KWI=2 VWM=4 VWN=4 STRM=0 STRN=0 SA=1 SB=1"
)

PROGRAMS: tuple[Program, ...] = (
    darktable("negadoctor"),
    darktable("sharpen"),
    darktable("bilateral"),
    darktable("nlmeans"),
    darktable("demosaic_ppg"),
    darktable("demosaic_markesteijn"),
    darktable("filmic"),
    darktable("basic"),
    hashcat("markov", "markov_le", "DGST_ELEM=4"),
    hashcat("md5", "m00000_a3-optimized", "DGST_R0=0 DGST_R1=3 DGST_R2=2 DGST_R3=1 DGST_ELEM=4 KERN_TYPE=0"),
    hashcat("sha512", "m01700_a3-optimized", "DGST_R0=14 DGST_R1=15 DGST_R2=6 DGST_R3=7 DGST_ELEM=16 KERN_TYPE=1700"),
    clblast("axpy", ("void XaxpyFastest(",), "PRECISION=32 ROUTINE_AXPY WGS=64 WPT=1 VW=4"),
    clblast("dot-fp64", ("void XdotEpilogue(",), "PRECISION=64 ROUTINE_DOT WGS1=64 WGS2=32"),
    clblast("gemv", ("void XgemvFastRot(",), "PRECISION=32 ROUTINE_GEMV WGS1=64 WGS2=64 WGS3=32 WPT3=8 VW3=4"),
    clblast("sgemm", GEMM_PARTS, f"PRECISION=32 {GEMM_TILES}"),
    clblast("hgemm", GEMM_PARTS, f"PRECISION=16 {GEMM_TILES}"),
    clblast(
        "gemm-direct",
        ("real GlobalToPrivateDirectA(",),
        "PRECISION=32 ROUTINE_GEMM WGD=32 MDIMCD=8 NDIMCD=8 MDIMAD=8 NDIMBD=8 KWID=2 VWMD=2 VWND=2 PADA=1 PADB=1",
    ),
    Program("clpeak", "clpeak", "usr/bin/clpeak", ("void global_bandwidth_v1_local_offset(",), "-cl-mad-enable"),
    opencv("imgproc", "precorner", "void preCornerDetect("),
    opencv("imgproc", "integral", "void integral_sum_cols(", "sumT=int LOCAL_SUM_SIZE=16"),
    opencv("imgproc", "median", "void medianFilter3_u(", "T=uchar T1=uchar T4=uchar4 cn=1"),
    opencv("imgproc", "clahe", "void calcLut(", "WAVE_SIZE=1"),
    opencv("imgproc", "warp8u", "void warpAffine_nearest_8u(", "ST=float"),
    opencv("dnn", "activations", "void ReLU6Forward(", "T=float Dtype=float convert_T=convert_float"),
)


def run(command: list[str], cwd: Path) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise CorpusError(f"{' '.join(command)} failed:\n{done.stderr.strip()}")
    return done.stdout


@functools.cache
def unpack(cache: Path, package: str) -> tuple[Path, str]:
    """Return the package's unpacked tree and version, downloading it if need be."""
    folder = cache / "packages" / package
    stamp = folder / "version"  # written last, so an interrupted run starts again
    if not stamp.exists():
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        run(["apt-get", "download", package], folder)
        (archive,) = folder.glob("*.deb")
        run(["dpkg-deb", "-x", archive.name, "root"], folder)
        stamp.write_text(run(["dpkg-deb", "-f", archive.name, "Version"], folder).strip())
        archive.unlink()
    return folder / "root", stamp.read_text()


def embedded_string(binary: bytes, marker: str) -> bytes:
    needle = marker.encode()
    found: list[bytes] = []
    at = binary.find(needle)
    while at >= 0:
        end = binary.index(b"\0", at)
        found.append(binary[binary.rfind(b"\0", 0, at) + 1 : end])
        at = binary.find(needle, end)
    if not found:
        raise CorpusError(f"no embedded string contains {marker!r}")
    return min(found, key=len)


def materialise(cache: Path, program: Program) -> dict[str, str]:
    """Write the program's source under the cache and return its manifest entry."""
    root, version = unpack(cache, program.package)
    origin = next((p for p in sorted(root.glob(program.path)) if not p.is_symlink()), None)
    if origin is None:
        raise CorpusError(f"{program.package} has no {program.path}")
    body = origin.read_bytes()
    if program.markers:
        body = b"\n".join(embedded_string(body, marker) for marker in program.markers)
    source = program.prelude.encode() + body
    target = cache / "src" / f"{program.name}.cl"
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(source)
    return {
        "name": program.name,
        "file": str(target),
        "options": program.options.replace("{dir}", str(origin.parent)),
        "package": program.package,
        "version": version,
        "sha256": hashlib.sha256(source).hexdigest(),
    }


def fetch(cache: Path) -> list[dict[str, str]]:
    """Return the manifest, making it first if need be."""
    if any(character.isspace() for character in str(cache)):
        raise CorpusError("the cache path goes into -I options, so it cannot contain spaces")
    entries = [materialise(cache, program) for program in PROGRAMS]
    (cache / "manifest.json").write_text(json.dumps(entries, indent=2) + "\n")
    return entries


if __name__ == "__main__":
    fetch(Path(sys.argv[1]).resolve())
