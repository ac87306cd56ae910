"""The less common functions are loaded on first use, by whichever way they are reached."""

import subprocess
import sys

import pytest

LOADED = "'numetal._functions.statistics.quantiles' in sys.modules"


@pytest.mark.parametrize(
    "use",
    [
        "nm.median",
        "from numetal import median",
        "from numetal import *; median",
        "assert 'median' in dir(nm)",
        "assert np.median(nm.ones(1)) == 1",
        "import pickle; assert pickle.loads(b'cnumetal.ops.statistics\\nmedian\\n.') is nm.median",
    ],
)
def test_a_function_is_loaded_when_it_is_first_named(use):
    start = "import sys, numpy as np, numetal as nm; nm.sum, nm.zeros, hasattr(nm, '__wrapped__')"
    program = f"{start}\nassert not {LOADED}\n{use}\nassert {LOADED}"
    subprocess.run([sys.executable, "-c", program], check=True)
