"""Teaches einops about Arrays, if the program imports it, before numetal or after.

einops finds a tensor's library among the subclasses of its backend, and has no entry point.
"""

import sys
from typing import Any

from numetal._arrays.array import Array

_backend: type | None = None  # Kept here, since a class holds its subclasses weakly.


def _define_backend() -> None:
    global _backend
    base: Any = getattr(sys.modules.get("einops._backends"), "NumpyBackend", None)
    if _backend or base is None:
        return

    class NumetalBackend(base):
        framework_name = "numetal"

        def __init__(self) -> None:
            self.np = sys.modules["numetal"]

        def is_appropriate_type(self, tensor: object) -> bool:
            return isinstance(tensor, Array)

    _backend = NumetalBackend


class _EinopsWatcher:
    """An import finder that finds nothing. einops imports more of itself after its backends."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if name.startswith("einops."):
            _define_backend()


_define_backend()
if _backend is None:
    sys.meta_path.insert(0, _EinopsWatcher())
