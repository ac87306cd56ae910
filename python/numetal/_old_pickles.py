"""Lets pickles open that name the private modules of the first release.

Later releases' pickles name only public places, so these lists do not grow.
"""

import sys
from types import ModuleType

from numetal import _registry
from numetal._arrays.array import Array
from numetal._functions.elementwise import ufuncs

_CLASS_MODULES = "_array _completion _device _kernel _library _profile _signature _texture"
_FUNCTION_MODULES = (
    "_generator _norms compaction creation differences dtypes elementwise fusion histograms "
    "indexing joining namespace padding products ranges reductions scans selection sets shapes "
    "sorting statistics summaries"
)


def _export(name: str) -> object:
    publics = ("numetal", "numetal.types", "numetal.random", "numetal.linalg")
    is_probe = name.startswith("_") and name != "__array_namespace_info__"
    for public in () if is_probe else publics:
        if (export := _registry.find(public, name)) and export.defined_in:
            return export.value
    raise AttributeError(f"the first release of numetal had no {name!r}")


def install() -> None:
    """No two of those modules defined the same name, so one module can stand for them all."""
    module = ModuleType("numetal.ops")
    vars(module).update(_unpickle=Array.__unpickle__, add_at=ufuncs.add.at, __getattr__=_export)
    paths = ["ops", *_CLASS_MODULES.split(), *(f"ops.{name}" for name in _FUNCTION_MODULES.split())]
    sys.modules.update({f"numetal.{path}": module for path in paths})
