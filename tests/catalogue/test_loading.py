"""The less common functions are loaded on first use, by whichever way they are reached."""

import subprocess
import sys

import numpy as np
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


def test_numpys_own_modules_can_be_imported_from():
    from numetal.dtypes import Float32DType
    from numetal.exceptions import AxisError

    assert (AxisError, Float32DType) == (np.exceptions.AxisError, np.dtypes.Float32DType)


INTERRUPTED = """
import numetal as nm
from numetal import _registry

def add_and_interrupt(module, name, export, add=_registry._add):
    add(module, name, export)
    if name == "meshgrid":
        _registry._add = add
        raise KeyboardInterrupt

_registry._add = add_and_interrupt
try:
    nm.median
except KeyboardInterrupt:
    print("mgrid" in nm.meshgrid.__globals__, nm.median)  # It is defined after meshgrid.
"""


def test_a_load_that_ctrl_c_interrupted_is_finished_later():
    printed = subprocess.check_output([sys.executable, "-c", INTERRUPTED], text=True)
    assert printed.startswith("True ")
