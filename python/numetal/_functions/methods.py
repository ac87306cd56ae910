"""Array's operators and computing methods. The functions need Array, so these are installed on it.

That is the one exception to the layers: code below this package may call them. Their types are in
_arrays/methods.pyi.
"""

import operator
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from numetal import _core, _registry
from numetal._arrays.array import Array
from numetal._arrays.methods import ArrayMethods, Operators
from numetal._expressions.conversion import to_array
from numetal._functions import dtypes, protocols, raw_layouts
from numetal._functions.creation import arrays, ranges
from numetal._functions.elementwise import complex_parts, rounding, selection, ufuncs
from numetal._functions.flat import flatiter
from numetal._functions.linalg import products
from numetal._functions.manipulation import compaction, indexing, joining, shapes
from numetal._functions.ordering import sorting
from numetal._functions.statistics import reductions, scans
from numetal._runtime import memory
from numetal._runtime.device import Device, resolve_device
from numetal._runtime.plans import (
    planned_elementwise,
    planned_getitem,
    planned_reduction,
    planned_setitem,
)

Function = Callable[..., Any]

_OPERANDS = (Operators, int, float, complex, np.generic, np.ndarray, list, tuple, range, flatiter)


def _refuse_matrix_product(function: Function, array: Any, other: object) -> None:
    if function.__name__ == "multiply" and isinstance(other, np.matrix) and array.ndim:
        raise TypeError(
            "with an np.matrix, NumPy's * is the matrix product; write @ for that, or "
            "nm.multiply to multiply elements"
        )


def _is_operand(value: object) -> bool:
    return isinstance(value, _OPERANDS)


def _planned_like(function: Function, method: Function) -> Function:
    return (planned_reduction if function is products.matmul else planned_elementwise)(method)


def _unary(function: Function) -> Function:
    def method(self: Any) -> Any:
        return function(self)

    return planned_elementwise(method)


def _binary(function: Function) -> Function:
    def method(self: Any, other: Any) -> Any:
        _refuse_matrix_product(function, self, other)
        return function(self, other) if _is_operand(other) else NotImplemented

    return _planned_like(function, method)


def _reflected(function: Function) -> Function:
    def method(self: Any, other: Any) -> Any:
        _refuse_matrix_product(function, self, other)
        return function(other, self) if _is_operand(other) else NotImplemented

    return _planned_like(function, method)


def _in_place(function: Function) -> Function:
    def method(self: Any, other: Any) -> Any:
        return function(self, other, out=None if memory.is_scalar(self) else self)

    return _planned_like(function, method)


