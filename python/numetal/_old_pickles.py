"""Lets pickles open that name the private modules of the first release.

Today's pickles name only public places, so the list does not grow.
"""

import sys
from types import ModuleType

from numetal import _functions, linalg, random
from numetal._arrays import array
from numetal._functions import dtypes
from numetal._functions.manipulation import indexing
from numetal._functions.ordering import sets
from numetal._runtime import completion, device, kernel, library, profile, signature, texture

_CLASS_MODULES = "_array _completion _device _kernel _library _profile _signature _texture"
_FUNCTION_MODULES = (
    "_generator _norms compaction creation differences dtypes elementwise fusion histograms "
    "indexing joining namespace padding products ranges reductions scans selection sets shapes "
    "sorting statistics summaries"
)


def install() -> None:
    """No name was in two of those modules, so one module stands for them all."""
    module = ModuleType("numetal.ops")
    runtime = (completion, device, kernel, library, profile, signature, texture)
    for source in (*runtime, array, dtypes, indexing, sets, _functions, linalg, random):
        vars(module).update({k: v for k, v in vars(source).items() if callable(v)})
    paths = ["ops", *_CLASS_MODULES.split(), *(f"ops.{name}" for name in _FUNCTION_MODULES.split())]
    sys.modules.update({f"numetal.{path}": module for path in paths})
