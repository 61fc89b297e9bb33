"""The compiler's process and the cache, as an application meets them."""

import shutil

import pytest

from programs.driver import run_application

BUILD = "device = Device()\nassert result(device, device.build(kernel('7'))) == 7\n"


@pytest.mark.parametrize("victim", ["server", "job"])
def test_killing_the_compiler_costs_at_most_that_build(tmp_path, victim):
    code = f"""
        import threading, time
        device = Device()
        (server,) = children(os.getpid())
        macros = "#define A0\\n" + "".join(f"#define A{{n + 1}} A{{n}} A{{n}}\\n" for n in range(22))
        slow, codes = device.from_source(kernel("A22 1", macros)), []
        builder = threading.Thread(target=lambda: codes.append(device.try_build(slow)))
        builder.start()
        while not (jobs := children(server)):
            time.sleep(0.001)
        os.kill(server if "{victim}" == "server" else jobs[0], signal.SIGKILL)
        builder.join()
        assert result(device, slow) == 1 if codes == [0] else "was killed" in device.log(slow)
        assert result(device, device.build(kernel("2"))) == 2
    """
    run_application(code, tmp_path)


def test_a_build_that_runs_out_of_time_says_so(tmp_path):
    code = """
        import resource
        device = Device()
        resource.prlimit(*children(os.getpid()), resource.RLIMIT_CPU, (2, 2))  # As `ulimit -t 2` would.
        # Each comment is read again whenever its header is, and makes no token.
        for depth in range(24):
            Path(f"{depth}.h").write_text(f'#include "{depth + 1}.h"\\n' * 2)
        Path("24.h").write_text("// " + "x" * 100_000)
        assert "more than 1 seconds of processor time" in failure_log(device, '#include "0.h"')
        assert result(device, device.build(kernel("2"))) == 2
    """
    run_application(code, tmp_path)


def test_the_compiler_leaves_no_zombies_to_an_application_that_is_init(tmp_path):
    code = """
        import ctypes, time
        PR_SET_CHILD_SUBREAPER = 36
        assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) == 0
        device = Device()
        (server,) = children(os.getpid())
        body = "*p = *p * *p + 1;" * 200
        device.build("".join(f"kernel void k{i}(global volatile int *p) {{ {body} }}" for i in range(4)))
        while children(server):
            time.sleep(0.001)
        assert children(os.getpid()) == [server]
    """
    run_application(code, tmp_path)


def test_sigchld_may_be_ignored_and_sigpipe_fatal(tmp_path):
    code = """
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        device = Device()
        assert "nested too deeply" in failure_log(device, kernel("~" * 2_000_000 + "1"))
        os.kill(*children(os.getpid()), signal.SIGKILL)
        assert result(device, device.build(kernel("2"))) == 2
    """
    run_application(code, tmp_path)


def test_a_forked_child_and_its_parent_both_build(tmp_path):
    code = """
        device = Device()
        device.build(kernel("1"))
        if (child := os.fork()) == 0:
            os._exit(device.try_build(device.from_source(kernel("2"))) or len(children(os.getpid())) - 1)
        assert result(device, device.build(kernel("3"))) == 3
        assert os.waitpid(child, 0)[1] == 0
    """
    run_application(code, tmp_path)


def test_the_compiler_holds_none_of_the_applications_descriptors(tmp_path):
    code = """
        reading, writing = os.pipe()
        os.set_inheritable(writing, True)
        device = Device()
        device.build(kernel("1"))
        os.close(writing)
        os.set_blocking(reading, False)
        assert os.read(reading, 1) == b""
    """
    run_application(code, tmp_path)


def test_the_standard_streams_may_be_closed(tmp_path):
    run_application("os.close(0)\n" + BUILD, tmp_path)


def test_the_application_may_hold_another_llvm(tmp_path):
    # Intel's compiler is built on one.
    run_application("import ctypes\nctypes.CDLL('libigc.so.1', ctypes.RTLD_GLOBAL)\n" + BUILD, tmp_path)


def test_headers_follow_the_working_directory_and_edits(tmp_path):
    code = """
        device = Device()
        def value():
            return result(device, device.build(kernel("N", '#include "n.h"'), "-I first -I second"))
        for folder, n in (("a/second", 1), ("b/second", 2), ("b/second", 3), ("b/first", 4)):
            os.makedirs(folder, exist_ok=True)
            Path(folder, "n.h").write_text(f"#define N {n}")
            os.chdir(folder[0])
            assert value() == value() == n
            os.chdir("..")
    """
    run_application(code, tmp_path)


def test_cached_programs_and_binaries_need_no_compiler(tmp_path, build_dir):
    run_application(BUILD + "Path('saved').write_bytes(device.binary(device.build(kernel('8'))))", tmp_path)
    library = shutil.copy((build_dir / "cruller.icd").read_text().strip(), tmp_path)
    (tmp_path / "alone.icd").write_text(library)
    code = """
assert result(device, device.build(device.from_binary(Path("saved").read_bytes()))) == 8
assert "cannot start" in failure_log(device, kernel("9"))
"""
    run_application(BUILD + code, tmp_path, {"OCL_ICD_VENDORS": str(tmp_path / "alone.icd")})


def test_a_build_that_asks_the_time_is_not_cached(tmp_path):
    code = """
        device = Device()
        before = set(Path("cache").glob("*/*/*"))
        device.build(kernel("__TIME__[7]"))
        assert set(Path("cache").glob("*/*/*")) == before
    """
    run_application(code, tmp_path)


def test_a_disk_that_takes_nothing_only_costs_time(tmp_path):
    code = """
        import resource
        device = Device()
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
        device.build(kernel("1"))
    """
    run_application(code, tmp_path)
    run_application(BUILD, tmp_path, {"XDG_CACHE_HOME": "/proc/nowhere"})
