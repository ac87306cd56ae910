"""Apple Metal compute for NumPy users. The same kernels run on CPUs and NVIDIA GPUs."""

import os as _os
import sys as _sys

import numpy as _np

# ruff: noqa: F401
from numetal import (
    _checker,
    _old_pickles,
    _registry,
    emath,
    fft,
    lib,
    linalg,
    random,
    testing,
    types,
    typing,
)
from numetal._functions import absent as _absent

__version__ = "0.1.0"

_registry.serve(globals(), _absent.attribute)
_old_pickles.install()
# These are NumPy's own, but programs also write `from numetal.exceptions import AxisError`.
_sys.modules.update({"numetal.dtypes": _np.dtypes, "numetal.exceptions": _np.exceptions})

if _os.environ.get("NUMETAL_CHECK", "0") not in ("", "0"):
    _checker.check_always()
