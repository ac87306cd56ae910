import numpy as np
import pytest

import numetal as nm

DATA = np.array([[1, np.nan, -3, 8], [np.nan] * 4, [2, 5, np.inf, 0.5]])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["nansum", "nanmean", "nanmin", "nanmax", "ptp"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_summaries_match_numpy(real_device, name, dtype):
    data = DATA.astype(dtype) if dtype is np.float32 else np.arange(12, dtype=dtype).reshape(3, 4)
    for options in ({}, {"axis": 1, "keepdims": True}):
        actual = getattr(np, name)(nm.asarray(data), **options)
        expected = getattr(np, name)(data, **options)
        assert actual.shape == expected.shape and actual.dtype.kind == expected.dtype.kind
        np.testing.assert_allclose(np.array(actual), expected, rtol=1e-6)


def test_average_takes_weights_for_the_array_or_for_its_axes(real_device):
    data = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    for axis, weights in [(None, None), (None, data), (1, [1, 2, 5]), ((2, 0), data[:, 0].T + 1)]:
        actual = nm.average(nm.asarray(data), axis, weights)
        np.testing.assert_allclose(np.array(actual), np.average(data, axis, weights), rtol=1e-6)
    with pytest.raises(ValueError, match="give the axis"):
        nm.average(nm.asarray(data), weights=[1, 2, 5])
