import pytest

from hardening.opencl import Device


@pytest.fixture(scope="session")
def device() -> Device:
    return Device()
