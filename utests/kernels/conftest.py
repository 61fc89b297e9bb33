import pytest
from support.elementwise import REALS, reals_of


@pytest.fixture(autouse=True)
def needs_its_types(request, gpu):
    """Skips a test with a parameter that names a type which the GPU lacks."""
    parameters = request.node.callspec.params.values() if hasattr(request.node, "callspec") else []
    for parameter in parameters:
        if isinstance(parameter, str) and parameter in REALS and parameter not in reals_of(gpu):
            pytest.skip(f"the GPU has no {parameter}")
