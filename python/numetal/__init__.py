"""Apple Metal compute for NumPy users. The same kernels run on CPUs and NVIDIA GPUs."""

import os as _os

from numetal import _checker, _functions, _old_pickles, _registry, linalg, random, types  # noqa: F401

__version__ = "0.1.0"
__all__ = [*_registry.fill(globals()), "linalg", "random"]

_old_pickles.install()

if _os.environ.get("NUMETAL_CHECK", "0") not in ("", "0"):
    _checker.check_always()