def _call(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Calls a public function that `import numetal` does not load."""
    return _registry.exports_of("numetal")[name].value(*args, **kwargs)


def _absent(name: str, remedy: str) -> property:
    def refuse(self: Any) -> NoReturn:
        raise AttributeError(f"an Array has no `{name}`; {remedy}")

    return property(refuse, doc=f"Absent: {remedy}.")


class SharedMethods:
    """For Arrays, and for the expressions that functions build."""

    __neg__, __pos__ = _unary(ufuncs.negative), _unary(ufuncs.positive)
    __abs__, __invert__ = _unary(ufuncs.absolute), _unary(ufuncs.invert)

    __add__, __radd__ = _binary(ufuncs.add), _reflected(ufuncs.add)
    __sub__, __rsub__ = _binary(ufuncs.subtract), _reflected(ufuncs.subtract)
    __mul__, __rmul__ = _binary(ufuncs.multiply), _reflected(ufuncs.multiply)
    __truediv__, __rtruediv__ = _binary(ufuncs.divide), _reflected(ufuncs.divide)
    __floordiv__, __rfloordiv__ = _binary(ufuncs.floor_divide), _reflected(ufuncs.floor_divide)
    __mod__, __rmod__ = _binary(ufuncs.remainder), _reflected(ufuncs.remainder)
    __divmod__, __rdivmod__ = _binary(ufuncs.divmod), _reflected(ufuncs.divmod)
    __pow__, __rpow__ = _binary(ufuncs.power), _reflected(ufuncs.power)
    __matmul__, __rmatmul__ = _binary(products.matmul), _reflected(products.matmul)
    __and__, __rand__ = _binary(ufuncs.bitwise_and), _reflected(ufuncs.bitwise_and)
    __or__, __ror__ = _binary(ufuncs.bitwise_or), _reflected(ufuncs.bitwise_or)
    __xor__, __rxor__ = _binary(ufuncs.bitwise_xor), _reflected(ufuncs.bitwise_xor)
    __lshift__, __rlshift__ = _binary(ufuncs.left_shift), _reflected(ufuncs.left_shift)
    __rshift__, __rrshift__ = _binary(ufuncs.right_shift), _reflected(ufuncs.right_shift)

    __iadd__ = _in_place(ufuncs.add)
    __isub__ = _in_place(ufuncs.subtract)
    __imul__ = _in_place(ufuncs.multiply)
    __itruediv__ = _in_place(ufuncs.divide)
    __ifloordiv__ = _in_place(ufuncs.floor_divide)
    __imod__ = _in_place(ufuncs.remainder)
    __ipow__ = _in_place(ufuncs.power)
    __imatmul__ = _in_place(products.matmul)
    __iand__ = _in_place(ufuncs.bitwise_and)
    __ior__ = _in_place(ufuncs.bitwise_or)
    __ixor__ = _in_place(ufuncs.bitwise_xor)
    __ilshift__ = _in_place(ufuncs.left_shift)
    __irshift__ = _in_place(ufuncs.right_shift)

    __eq__, __ne__ = _binary(ufuncs.equal), _binary(ufuncs.not_equal)
    __lt__, __le__ = _binary(ufuncs.less), _binary(ufuncs.less_equal)
    __gt__, __ge__ = _binary(ufuncs.greater), _binary(ufuncs.greater_equal)

    astype, clip, round = dtypes.astype, selection.clip, rounding.round
    sum, prod, min, max = reductions.sum, reductions.prod, reductions.min, reductions.max
    mean, var, std = reductions.mean, reductions.var, reductions.std
    all, any = reductions.all, reductions.any
    argmin, argmax = reductions.argmin, reductions.argmax

    @planned_elementwise
    def conjugate(self, out: Any = None, **options: Any) -> Array:
        """The complex conjugate of each element, with the options of `numetal.conjugate`."""
        return ufuncs.conjugate(self, out=out, **options)

    conj = conjugate

    @property
    def real(self) -> Array:
        """The real parts, as a view."""
        return complex_parts.real(self)

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        """The imaginary parts, as a view; zeros for a real array."""
        return complex_parts.imag(self)

    @imag.setter
    def imag(self: Any, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    __array_ufunc__ = protocols.array_ufunc
    __array_function__ = protocols.array_function

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12"):
            raise ValueError(f"numetal follows array API versions to 2025.12, not {api_version!r}")
        return sys.modules["numetal"]


class ArrayOnlyMethods:
    ravel, squeeze = shapes.ravel, shapes.squeeze
    swapaxes, diagonal, trace = shapes.swapaxes, shapes.diagonal, ranges.trace
    repeat, take, nonzero = joining.repeat, indexing.take, compaction.nonzero
    cumsum, cumprod, dot = scans.cumsum, scans.cumprod, products.dot
    argsort, searchsorted = sorting.argsort, sorting.searchsorted

    ctypes = _absent("ctypes", "take that of the host's view, a.numpy(), and keep the view")
    resize = _absent("resize", "make a new array with nm.resize or nm.pad")

    def __new__(
        cls,
        shape: Any,
        dtype: Any = None,
        buffer: Any = None,
        offset: int = 0,
        strides: Any = None,
        order: str | None = None,
    ) -> Any:
        if cls is not Array:
            raise TypeError(f"Array cannot be subclassed; let {cls.__name__} hold one instead")
        return raw_layouts.construct(shape, dtype, buffer, offset, strides, order)

    @planned_getitem
    def __getitem__(self: Any, key: Any, /) -> Array:
        """The elements that `key` selects, by NumPy's rules.

        Slices, None and `...` give a view. Masks and arrays of integers give a copy, and an integer
        for every axis gives a 0-d copy. A mask waits for the device, since it decides the shape. So
        does an Array of integers, which is checked so that IndexError can be raised.

        >>> a = nm.asarray([10.0, 20.0, 30.0])
        >>> a[::-1].tolist(), a[[2, 0]].tolist()
        ([30.0, 20.0, 10.0], [30.0, 10.0])
        """
        return indexing.read(self, key)

    @planned_setitem
    def __setitem__(self: Any, key: Any, value: Any, /) -> None:
        """Write `value`, broadcast and converted, to the elements that `key` selects.

        If an element is selected twice, the last value stays. The keys that wait for the device are
        those that do when reading, except in `a[mask] = number` with an Array for the mask.

        >>> a = nm.zeros(3)
        >>> a[1:] = 7
        >>> a.tolist()
        [0.0, 7.0, 7.0]
        """
        indexing.write(self, key, value)

    def __delitem__(self, key: Any, /) -> NoReturn:
        raise ValueError("an Array's size is fixed; nm.delete gives a copy without those elements")

    def __contains__(self, value: Any) -> bool:
        return bool(reductions.any(self == value))

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return shapes.permute_dims(self)

    @property
    def mT(self) -> Array:
        """A view with the last two axes exchanged."""
        return shapes.matrix_transpose(self)

    @planned_elementwise
    def copy(self: Any, order: str = "C") -> Array:
        """A copy on the same device, in C order unless `order` is "F"."""
        return memory.scalar_like(self, arrays.copy(self, order))

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        """The same elements in another shape, given as a tuple or as separate integers.

        One extent may be -1, to be worked out. The result is a view if the strides allow one.
        `order` and `copy` are those of `numetal.reshape`.

        >>> nm.arange(6).reshape(2, -1).tolist()
        [[0, 1, 2], [3, 4, 5]]
        """
        return shapes.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def transpose(self, *axes: Any) -> Array:
        """A view with the axes in another order, given as a tuple or as separate integers.

        By default they are reversed.

        >>> nm.zeros((2, 3, 4)).transpose(1, 0, 2).shape
        (3, 2, 4)
        """
        return shapes.permute_dims(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self: Any, order: str = "C") -> Array:
        """A copy with one axis, read in `order` as by `ravel`, which avoids the copy if it can."""
        return shapes.flatten(self, order)

    def view(self: Any, dtype: Any = None, type: Any = None) -> Array:
        """A view of the same bytes as another dtype.

        If the item size differs, the last axis grows or shrinks to match, and must be contiguous.
        `type` can only be Array.

        >>> hex(nm.asarray([1.0]).view(nm.uint32).item())
        '0x3f800000'
        """
        if type not in (None, Array):
            raise ValueError(f"a view of an Array is an Array; for a {type!r}, view a.numpy()")
        return dtypes.reinterpret(self, self.dtype if dtype is None or dtype is Array else dtype)

    def fill(self, value: Any) -> None:
        """Set every element to `value`, converted to this array's dtype."""
        self[...] = value

    def sort(
        self, axis: int = -1, kind: str | None = None, order: Any = None, **options: Any
    ) -> None:
        """Sort in place along `axis`, with the options of `numetal.sort`.

        It makes a sorted copy and writes that back, so it saves no memory.
        """
        self[...] = sorting.sort(self, operator.index(axis), kind, order, **options)

    def partition(
        self: Any, kth: Any, axis: int = -1, kind: str = "introselect", order: Any = None
    ) -> None:
        """Partition in place along `axis`, as `numetal.partition` does in a copy."""
        self[...] = _call("partition", self, kth, operator.index(axis), kind, order)

    def argpartition(
        self, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None
    ) -> Array:
        """The indices that would partition it. See `numetal.argpartition`."""
        return _call("argpartition", self, kth, axis, kind, order)

    def choose(self, *choices: Any, out: Any = None, mode: str = "raise") -> Array:
        """For each element, that of the choice which it numbers. See `numetal.choose`."""
        return _call("choose", self, choices[0] if len(choices) == 1 else choices, out, mode)

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Array:
        """The slices along `axis` for which `condition` is true. See `numetal.compress`."""
        return _call("compress", condition, self, axis, out)

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        """Write `values` at positions that count in C order. See `numetal.put`."""
        _call("put", self, indices, values, mode)

    @property
    def flat(self: Any) -> flatiter:
        """The elements in C order, to iterate over, index or assign as a vector."""
        return flatiter(self)

    @flat.setter
    def flat(self: Any, value: Any) -> None:
        self.flat[...] = value

    def getfield(self: Any, dtype: Any, offset: int = 0) -> Array:
        """A view of the `dtype` that lies `offset` bytes into each element."""
        return raw_layouts.field(self, dtype, offset)

    def setfield(self, val: Any, /, dtype: Any, offset: int = 0) -> None:
        """Write `val` to the view that `getfield` gives."""
        self.getfield(dtype, offset)[...] = val

    def byteswap(self: Any, inplace: bool = False) -> Array:
        """The elements with the bytes of each number reversed, in a copy unless `inplace`."""
        swapped = self if inplace else self.copy()
        raw_layouts.swap_bytes(swapped)
        return swapped

    def _reshape_in_place(self: Any, shape: Any) -> None:
        """What `a.shape = shape` calls."""
        if memory.is_scalar(self):
            raise AttributeError("a scalar result is a value, whose shape is fixed; use reshape")
        reshaped = shapes.reshape(self, shape)
        if not memory.same_buffer(reshaped, self):
            raise AttributeError(
                f"these strides cannot take shape {reshaped.shape} in place; use reshape"
            )
        memory.set_shape(self, reshaped.shape, reshaped.strides)

    def to_device(self: Any, device: Device | str, /, *, stream: None = None) -> Array:
        """A copy on `device`, or this array if it is there already.

        `device` is a Device or an id such as "cpu". The copy goes through the host, so it waits for
        this array's device. `stream` must be None.
        """
        if stream is not None:
            raise ValueError("a numetal device has one stream; pass stream=None")
        target = resolve_device(device)
        if target == self.device:
            return self
        return memory.scalar_like(self, to_array(self, device=target))

    def __copy__(self: Any) -> Array:
        return memory.scalar_like(self, to_array(self, copy=True, storage=self.storage))

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        return self.__copy__()


def _install(methods: type, base: type) -> None:
    for name, member in vars(methods).items():
        if name in ("__dict__", "__doc__", "__module__", "__weakref__"):
            continue
        setattr(base, name, member)
        # Those that are only methods take Array's name, for help(), error messages and pickles.
        for function in (member, getattr(member, "__wrapped__", None)):
            if not isinstance(function, FunctionType | _core.PlannedFunction):
                continue
            if function.__module__ in (__name__, protocols.__name__):
                function.__name__, function.__qualname__ = name, f"Array.{name}"
                function.__module__ = "numetal"


_install(SharedMethods, Operators)
_install(ArrayOnlyMethods, ArrayMethods)
