"""What becomes of a name that NumPy has and numetal lacks.

`import numetal` loads this, so it imports the rest only when a name is missed.
"""

import importlib
from typing import Any

_NUMPYS = {"numetal.emath": "numpy.lib.scimath"}  # `numpy.emath` is only an attribute.


def attribute(module: str, name: str) -> Any:
    if module != "numetal.types":
        from numetal._functions.host import fallback

        numpys = importlib.import_module(_NUMPYS.get(module, module.replace("numetal", "numpy", 1)))
        if fallback.is_known(numpys, name):
            return fallback.attribute(numpys, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
