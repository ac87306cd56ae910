"""What `Array.flags` says of an array's layout, and of whether it can be written."""

from typing import TYPE_CHECKING, Any

import numpy as np

from numetal._registry import public
from numetal._runtime import memory

if TYPE_CHECKING:
    from numetal._arrays.array import Array

_SHOWN = "C_CONTIGUOUS F_CONTIGUOUS OWNDATA WRITEABLE ALIGNED WRITEBACKIFCOPY"
_COMBINED = "CONTIGUOUS FORTRAN FNC FORC BEHAVED CARRAY FARRAY"
_KEYS = {name: name.lower() for name in f"{_SHOWN} {_COMBINED}".split()}
_KEYS |= dict(zip("CFOWAX", _SHOWN.lower().split(), strict=True))
_KEYS |= {"B": "behaved", "CA": "carray", "FA": "farray"}


@public(module="numetal.types")
class Flags:
    """NumPy's flags of an array, as attributes or by key. Only `writeable` can be set."""

    __slots__ = ("_array",)

    def __init__(self, array: "Array") -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return memory.is_contiguous(self._array)

    @property
    def f_contiguous(self) -> bool:
        return memory.is_contiguous(self._array.T)

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def owndata(self) -> bool:
        return self._array.base is None and not memory.is_adopted(self._array)

    @property
    def writeable(self) -> bool:
        return memory.is_writable(self._array)

    @writeable.setter
    def writeable(self, value: bool) -> None:
        array, was = self._array, memory.is_read_only(self._array)
        memory.set_read_only(array, not value)
        base = array.base
        if value and not (self.writeable and (base is None or memory.is_writable(base))):
            memory.set_read_only(array, was)
            raise ValueError(
                "cannot set the WRITEABLE flag of a broadcast, or of a view of read-only memory; "
                "copy() it"
            )

    @property
    def aligned(self) -> bool:
        array = self._array
        steps = [step for step, n in zip(array.strides, array.shape, strict=True) if n > 1]
        return not np.any(np.array([memory.offset(array), *steps]) % array.dtype.alignment)

    @property
    def writebackifcopy(self) -> bool:
        return False

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    @property
    def behaved(self) -> bool:
        return self.aligned and self.writeable

    @property
    def carray(self) -> bool:
        return self.behaved and self.c_contiguous

    @property
    def farray(self) -> bool:
        return self.behaved and self.fnc

    def __getitem__(self, key: str) -> bool:
        if key not in _KEYS:
            raise KeyError(f"unknown flag {key!r}; the flags are {', '.join(_KEYS)}")
        return getattr(self, _KEYS[key])

    def __setitem__(self, key: str, value: Any) -> None:
        if _KEYS.get(key) != "writeable":
            raise KeyError(f"cannot set the flag {key!r}; only WRITEABLE can be set")
        self.writeable = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flags) and repr(self) == repr(other)

    def __repr__(self) -> str:
        return "".join(f"  {name} : {self[name]}\n" for name in _SHOWN.split())
