#!/usr/bin/python3
"""Lists the forms of instructions, messages and commands that Cruller emits and no witness does.

It compares two folders that CRULLER_SIM_RECORD has filled. docs/hardware.md gives the commands, and the result.
"""

from __future__ import annotations

import argparse
import functools
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# A witness on one of these stands for the others.
FAMILIES = {
    "Gen7": ["ivb", "byt"],
    "Gen7.5": ["hsw"],
    "Gen8": ["bdw", "chv"],
    "Gen9": ["skl", "kbl", "cfl", "bxt", "glk"],
    "Gen11": ["icl", "jsl"],
}
INSTRUCTION = re.compile(r"(?:\((\S+)\) )?([a-z][\w.]*) ?(?:\((\d+)\|M\d+\))? ?(?:\((\w+)\)f\S+)?(.*)")
OPERAND = re.compile(r"(r\[.*?\]|[a-z]+(?=[\d<]))?[\w.+()-]*(?:<(.*?)>)?\S*:(\w+)")
BYTES = {"b": 1, "w": 2, "hf": 2, "d": 4, "f": 4, "q": 8, "df": 8}

ROOT = Path(__file__).parents[2]
SAMPLER, PORT0 = 2, 10
PORTS = {PORT0: "Port0", 9: "Port0", 12: "Port1", 5: "RenderCache"}
PLACES = {253: " (stateless)", 254: " (local)", 255: " (stateless)"}


@functools.cache
def names_in(enumeration: str) -> dict[int, str]:
    """What include/hw/messages.h calls each number."""
    header = re.sub(r"//.*", "", (ROOT / "include/hw/messages.h").read_text())
    body = header.partition(f"enum class {enumeration} : uint8_t {{")[2].partition("}")[0]
    members = re.findall(r"(\w+)(?: = (\w+))?", body)
    return {int(value, 0) if value else index: name for index, (name, value) in enumerate(members)}


def message_forms(extended: int, descriptor: int) -> Iterator[tuple[str, str]]:
    function, kind = extended & 0xF, descriptor >> 14 & 0x1F
    if function == SAMPLER:
        yield "Messages", f"{names_in('Sampler')[descriptor >> 12 & 0x1F]} in SIMD{4 << (descriptor >> 17 & 3)}"
    elif function == PORT0 and kind >= 16:
        yield "Messages", f"scratch {'write' if descriptor >> 17 & 1 else 'read'} of size {descriptor >> 12 & 3}"
    elif function in PORTS:
        name = names_in(PORTS[function])[kind]
        yield "Messages", f"{PORTS[function]} {name}{PLACES.get(descriptor & 0xFF, '')}"
        if name.endswith("Atomic") and "Float" not in name:
            yield "Atomic operations", names_in("Atomic")[descriptor >> 8 & 0xF]
    else:
        yield "Messages", f"function {function}"


def region_shape(region: str) -> str:
    """Regions that pick the same elements are one form."""
    if "," not in region:
        return f"{'scalar' if region.startswith('0') else 'packed'} among three"
    if ";" not in region:
        return region
    vertical, width, horizontal = map(int, re.split("[;,]", region))
    if width == 1 or vertical == width * horizontal:
        return f"stride {vertical if width == 1 else horizontal}"
    return region


def instruction_forms(line: str) -> Iterator[tuple[str, str]]:
    if not (match := INSTRUCTION.fullmatch(line)):
        return
    predicate, opcode, _, condition, rest = match.groups()
    yield "Opcodes", opcode
    if predicate and (reduction := re.search(r"\.(any|all)\w+", predicate)):
        yield "Predicates", reduction[0]
    if condition:
        yield "Conditional modifiers", opcode
    if opcode.startswith("send"):
        numbers = [int(number, 16) for number in re.findall(r"0x\w+", rest)]
        if len(numbers) == 2:
            yield from message_forms(*numbers)
        return
    operands = [(file, region, kind.removeprefix("u")) for file, region, kind in OPERAND.findall(rest)]
    if "(sat)" in rest:
        yield "Saturation", f"{opcode}:{operands[0][2]}"
    if opcode == "mov" and len(operands) == 2 and operands[1][0]:
        yield "Conversions", f"{operands[1][2]} to {operands[0][2]}"
    elif operands:
        yield "Types", f"{opcode}:{max((kind for _, _, kind in operands), key=lambda kind: BYTES.get(kind, 0))}"
    for index, (file, region, kind) in enumerate(operands):
        role = "source" if index else "destination"
        if file.startswith("r["):
            yield "Regions", f"indirect {role}" + (" for each lane" if ";" not in region and index else "")
        elif file == "r":
            yield "Regions", f"{BYTES[kind]}-byte {role} {region_shape(region) if index else f'stride {region}'}"
        elif file not in ("", "null"):
            yield "Registers", f"{file} as {role}"


def command_forms(line: str) -> Iterator[tuple[str, str]]:
    name, words = line.split()[0], [int(word, 16) for word in line.partition(": ")[2].split()]
    yield "Commands", name
    if name == "PIPE_CONTROL":
        yield from (("Commands", f"{name} bit {bit}") for bit in range(32) if words[1] >> bit & 1)
    elif name == "MI_LOAD_REGISTER_IMM":
        yield from (("Commands", f"{register:#x} = {value:#x}") for register, value in zip(words[1::2], words[2::2]))
    elif name == "MI_STORE_REGISTER_MEM":
        yield "Commands", f"reading {words[1]:#x}"


def recorded_forms(cruller: Path, record: Path, gpu: str) -> set[tuple[str, str]]:
    kernels = sorted((record / gpu).glob("*.isa"))
    if not kernels:
        return set()
    lines = set()
    for first in range(0, len(kernels), 500):
        command = [cruller, "disassemble", "--gpu", gpu, *kernels[first : first + 500]]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        lines |= set(re.sub(r"\br\d+(\.\d+)?", "r0", listing).splitlines())
    forms = {form for line in lines if not line.endswith(":") for form in instruction_forms(" ".join(line.split()))}
    commands = (record / gpu / "commands.txt").read_text().splitlines()
    return forms | {form for line in commands for form in command_forms(line)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", type=Path)
    parser.add_argument("witnesses", type=Path)
    parser.add_argument("--cruller", type=Path, default=ROOT / "build/bin/cruller")
    options = parser.parse_args()
    ours, theirs = (
        {family: set().union(*(recorded_forms(options.cruller, record, gpu) for gpu in gpus))
         for family, gpus in FAMILIES.items()}
        for record in (options.ours, options.witnesses)
    )
    anywhere = set().union(*theirs.values())
    print("| Family | Kind | No witness on any family | A witness on another family only |\n|---|---|---|---|")
    for family in FAMILIES:
        missing = defaultdict(list)
        for kind, form in sorted(ours[family] - theirs[family]):
            missing[kind].append(form)
        for kind, forms in missing.items():
            cells = (", ".join(f for f in forms if ((kind, f) in anywhere) == seen) for seen in (False, True))
            print(f"| {family} | {kind} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
