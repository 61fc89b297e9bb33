"""Sources, options and limits."""

import os

import pytest

from programs.driver import failure_log, kernel, result

INVALID_BUILD_OPTIONS = -43
INVALID_OPERATION = -59


def test_an_error_has_its_position_and_its_line(device):
    log = failure_log(device, "\nkernel void k() { missing = 1; }")
    assert "<source>:2:19: error" in log and "missing = 1" in log


def test_a_nul_inside_the_source_does_not_end_it(device):
    source = kernel("SEVEN", "#define SEVEN 7\n\0 /* \0 */").encode()
    assert result(device, device.build(device.from_strings([source], [len(source)]))) == 7


def test_an_empty_program_builds(device):
    assert device.kernel_names(device.build("")) == [""]


def test_a_program_with_kernel_objects_is_not_rebuilt(device):
    program = device.build(kernel("N"), "-DN=1")
    held = device.kernel(program)
    assert device.try_build(program, "-DN=2") == INVALID_OPERATION
    device.call("clReleaseKernel", held)
    assert result(device, device.build(program, "-DN=2")) == 2


@pytest.mark.parametrize(
    "options, expression, expected",
    [
        ("", "__OPENCL_C_VERSION__ + __OPENCL_VERSION__", 420),
        ("-cl-std=CL1.1", "__OPENCL_C_VERSION__", 110),
        ("-cl-std=CL3.0", "__OPENCL_C_VERSION__", 300),
        ("-cl-single-precision-constant", "sizeof(1.0)", 4),
        ("-cl-fast-relaxed-math", "__FAST_RELAXED_MATH__", 1),
        ("-D M(x)=#x", "sizeof(M(four))", 5),
        ('-D "SUM=1 + 2" -DC=\' \' -D S=\\"abc\\"', "SUM + C + sizeof(S)", 39),
        ("-DN=1 -UN -DN=2 -Werror", "N", 2),
        ("-cl-intel-greater-than-4GB-buffer-required -cl-no-subgroup-ifp -g", "3", 3),
    ],
)
def test_options_have_their_effect(device, options, expression, expected):
    assert result(device, device.build(kernel(expression), options)) == expected


def test_warnings_can_be_silenced_or_made_errors(device):
    for source in (kernel("1", "#warning look"), kernel('printf("%y")')):
        assert "warning" in device.log(device.build(source))
        assert device.log(device.build(source, "-w")) == ""
        assert "error" in failure_log(device, source, "-Werror")


def test_a_flood_of_warnings_is_cut_short_and_hides_no_error(device):
    log = failure_log(device, f"#warning {'x' * 200}\n" * 10_000 + "#error last")
    assert len(log) < 1_100_000 and "further warnings are not shown" in log and "error: last" in log


def test_an_unknown_option_is_named(device):
    assert "'-cl-frobnicate'" in failure_log(device, kernel("1"), "-w -cl-frobnicate", INVALID_BUILD_OPTIONS)


@pytest.mark.parametrize("name", ["two words", "-Werror", "=sysroot", "naïve", "it's", "$(x);`y`"])
def test_any_include_directory_works(device, tmp_path, monkeypatch, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "value.h").write_bytes(b"\xef\xbb\xbf#pragma once\r\nenum { VALUE = 5 };\r\n")
    monkeypatch.chdir(tmp_path)
    assert result(device, device.build(kernel("VALUE", "#include <value.h>\n" * 2), f'-I "{name}"')) == 5


def test_code_that_older_clangs_accept_still_builds(device):
    prelude = "static first(global float *p) { return 4; }\nuint both(global int *p) { long n = p; return first(p); }"
    assert result(device, device.build(kernel("both(out)", prelude))) == 4


@pytest.mark.parametrize("attribute", ["__attribute__((overloadable))", ""])
def test_a_program_may_add_overloads_to_a_built_in(device, attribute):
    prelude = f"typedef struct {{ uint a, b; }} Pair;\nuint {attribute} max(Pair p) {{ return max(p.a, p.b); }}"
    assert result(device, device.build(kernel("max((Pair){3, 40}) + max(out[0], 2u)", prelude))) == 42


def test_a_program_may_replace_a_built_in(device):
    prelude = "int max(int a, int b) { return a + b; }"
    assert result(device, device.build(kernel("max(out[0] + 3, 4)", prelude))) == 7


def test_errors_in_unused_functions_are_reported(device):
    assert "undeclared" in failure_log(device, kernel("1", "int unused(void) { return missing; }"))


def test_a_pipe_is_not_read_as_a_header(device, tmp_path):
    os.mkfifo(tmp_path / "pipe.h")
    assert "pipe.h" in failure_log(device, '#include "pipe.h"', f'-I "{tmp_path}"')


def test_debugging_pragmas_do_not_crash_the_compiler(device):
    pragmas = "".join(f"#pragma clang __debug {word}\n" for word in ("crash", "overflow_stack", "llvm_fatal_error"))
    assert result(device, device.build(kernel("1", pragmas))) == 1


def test_deep_nesting_builds(device):
    assert result(device, device.build(kernel("(" * 10_000 + "~" * 10_000 + "9" + ")" * 10_000))) == 9


TENFOLD_MACROS = "#define A0\n" + "".join(f"#define A{n + 1}{f' A{n}' * 10}\n" for n in range(9))


@pytest.mark.parametrize(
    "make_source, words",
    [
        (lambda: " " * (64 << 20) + ";", "larger than 64 MiB"),
        (lambda: kernel("(" * 20_000 + "1" + ")" * 20_000), "nesting level exceeded"),
        (lambda: kernel("~" * 2_000_000 + "1"), "nested too deeply"),
        (lambda: kernel("A9", TENFOLD_MACROS), "more than 33554432 tokens"),
    ],
    ids=["size", "brackets", "stack", "tokens"],
)
def test_past_a_limit_the_log_names_it(device, make_source, words):
    assert words in failure_log(device, make_source())
    assert result(device, device.build(kernel("1"))) == 1
