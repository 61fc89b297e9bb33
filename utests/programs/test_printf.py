"""What printf does beyond the specification. The hardening suite covers the conversions."""

import pytest

from programs.driver import kernel, result

HELPER = "int say(constant char *format, constant char *word, uint n) { return printf(format, word, n); }"


@pytest.mark.parametrize(
    "prelude, call, expected",
    [
        (HELPER, 'say("%s=%u", "n", 3)', "n=3"),
        ('constant char *constant names[] = {"a", "b"};', 'printf("%s", names[out[0] + 1])', "b"),
        ("", 'printf(out[0] ? "%d" : "%x", 255)', "ff"),
        ("", 'printf("%d %zu %lld", get_global_size(0), sizeof(int), -1L)', "1 4 -1"),
        ("", 'printf("%.1v2f", (float2)(1, 2))', "1.0,2.0"),
        ("struct pair { int a, b; };", 'printf("%d %d", (struct pair){1, 2}, 3)', "%d 3"),
        ("", 'printf("%n%s%f", out, 1)', "%n%s%f"),
        ("", 'printf("é%c", 0)', "é\0"),
    ],
)
@pytest.mark.parametrize("options", ["", "-cl-opt-disable"])
def test_prints(device, capfd, prelude, call, expected, options):
    assert result(device, device.build(kernel(call, prelude), options)) == 0
    assert capfd.readouterr().out == expected


def test_a_warning_points_at_the_conversion(device):
    log = device.log(device.build('kernel void k() {\n  printf("ok %d"\n    " and %f", 1, 2);\n}'))
    assert "<source>:3:11: warning: printf conversion '%f' does not match its argument of type 'int'" in log


def test_lost_records_are_counted_on_stderr(device, capfd):
    calls, record_bytes = 33_000, 4 + 128
    prelude = f"""uint flood(void) {{
        uint failures = 0;
        for (uint i = 0; i < {calls}; ++i) failures += printf("%.0v16lx\\n", (ulong16)(0)) == -1;
        return failures;
    }}"""
    kept = device.printf_buffer_size() // record_bytes
    assert result(device, device.build(kernel("flood()", prelude))) == calls - kept
    output = capfd.readouterr()
    assert output.out == ("," * 15 + "\n") * kept
    assert output.err == f"cruller: the printf buffer (4 MiB) was full; {calls - kept} records were lost\n"
