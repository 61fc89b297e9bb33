"""Most applications exit with 0, and many give right answers, when no kernel has run. So tests count launches."""

import json
import os
import subprocess

import pytest


@pytest.fixture(scope="session", autouse=True)
def count_launches(tmp_path_factory):
    """Counts the kernels that have run so far, in the file of `cruller simulate --stats` or else in one of our own."""
    home = tmp_path_factory.mktemp("home")
    statistics = home / os.environ.get("CRULLER_SIM_STATS", "statistics")
    statistics.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRULLER_SIM_STATS", str(statistics))
        patch.setenv("CRULLER_SELF_TEST", "0")  # Its launch is not the application's.
        # Applications that find their own binaries in a cache skip the compiler.
        for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
            patch.setenv(variable, str(home))
        yield lambda: sum(json.loads(line)["instructions"] > 0 for line in statistics.read_text().splitlines())


@pytest.fixture
def kernels_run(count_launches):
    before = count_launches()
    yield
    assert count_launches() > before, "no kernel ran"


@pytest.fixture(scope="session")
def intel():
    """The variables that give a command Intel's driver, on the same simulated GPU."""
    return {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/intel.icd", "CRULLER_SIM_SYNC": "1", "CRULLER_SIM_STATS": ""}


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command that must succeed, with more environment variables, and returns what it printed."""

    def output_of(*command, cwd=tmp_path_factory.mktemp("work"), **variables):
        done = subprocess.run(command, cwd=cwd, env=os.environ | variables, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == 0, done.stdout
        return done.stdout

    return output_of
