import pytest

from standin.cuda.machine import Machine, build


@pytest.fixture
def standin(tmp_path_factory, tmp_path):
    """A machine with the stand-in for NVIDIA's driver, no cuBLAS of its own, and no Metal."""
    return Machine(build(tmp_path_factory.getbasetemp() / "cuda-standin"), tmp_path)
