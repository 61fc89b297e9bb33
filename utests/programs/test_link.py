"""What the linker accepts and what it says. The hardening suite covers the rest."""

from pathlib import Path

import pytest

from hardening import opencl
from programs.driver import kernel, result

SAMPLES = Path(__file__).parent / "samples"


def link_log(device, inputs, options=""):
    program, code = device.try_link(inputs, options)
    assert code == opencl.LINK_PROGRAM_FAILURE
    return device.log(program)


def test_an_undefined_symbol_is_named_with_its_users(device):
    helper = device.compile("uint absent(void); uint helper(void) { return absent(); }")
    main = device.compile(kernel("absent() + helper()", "uint absent(void), helper(void);"))
    log = link_log(device, [main, device.library([device.compile(""), helper])])
    assert log == "error: undefined symbol 'absent', used in input 1 and in input 2 (unit 2)\n"


def test_an_undefined_overload_is_named_with_its_user(device):
    main = device.compile(kernel("absent(1u)", "uint __attribute__((overloadable)) absent(uint);"))
    assert "undefined symbol 'absent(unsigned int)', used in input 1" in link_log(device, [main])


def test_a_built_in_may_be_declared_again(device):
    main = device.compile(kernel("popcount(out[0] + 7)", "uint __attribute__((overloadable)) popcount(uint);"))
    assert result(device, device.link([main])) == 3


@pytest.mark.parametrize("options", ["", "-create-library"])
def test_a_duplicate_symbol_is_named_with_its_owners(device, options):
    twin = device.compile(kernel("1"))
    log = link_log(device, [twin, device.compile(""), twin], options)
    assert log == "error: duplicate symbol 'test', defined in input 1 and in input 3\n"


@pytest.mark.parametrize("definition", ["float f(float x) { return x; }", "constant uint f = 1;"])
def test_conflicting_types_fail_the_link(device, definition):
    main = device.compile(kernel("f(1)", "uint f(uint);"))
    assert "conflicting types for 'f'" in link_log(device, [main, device.compile(definition)])


def test_what_no_kernel_reaches_may_stay_undefined(device):
    unit = device.compile(kernel("6", "uint absent(void); uint unused(void) { return absent(); }"))
    assert result(device, device.link([unit])) == 6


@pytest.mark.parametrize("options", ["", "-cl-opt-disable"])
def test_c99_inline(device, options):
    header = "inline __attribute__((noinline)) uint twice(uint x) { return 2 * x; }\n"
    main = kernel("twice(3) + other()", header + "uint other(void);")
    inline_only = header + "uint other(void) { return twice(10); }"
    external = header + "extern uint twice(uint);"
    prototype_only = "uint twice(uint); uint other(void) { return twice(10); }"
    for sources in ([main, inline_only], [main, inline_only, external], [main, prototype_only, external]):
        assert result(device, device.link([device.compile(source, options) for source in sources])) == 26
    inline_kernel = kernel("twice(4)", header).replace("kernel", "inline kernel")
    assert result(device, device.build(inline_kernel, options)) == 8


def test_embedded_headers_come_before_files(device, tmp_path, monkeypatch):
    (tmp_path / "n.h").write_text("#define N 1")
    monkeypatch.chdir(tmp_path)
    headers = [("n.h", device.from_source("#define N 2")), ("a/b.h", device.from_source('#include "../n.h"'))]
    for name in ("n.h", "a/b.h"):
        assert result(device, device.link([device.compile(kernel("N", f'#include "{name}"'), "-I.", headers)])) == 2


def test_binaries_of_format_1_still_open(device, capfd):
    """The samples were written once, from the sources in samples/README.md, and are never rewritten."""
    executable, unit, library = (
        device.from_binary((SAMPLES / f"{name}-1.bin").read_bytes()) for name in ("executable", "object", "library")
    )
    for program in (device.build(executable), device.link([unit, library])):
        assert result(device, program) == 42
        assert capfd.readouterr().out == "stored 21\n"
