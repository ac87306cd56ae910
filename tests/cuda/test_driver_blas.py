"""Which cuBLAS is used, on the stand-ins for it and for NVIDIA's driver."""

import ctypes.util
import tomllib
from pathlib import Path

import pytest

from standin.cuda.machine import IN_WHEEL

ON_PATH = {major: Path(place).name for major, place in IN_WHEEL.items()}
# With no kernel to compile: whether the library took the product.
PRODUCT = """
    a = nm.zeros((1, 8, 8))
    multiply = lambda: nm._core.call_library("matmul", [a, a], nm.empty((1, 8, 8)))
"""


@pytest.mark.parametrize(
    ("places", "setting", "used"),
    [
        (IN_WHEEL, ("version", 13000), 13),
        (IN_WHEEL, ("version", 12040), 12),
        (IN_WHEEL, ("architecture 0", 70), 12),
        (ON_PATH, ("cublas13 failure", 8), 12),
    ],
)
def test_the_newest_that_works_is_used(standin, places, setting, used):
    for place in places.values():
        standin.install(place)
    standin.run(f"""
    put(*{setting})
    {PRODUCT}
    assert multiply() and get("cublas{used} products") == 1
    """)


def test_cublas_takes_each_float_and_complex_type(standin):
    standin.install(IN_WHEEL[13])
    standin.run("""
    for dtype, code in {"f2": 2, "f4": 0, "f8": 1, "c8": 4, "c16": 5}.items():
        a = nm.zeros((1, 8, 8), dtype)
        assert nm._core.call_library("matmul", [a, a], nm.empty_like(a))
        assert (get("cublas type"), get("cublas leading")) == (code, 8)
    assert get("cublas13 products") == 5
    """)


def test_cublas_is_given_no_long_stack_of_tiny_matrices(standin):
    standin.install(IN_WHEEL[13])
    standin.run("""
    from numetal._algorithms.matmul import _by_platform

    for shape, taken in {(1024, 7, 7): False, (1023, 7, 7): True, (1024, 8, 8): True}.items():
        a = nm.asarray(np.zeros(shape, "f4"))
        assert (_by_platform(a, a) is not None) == taken
    assert get("cublas13 products") == 2
    """)


def test_cublas_is_given_no_other_operation(standin):
    standin.install(IN_WHEEL[13])
    standin.run("""
        a, row, result = nm.zeros((8, 8)), nm.zeros(8), nm.empty((8, 8))
        assert not nm._core.call_library("matrix_sum", [row, row, a, a], result)
        assert get("cublas13 products") == 0
    """)


def test_when_none_starts_one_warning_gives_each_cause_and_the_remedy(standin):
    standin.install(ON_PATH[13])
    standin.install(ON_PATH[12], lacking="cublasGemmStridedBatchedEx_64")
    broken = standin.folder / IN_WHEEL[12]
    broken.parent.mkdir(parents=True)
    broken.touch()
    warning = standin.run(f"""
    put("version", 12040)
    {PRODUCT}
    with pytest.raises(RuntimeWarning) as caught:
        a[0] @ a[0]
    print(caught.value)
    assert not multiply()
    """)
    assert "libcublas.so.13 does not start: not initialized" in warning
    assert f"{broken} does not load" in warning
    assert "libcublas.so.12 does not export cublasGemmStridedBatchedEx_64" in warning
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert (
        warning.split("pip install '")[1].split("'")[0] in project["optional-dependencies"]["cuda"]
    )


def test_having_none_is_worth_a_warning_too(standin):
    if ctypes.util.find_library("cublas"):
        pytest.skip("this machine has a cuBLAS of its own")
    standin.run(f"""{PRODUCT}
    with pytest.warns(RuntimeWarning, match="cuda:0.*no cuBLAS.*pip install"):
        assert not multiply()
    """)


def test_a_lost_context_is_not_blamed_on_cublas(standin):
    standin.install(IN_WHEEL[13])
    standin.run("""
        for gpu, started in zip(nm.devices(), (False, True)):
            a, result = nm.zeros((1, 8, 8), device=gpu), nm.zeros((1, 8, 8), device=gpu)
            assert not started or nm._core.call_library("matmul", [a, a], result)
            put("fault", 700)
            with pytest.raises(nm.DeviceError):
                nm.zeros(4, device=gpu).tolist()
            with pytest.raises(nm.DeviceError, match="context is lost"):
                nm._core.call_library("matmul", [a, a], result)
    """)
