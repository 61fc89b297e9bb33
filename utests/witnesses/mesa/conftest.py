import pytest
from support.vulkan import Vulkan


@pytest.fixture(scope="session")
def vulkan(build_dir):
    return Vulkan(build_dir)
