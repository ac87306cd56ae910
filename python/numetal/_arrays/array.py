"""The Array class. Its memory is the extension's; its computing is in _functions/."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import numetal
from numetal import _core
from numetal._arrays.operators import Operators, method
from numetal._core import planned
from numetal._runtime import memory
from numetal._runtime.device import Device, find_device, opened_devices, resolve_device
from numetal._runtime.host_data import refuse_masked

_PICKLE_VERSION = 1
_DLPACK_CPU = (1, 0)
# A download moves the gaps of a strided view too. Past this many bytes of them, pack it first.
_WASTED_BYTES = 1 << 16


class Array(Operators, _core.ArrayBase):
    """An n-dimensional array on a device. Make one with `asarray`, `zeros` and their kin.

    What NumPy gives as a scalar is a 0-d Array that acts as a value: `+=` makes a new one, and it
    hashes as its number.
    """

    __slots__ = ()
    __module__ = "numetal"

    ravel, squeeze = method("ravel"), method("squeeze")
    swapaxes, diagonal, trace = method("swapaxes"), method("diagonal"), method("trace")
    repeat, take, nonzero = method("repeat"), method("take"), method("nonzero")
    cumsum, cumprod, dot = method("cumsum"), method("cumprod"), method("dot")
    argsort, searchsorted = method("argsort"), method("searchsorted")

    @planned
    def __getitem__(self, key: Any, /) -> "Array":
        return numetal._functions.manipulation.indexing.read(self, key)

    @planned
    def __setitem__(self, key: Any, value: Any, /) -> None:
        numetal._functions.manipulation.indexing.write(self, key, value)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(numetal.any(self == value))

    @property
    def T(self) -> "Array":
        return numetal.permute_dims(self)

    @property
    def mT(self) -> "Array":
        return numetal.matrix_transpose(self)

    @property
    def real(self) -> "Array":
        return numetal.real(self)

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> "Array":
        return numetal.imag(self)

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    @planned
    def copy(self, order: str = "C") -> "Array":
        """The same as `numetal.copy(self, order)`."""
        return memory.scalar_like(self, numetal.copy(self, order))

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> "Array":
        """The same elements in another shape, given as a tuple or as separate integers."""
        return numetal.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def transpose(self, *axes: Any) -> "Array":
        """A view with the axes permuted; by default, reversed."""
        return numetal.permute_dims(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: str = "C") -> "Array":
        """A copy with one axis."""
        return numetal.reshape(self, -1, order, copy=True)

    def view(self, dtype: Any = None) -> "Array":
        """The same bytes as another dtype. If the item size differs, so does the last axis."""
        return numetal._functions.dtypes.reinterpret(self, self.dtype if dtype is None else dtype)

    def fill(self, value: Any) -> None:
        """Set every element."""
        self[...] = value

    def sort(self, axis: int = -1, **options: Any) -> None:
        """Sort in place."""
        self[...] = numetal.sort(self, axis=operator.index(axis), **options)

    def to_device(self, device: Device | str, /, *, stream: None = None) -> "Array":
        """A copy on `device`, or this array if it is there already."""
        if stream is not None:
            raise ValueError("a numetal device has one stream; pass stream=None")
        target = resolve_device(device)
        if target == self.device:
            return self
        return memory.scalar_like(self, numetal.asarray(self, device=target))

    def numpy(self, *, writable: bool = True) -> np.ndarray:
        """A live NumPy view of this array, or a copy if its storage is private.

        While the view lives, calls on the array are synchronous. A read-only one costs no upload.
        """
        if self.storage == "private":
            snapshot = memory.snapshot(self)
            snapshot.flags.writeable = writable
            return snapshot
        return memory.host_view(self, writable and not memory.repeats_elements(self))

    def item(self, *index: Any) -> Any:
        """One element as a Python scalar: the only one, or that at a flat or full index."""
        if not index:
            if self.size != 1:
                raise ValueError("can only convert an array of size 1 to a Python scalar")
            return memory.download(self).item()
        position = index[0] if len(index) == 1 else index
        refuse_masked(position)
        if not isinstance(position, tuple):
            return self._item_at(operator.index(position))
        return self[(*map(operator.index, position), ...)].item()

    def tolist(self) -> Any:
        """The elements as nested lists of Python scalars."""
        return memory.snapshot(self).tolist()

    def tobytes(self) -> bytes:
        """The elements' bytes, in C order."""
        return memory.snapshot(self).tobytes()

    def __bytes__(self) -> bytes:
        # Python would otherwise take each element for one byte. To it, an integer is a length.
        is_length = not self.ndim and self.dtype.kind in "iu"
        return bytes(int(self)) if is_length else self.tobytes()

    def __hash__(self) -> int:
        if not memory.is_scalar(self) or self.dtype.names:
            raise TypeError("unhashable type: 'numetal.Array'; hash its item() or tobytes()")
        number = self.item()
        # Python hashes a NaN by its identity, and item() makes a new one each time.
        return hash(number) if number == number else id(self)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an array of {self.size} elements is ambiguous; "
                "use a.any(), a.all() or a.size"
            )
        return bool(self.item())

    def __int__(self) -> int:
        return int(self._scalar())

    def __float__(self) -> float:
        return float(self._scalar())

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError(f"only an integer array can be an index, not one of {self.dtype}")
        return int(self._scalar())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._scalar(), ndigits)

    def __format__(self, spec: str) -> str:
        return format(self._scalar(), spec) if spec else str(self)

    def __str__(self) -> str:
        return self._text() if self.ndim else str(memory.download(self))

    def __repr__(self) -> str:
        elided = self.size > np.get_printoptions()["threshold"] or (not self.size and self.ndim > 1)
        shape = f"shape={self.shape}, " if elided else ""
        elements = self._text(separator=", ", prefix="Array(")
        return f"Array({elements}, {shape}dtype={self.dtype}, device={self.device.id!r})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        converts = dtype is not None and np.dtype(dtype) != self.dtype
        if not (copy or converts or self.storage == "private"):
            return self.numpy()
        if copy is False:
            reason = f"it is not {np.dtype(dtype)}" if converts else "its storage is private"
            raise ValueError(f"NumPy cannot view this array without a copy: {reason}")
        return np.asarray(memory.snapshot(self), dtype)

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy is False and self.storage == "private":
            raise BufferError("an array in private storage can only be exported as a copy")
        host = memory.snapshot(self) if copy else self.numpy()
        return host.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __copy__(self) -> "Array":
        return memory.scalar_like(self, numetal.asarray(self, copy=True, storage=self.storage))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Array":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        data = memory.snapshot(self)[()] if memory.is_scalar(self) else memory.snapshot(self)
        return _unpickle, (_PICKLE_VERSION, data, self.device.id, self.storage)

    def _update(self, function: Callable[..., "Array"], other: Any) -> "Array":
        return function(self, other, out=None if memory.is_scalar(self) else self)

    def _keeping_scalar(self, result: "Array") -> "Array":
        """`result`, as a scalar if this is one."""
        return memory.as_scalar_if_0d(result) if memory.is_scalar(self) else result

    def _repeats_elements(self) -> bool:
        """Whether it is a broadcast view, which cannot be written."""
        steps = zip(self.shape, self.strides, strict=True)
        return bool(self.size) and any(extent > 1 and not stride for extent, stride in steps)

    def _snapshot(self) -> np.ndarray:
        sparse = memory.span(self).nbytes - self.nbytes > _WASTED_BYTES
        return memory.download(self.copy() if sparse else self)

    def _item_at(self, flat: int) -> Any:
        if not -self.size <= flat < self.size:
            raise IndexError(f"index {flat} is out of bounds for size {self.size}")
        return self[(*np.unravel_index(flat % self.size, self.shape), ...)].item()

    def _scalar(self) -> Any:
        if self.ndim:
            raise TypeError(f"only a 0-d array is a Python scalar, not one of shape {self.shape}")
        return self.item()

    def _text(self, **options: Any) -> str:
        if _core.in_forked_child():
            return "..."  # A pool's worker prints a result that it cannot send, and must not die.
        settings = np.get_printoptions()
        if self.size <= settings["threshold"]:
            return np.array2string(memory.snapshot(self), **options)
        # Download only the corners that are shown, and one element that NumPy will elide.
        edge, corners = settings["edgeitems"], self
        for axis, extent in enumerate(self.shape):
            if extent > 2 * edge + 1:
                first, _, last = numetal.split(corners, [edge + 1, extent - edge], axis)
                corners = numetal.concat([first, last], axis=axis)
        return np.array2string(memory.snapshot(corners), threshold=0, **options)


def _unpickle(version: int, *state: Any) -> Array:
    """Pickles name this function, so it stays here. A device that is absent gives way to the
    current one."""
    if version > _PICKLE_VERSION:
        raise ValueError(f"this Array was pickled in format {version}; upgrade numetal to load it")
    data, device_id, storage = state
    device = find_device(device_id)
    if _core.in_forked_child():
        # An error here would kill a pool's worker and hang its parent, so it waits for first use.
        array = _core.unusable((device or opened_devices()[0])._native, data.shape, data.dtype)
    elif device is None:
        array = numetal.asarray(data)
    else:
        array = numetal.asarray(data, device=device, storage=storage)
    return memory.as_scalar_if_0d(array) if isinstance(data, np.generic) else array


_core.set_array_class(Array)
