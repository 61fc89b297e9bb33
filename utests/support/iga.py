"""Checks machine code against iga64, Intel's assembler, which shares nothing with our encoder or disassembler."""

from __future__ import annotations

import re
import struct
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

JMPI = 0x20
PLATFORMS = {
    gpu: platform
    for platform, gpus in {
        "7p5": "ivb byt hsw",
        "8": "bdw chv",
        "9": "skl bxt kbl glk cfl",
        "11": "icl jsl",
    }.items()
    for gpu in gpus.split()
}


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{command[0]} failed: {result.stderr}"
    return result.stdout


def instructions(listing: str) -> list[str]:
    """The instructions of a listing, with no comments, labels, padding or alignment."""
    lines = (" ".join(line.partition("//")[0].split()) for line in listing.splitlines())
    return [line for line in lines if line and not line.endswith(":") and line != "illegal"]


def whole_instructions(code: bytes | bytearray) -> Iterator[tuple[int, int]]:
    """The index and offset of each instruction that is not compacted."""
    index = offset = 0
    while offset < len(code):
        is_compact = code[offset + 3] & 0x20
        if not is_compact:
            yield index, offset
        index, offset = index + 1, offset + (8 if is_compact else 16)


def assert_gen4disasm_agrees(code: Path, ours: list[str]) -> None:
    """It does know Gen7, but not compaction, and has its own syntax: opcodes and registers are compared."""
    data = code.read_bytes()
    whole = list(whole_instructions(data))
    words = (struct.unpack_from("<4I", data, offset) for _, offset in whole)
    arrays = code.with_suffix(".txt")
    arrays.write_text("".join("{ 0x%08x, 0x%08x, 0x%08x, 0x%08x },\n" % dwords for dwords in words))
    theirs = output_of("intel-gen4disasm", "-g", "7", arrays).split(";")[:-1]
    assert len(theirs) == len(whole)
    fields = re.compile(r"^\s*(?:\(.*?\)\s*)?(\w+)|\b[rg](\d+)")
    for (index, _), line in zip(whole, theirs):
        if "invalid opcode" not in line:  # It predates the bit-field, carry and half-float opcodes.
            assert fields.findall(ours[index]) == fields.findall(line), (ours[index], line)


def as_haswell(code: Path) -> Path:
    """iga64 has no Gen7 mode. Haswell has the same bits, but its jmpi counts bytes, not eights of them."""
    data = bytearray(code.read_bytes())
    for _, offset in whole_instructions(data):
        if data[offset] == JMPI:
            struct.pack_into("<i", data, offset + 12, 8 * struct.unpack_from("<i", data, offset + 12)[0])
    converted = code.with_suffix(".hsw")
    converted.write_bytes(data)
    return converted


def assert_agrees(cruller: Path, gpu: str, code: Path) -> int:
    """Checks that iga64 reads a file of raw code as we do, and returns the number of instructions."""
    ours = instructions(output_of(cruller, "disassemble", "--gpu", gpu, code))
    if gpu in ("ivb", "byt"):
        assert_gen4disasm_agrees(code, ours)
        code = as_haswell(code)
    theirs = instructions(output_of("iga64", "-d", f"-p={PLATFORMS[gpu]}", code))
    if PLATFORMS[gpu] == "7p5":
        # There iga64 leaves out the source modifiers of `math`, which the manual allows and Mesa uses.
        ours = [re.sub(r"-?\(abs\)|-(?=r)", "", line) if "math." in line else line for line in ours]
    for index, (our_line, their_line) in enumerate(zip(ours, theirs)):
        assert our_line == their_line, f"instruction {index} of {code}: we read {our_line!r}, iga64 {their_line!r}"
    assert len(ours) == len(theirs)
    return len(ours)


def assert_binaries_are_sound(cruller: Path, binaries: Sequence[bytes], work: Path) -> None:
    """Checks every kernel of some program binaries for one GPU: by the hardware's rules, then against iga64."""
    code = work / "all.isa"
    paths = [work / f"{index}.bin" for index in range(len(binaries))]
    for path, binary in zip(paths, binaries):
        path.write_bytes(binary)
    listing = output_of(cruller, "disassemble", "--check", "-o", code, *paths)
    if heading := re.match(r"// .* for (\w+)\n", listing):
        assert assert_agrees(cruller, heading[1], code) == len(instructions(listing))
