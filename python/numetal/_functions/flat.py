"""`Array.flat`: an array's elements, counted in C order whatever its strides."""

import operator
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._expressions.assignment import require_writable
from numetal._expressions.conversion import to_array
from numetal._functions.creation.ranges import arange
from numetal._functions.manipulation.joining import cycled
from numetal._registry import public
from numetal._runtime import memory


def _comparison(compare: Any) -> Any:
    return lambda self, other: compare(
        self.copy(), other.copy() if isinstance(other, flatiter) else other
    )


@public
class flatiter:
    """What `Array.flat` gives: an iterator over the elements that can be indexed as a vector.

    Reading gives a copy. Assigning writes the array itself, and repeats the values if they are too
    few. Iterating makes an Array of each element, so `a.ravel().tolist()` is far quicker.
    """

    def __init__(self, base: Array) -> None:
        self.base, self.index = base, 0

    @property
    def coords(self) -> tuple[int, ...]:
        """Where the next element is."""
        return self._place_of(self.index) if self.base.ndim and len(self) else (0,) * self.base.ndim

    def copy(self) -> Array:
        """The elements as a new vector."""
        return self.base.flatten()

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> "flatiter":
        return self

    def __next__(self) -> Array:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("NumPy cannot view a flat iterator without a copy; use a.ravel()")
        return np.array(self.base, dtype).reshape(-1)

    def __getitem__(self, key: Any) -> Array:
        array, key = self._translated(key)
        found = array[key]
        return found.copy() if memory.same_buffer(found, array) else found

    def __setitem__(self, key: Any, value: Any) -> None:
        require_writable(self.base)
        array, key = self._translated(key)
        value = value.copy() if isinstance(value, flatiter) else value
        values = to_array(value, array.dtype, array.device)
        if values.size > 1:
            selected = array[key]
            if not selected.ndim:
                raise ValueError(f"cannot set one element to {values.size} values; pass one")
            array[key] = cycled(values, selected.shape)
        elif values.size:
            array[key] = values.reshape(())

    def __delitem__(self, key: Any) -> None:
        raise TypeError("an Array's size is fixed; nm.delete gives a copy without those elements")

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def _translated(self, key: Any) -> tuple[Array, Any]:
        """An array over the same memory, and the key that selects those elements of it."""
        items = key if isinstance(key, tuple) else (key,)
        if len(items) > 1 or any(item is None for item in items):
            raise IndexError(f"a flat iterator takes one index, slice, array or mask, not {key!r}")
        key = items[0] if items else ...
        key = key.copy() if isinstance(key, flatiter) else key
        base = self.base
        if base.ndim <= 1 or memory.is_contiguous(base):
            return base.reshape(-1), key
        if type(key) is int and -base.size <= key < base.size:
            return base, self._place_of(key % base.size)
        return base, self._place_of(arange(base.size, device=base.device)[key])

    def _place_of(self, position: Any) -> tuple[Any, ...]:
        place = []
        for extent in self.base.shape[:0:-1]:
            position, within = divmod(position, extent)
            place.append(within)
        return (position, *reversed(place))
