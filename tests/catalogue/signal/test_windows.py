"""The tapering windows."""

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise

CALLS = ["bartlett(M)", "hanning(M)", "hamming(M)", "blackman(M)", "kaiser(M, 8.6)"]


@pytest.mark.parametrize("call", CALLS)
def test_any_length(call):
    for points in (-1, 0, 1, 2, 7, np.uint8(200)):
        agrees(f"xp.{call}", 1, M=points)
    with nm.set_default_float(nm.float64):
        agrees(f"xp.{call}", 8, M=12)
    both_raise(f"xp.{call}", M=None)


def test_it_is_made_on_the_current_device(device):
    window = nm.bartlett(5)
    assert (window.device, window.tolist()) == (device, [0, 0.5, 1, 0.5, 0])


def test_float32_is_symmetric_and_keeps_the_small_ends():
    for make in (lambda xp: xp.hanning(2001), lambda xp: xp.kaiser(51, 95)):
        window = np.array(make(nm))
        assert (window == window[::-1]).all()
        np.testing.assert_allclose(window, make(np), rtol=2e-7, atol=1e-37)
