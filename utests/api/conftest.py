import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.bare_cl import Device

# The driver may call a device's callbacks for as long as the process lives.
DEVICES = []


@pytest.fixture
def d():
    """A new context and queue, which must still work when the test ends."""
    DEVICES.append(Device())
    device = DEVICES[-1]
    yield device
    device.call("clFinish", device.queue)
    device.call("clReleaseCommandQueue", device.queue)
    device.call("clReleaseContext", device.context)


@pytest.fixture(scope="session")
def scenario():
    """Runs a function of scenarios.py in a process of its own, with extra environment variables."""

    def run(name, *args, **variables):
        folder = Path(__file__).parent
        # Scenarios count ioctls and launches, of which the self-test has its own.
        variables = {"CRULLER_SELF_TEST": 0, **variables}
        environment = {**os.environ, "PYTHONPATH": str(folder.parent), **{k: str(v) for k, v in variables.items()}}
        result = subprocess.run([sys.executable, "-S", folder / "scenarios.py", name, *map(str, args)],
                                env=environment, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, f"{variables}: {result.stdout}{result.stderr}"
        return result

    return run
