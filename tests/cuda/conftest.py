import pytest

from machine import PLAYS_A_MAC
from standin.cuda.machine import Machine, build


@pytest.fixture
def standin(tmp_path_factory, tmp_path):
    """A machine with the stand-in for NVIDIA's driver, no cuBLAS of its own, and no Metal."""
    if PLAYS_A_MAC:
        pytest.skip("a Mac has no stand-in for NVIDIA's driver")
    return Machine(build(tmp_path_factory.getbasetemp() / "cuda-standin"), tmp_path)
