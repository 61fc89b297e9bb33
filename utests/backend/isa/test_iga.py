"""iga64 assembles seeded random instructions of every form, and `cruller disassemble` must read what it reads."""

import random
import subprocess

import pytest
from support import iga

GPUS = ["hsw", "bdw", "skl", "icl"]
BYTES = {"ub": 1, "b": 1, "uw": 2, "w": 2, "hf": 2, "ud": 4, "d": 4, "f": 4, "uq": 8, "q": 8, "df": 8}


class Writer:
    def __init__(self, gpu: str) -> None:
        self.random = random.Random(gpu)
        self.pick = self.random.choice
        self.gen = {"hsw": 7, "bdw": 8, "skl": 9, "icl": 11}[gpu]
        self.integers = ["ud", "d", "d", "uw", "w", "ub", "b"] + ["uq", "q"] * (self.gen in (8, 9))
        self.floats = ["f", "f"] + ["hf"] * (self.gen >= 8) + ["df"] * (self.gen < 11)

    def rarely(self, text: str) -> str:
        """Most instructions are plain, so that many are compacted."""
        return text if self.random.random() < 0.15 else ""

    def register(self, kind: str, alignment: int = 1) -> str:
        step = max(alignment // BYTES[kind], 1)
        element = self.rarely(str(self.random.randrange(0, 32 // BYTES[kind], step))) or 0
        return f"r{self.random.randrange(124)}.{element}"

    def place(self, kind: str) -> str:
        indirect = f"r[a0.{self.random.randrange(8)},{self.random.randrange(-512, 512)}]"
        return self.rarely(indirect) or self.register(kind)

    def flag(self) -> str:
        return self.pick(["f0.0", "f0.0", "f0.1", "f1.0", "f1.1"])

    def immediate(self, kind: str) -> str:
        bits = self.pick([0, 1, 7, 0x3C00, 0x7E01, 0x3F800000, 0x7F800000, self.random.getrandbits(64)])
        return f"{bits % 2 ** (8 * BYTES[kind]):#x}:{kind}"

    def head(self, opcode: str, flag: str) -> str:
        size = self.pick([1, 4, 8, 8, 8, 16, 16])
        lane = self.rarely(str(self.random.randrange(0, 32, max(size, 8)))) or 0
        predicate = self.rarely(self.pick(["", "~"]) + flag + self.pick(["", "", ".any8h", ".allv", ".all16h"]))
        prefix = "&".join(filter(None, [self.rarely("W"), predicate]))
        return f"{f'({prefix})' if prefix else ''} {opcode} ({size}|M{lane})"

    def ordinary(self) -> str:
        opcode, count, kinds = self.pick(
            [(name, 1, self.integers + self.floats) for name in ["mov"] * 4]
            + [(name, 2, self.integers + self.floats) for name in "add add mul sel cmp".split()]
            + [(name, 2, self.integers) for name in "and or xor shl shr asr avg".split()]
            + [(name, 1, ["ud"]) for name in "not lzd fbh fbl cbit bfrev".split()]
            + [(name, 2, ["ud"]) for name in ("mach addc subb bfi1" + " rol ror" * (self.gen == 11)).split()]
            + [(name, 1, ["f"]) for name in "frc rndd rnde rndu rndz math.inv math.rsqt math.sin math.exp".split()]
            + [("math.pow", 2, ["f"]), ("math.fdiv", 2, ["f"]), ("math.iqot", 2, ["d"]), ("math.irem", 2, ["d"])]
        )
        kind, flag = self.pick(kinds), self.flag()
        place = self.register if "math" in opcode else self.place
        condition = f"({self.pick('eq ne gt ge lt le'.split())}){flag}" if opcode == "cmp" else ""
        saturate = self.rarely("(sat)") if opcode in ("mov", "add") else ""
        dst = f"{saturate}{place(kind)}<{self.rarely(self.pick('24')) or 1}>:{kind}"
        sources = []
        for _ in range(count):
            modifier = self.rarely(self.pick(["-", "(abs)", "-(abs)"])) if opcode in ("mov", "add", "mul") else ""
            region = self.pick(["8;8,1", "8;8,1", "0;1,0", "1;1,0", "4;4,1", "16;8,2", "32;8,4", "16;16,1"])
            sources.append(f"{modifier}{place(kind)}<{region}>:{kind}")
        fits = BYTES[kind] in (2, 4) or (BYTES[kind] == 8 and count == 1 and self.gen >= 8)
        if fits and "math" not in opcode and self.random.random() < 0.3:
            sources[-1] = self.immediate(kind)
        options = self.rarely(self.pick(["{Switch}", "{NoDDClr}", "{NoDDChk}", "{Atomic}", "{Breakpoint}"]))
        return f"{self.head(opcode, flag)} {condition} {dst} {' '.join(sources)} {options}"

    def ternary(self) -> str:
        opcode, kind = self.pick([("mad", self.pick(self.floats)), ("mad", "f"), ("bfe", "ud"), ("bfi2", "d")])
        sources = []
        for vector, scalar in [("8;1" if self.gen == 11 else "2;1", "0;0")] * 2 + [("1", "0")]:
            if kind != "df" and self.random.random() < 0.4:
                sources.append(f"{self.register(kind, 4)}<{scalar}>:{kind}")
            else:
                sign = self.rarely("-") if opcode == "mad" else ""
                sources.append(f"{sign}{self.register(kind, 16)}<{vector}>:{kind}")
        if self.gen == 11 and kind == "hf":
            sources[self.pick([0, 2])] = self.immediate(kind)
        predicate = self.rarely(f"({self.flag()})")
        return f"{predicate} {opcode} ({self.pick([8, 16])}|M0) {self.register(kind, 16)}<1>:{kind} {' '.join(sources)}"

    def send(self) -> str:
        descriptor = self.rarely("a0.0") or hex(self.random.getrandbits(29))
        if self.gen >= 9 and self.random.random() < 0.5:
            extended = self.rarely("a0.2") or hex(self.random.randrange(16) << 6 | 12)
            return f"sends (16|M0) r{self.random.randrange(128)}:w r3 r90 {extended} {descriptor}"
        return f"send (8|M0) {self.pick(['null', 'r7:uw'])} r120 {self.pick(['0xA', '0x2'])} {descriptor}"

    def branch(self) -> str:
        one, other = (f"L{self.random.randrange(10)}" for _ in range(2))
        forms = [f"({self.flag()}) {name} (16|M0) {one} {other}" for name in ("if", "break", "cont", "halt")]
        forms += [f"endif (8|M0) {one}", f"while (16|M0) {one}", f"(W&~f0.1) jmpi {one}", "(W) jmpi r4.2"]
        forms += [f"call (8|M0) r9.2 {one}", "ret (8|M0) r9.2", "(W) wait n0.0<0;1,0>:ud", "nop"]
        if self.gen >= 8:
            forms += [f"{name} (16|M0) {one} {other}" for name in ("else", "goto", "goto.b")] + [f"join (32|M0) {one}"]
        if self.gen in (8, 9):
            forms += ["madm (4|M0) r3.mme1:df r4.nomme:df -r5.mme2:df r6.mme7:df"]
            forms += ["math.invm (8|M0) (eo)f1.0 r3.mme0:f r4.nomme:f r5.nomme:f"]
        return self.pick(forms)

    def program(self, length: int) -> str:
        forms = [self.ordinary] * 6 + [self.ternary, self.send, self.branch]
        return "".join(
            f"L{label}:\n" + "".join(self.pick(forms)() + "\n" for _ in range(length // 10)) for label in range(10)
        )


@pytest.mark.parametrize("gpu", GPUS)
def test_we_read_what_iga_writes(cruller, tmp_path, gpu):
    source, code = tmp_path / "random.asm", tmp_path / "random.isa"
    source.write_text(Writer(gpu).program(5000))
    iga.output_of("iga64", "-a", f"-p={iga.PLATFORMS[gpu]}", "-Xautocompact", source, "-o", code)
    assert iga.assert_agrees(cruller, gpu, code) == 5000
    assert code.stat().st_size < 5000 * 16 - 200 * 8, "too few were compacted to test the tables"


def assembled(tmp_path, text):
    (tmp_path / "k.asm").write_text(text)
    iga.output_of("iga64", "-a", "-p=9", tmp_path / "k.asm", "-o", tmp_path / "k.isa")
    return tmp_path / "k.isa"


def test_check_names_the_rule_and_the_instruction(cruller, tmp_path):
    code = assembled(tmp_path, "nop\n(W) send (8|M0) null r5 0x27 0x02000010 {EOT}\n")
    assert subprocess.run([cruller, "disassemble", code], capture_output=True).returncode == 0
    result = subprocess.run([cruller, "disassemble", "--check", code], capture_output=True, text=True)
    assert result.returncode == 1
    assert "eot-payload" in result.stderr and "at byte 16" in result.stderr


def test_bytes_that_are_not_code_are_refused(cruller, tmp_path):
    code = assembled(tmp_path, "nop\nnop\n")
    code.write_bytes(code.read_bytes()[:20])
    result = subprocess.run([cruller, "disassemble", code], capture_output=True, text=True)
    assert result.returncode == 1
    assert "at byte 16: the code ends inside an instruction" in result.stderr
