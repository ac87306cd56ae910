"""A size that a launcher shares with its template either reaches it, or is refused."""

import numpy as np
import pytest

import numetal as nm
from numetal import _core
from numetal._algorithms import (
    compact,
    folds,
    matmul_pieces,
    random,
    reduce,
    scan,
    templates,
)
from numetal._algorithms.sort import radix
from numetal._runtime.builtin import BuiltinKernel

pytestmark = pytest.mark.portable

VALUES = np.random.default_rng(0).integers(0, 9, (130, 140), np.int32)


@pytest.fixture(autouse=True)
def no_cached_launches():
    """A cached launch would not see a changed size, or would carry it into another test."""
    _core.forget_generated_kernels()
    reduce._reducer.cache_clear()
    _core.suspend_plans(True)
    yield
    _core.suspend_plans(False)
    reduce._reducer.cache_clear()
    _core.forget_generated_kernels()


def on_a_gpus_kernels(function):
    with nm.device("cpu:discrete"):
        return np.array(function(nm, nm.asarray(VALUES)))


@pytest.mark.parametrize(
    ("module", "sizes", "function"),
    [
        (scan, {"_PACKS": 8, "_TILE": 2 * scan._TILE}, lambda xp, x: xp.cumsum(x)),
        (compact, {"_MOST_AXES": 2}, lambda xp, x: xp.nonzero(x)[1]),
        (matmul_pieces, {"_SPAN": 2}, lambda xp, x: x @ x.T),
    ],
    ids=["scan", "compact", "matmul"],
)
def test_a_template_follows_its_launchers_size(monkeypatch, module, sizes, function):
    for name, value in sizes.items():
        monkeypatch.setattr(module, name, value)
    np.testing.assert_array_equal(on_a_gpus_kernels(function), function(np, VALUES))


@pytest.mark.parametrize(
    ("module", "name", "value", "function"),
    [
        (folds.Fold, "state_bytes", 8, lambda xp, x: xp.var(x)),
        (templates, "GROUP_SIZE", 128, lambda xp, x: xp.sort(x.ravel())),
        (radix, "_DIGITS", 16, lambda xp, x: xp.sort(x.ravel())),
        (radix, "_ITEMS", 257, lambda xp, x: xp.sort(x.ravel())),
        (matmul_pieces, "_SIDE", 8, lambda xp, x: x @ x.T),
        (random, "_BYTES_PER_THREAD", 8, lambda xp, x: xp.random.default_rng(0).random(9)),
    ],
    ids=["state", "group", "digits", "items", "side", "draws"],
)
def test_a_size_that_a_template_cannot_take_does_not_compile(
    monkeypatch, module, name, value, function
):
    monkeypatch.delenv("NUMETAL_BUILTIN_TEXTS", raising=False)  # A broken text is not for checking.
    monkeypatch.setattr(module, name, value)
    setting = name.lstrip("_").upper().replace("BYTES_PER", "FLOATS_PER")
    with pytest.raises(nm.CompileError, match=f"static assertion failed.*{setting}"):
        on_a_gpus_kernels(function)


@pytest.mark.parametrize("change", [-4, 4], ids=["short", "long"])
@pytest.mark.parametrize("device_id", ["cpu", "cpu:discrete"])
def test_a_struct_of_the_wrong_size_is_refused(monkeypatch, device_id, change):
    def load(kernel, device, inputs, outputs, sizes, *others):
        return true_load(kernel, device, inputs, outputs, [sizes[0] + change, *sizes[1:]], *others)

    x, true_load = nm.asarray(VALUES, device=device_id), BuiltinKernel.load
    monkeypatch.setattr(BuiltinKernel, "load", load)
    for call in (nm.sum, nm.cumsum, lambda x: nm.evaluate(-x[:, ::3])):
        with pytest.raises(nm.ArgumentError, match=r"' has \d+ bytes, but the launcher packed"):
            call(x)
