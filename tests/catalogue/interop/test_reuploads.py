"""An ndarray operand that a loop uploads again and again gives one warning."""

import warnings

import numpy as np
import pytest

import numetal as nm


def warnings_of(step, times=20):
    with warnings.catch_warnings(record=True, action="always") as caught:
        for number in range(times):
            step(number)
    return caught


@pytest.mark.parametrize(
    "layer", [lambda x, w: x + w, lambda x, w: x @ w.T, nm.fuse(lambda x, w: x + w)]
)
def test_only_a_discrete_gpu_warns(sample_device, layer):
    x, weights = nm.ones((64, 64)), np.ones((64, 64), "f4")
    assert warnings_of(lambda _: layer(x, weights), 7) == []
    caught = warnings_of(lambda _: layer(x, weights))
    assert len(caught) == (not sample_device._traits.unified_memory)
    assert all("numetal.asarray" in str(w.message) and w.filename == __file__ for w in caught)


def test_new_small_or_converted_data_does_not_warn(sample_device):
    x, batches = nm.ones(4096), np.ones((20, 4096), "f4")
    small = np.ones(1, "f4")
    assert warnings_of(lambda k: (x + batches[k], x + batches[k].copy(), x + small)) == []
    assert warnings_of(lambda _: nm.asarray(batches)) == []
