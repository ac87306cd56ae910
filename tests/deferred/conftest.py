import pytest

from deferred.modes import running


@pytest.fixture(autouse=True)
def deferring():
    """Whatever NUMETAL_DEFER says."""
    with running("deferred"):
        yield


@pytest.fixture(params=["deferred", "fused"])
def mode(request):
    with running(request.param):
        yield request.param


@pytest.fixture
def fused():
    with running("fused"):
        yield
