"""Host data goes to the device of whichever argument is an Array."""

import numpy as np
import pytest

import numetal as nm
from catalogue.support import lines

CALLS = """
xp.sum([0.1, 0.2], initial=one)
xp.quantile([0.1, 0.2], 0.5, weights=one + [0, 1], method="inverted_cdf")
xp.ediff1d([0.1, 0.2], to_end=one)
xp.unwrap([0.1, 0.9], period=one)
"""


@pytest.mark.parametrize("call", lines(CALLS))
def test_an_option_can_say_where_a_list_goes(call):
    with nm.device("cpu"):
        result = eval(call, {"xp": nm, "one": nm.ones((), device="cpu:discrete")})
    assert result.device.id == "cpu:discrete"
    np.testing.assert_allclose(result, eval(call, {"xp": np, "one": np.ones(())}), rtol=1e-6)
