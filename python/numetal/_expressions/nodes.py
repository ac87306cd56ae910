"""The elementwise work of one call, as a tree that `evaluate` hands to the graph."""

import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT32, INT64, info_of, msl_type
from numetal._arrays.methods import Operators
from numetal._arrays.strides import INT32_REACH, Shape, common_shape, is_aligned
from numetal._errors import ArgumentError
from numetal._runtime import memory
from numetal._runtime.device import Device


class Expression(Operators):
    """A shape, a dtype and a way to compute each element. It has an Array's operators."""

    __slots__ = ("device", "dtype", "shape")

    def __init__(self, shape: Shape, dtype: np.dtype, device: Device | None) -> None:
        self.shape, self.dtype, self.device = shape, dtype, device

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __bool__(self) -> NoReturn:
        raise TypeError("an expression has no values until it is evaluated")


class Load(Expression):
    """The elements of an array."""

    __slots__ = ("array",)

    def __init__(self, array: Array) -> None:
        super().__init__(array.shape, array.dtype, array.device)
        self.array = array if is_aligned(array) else array.copy()

    def __getitem__(self, key: Any) -> "Load":
        return Load(self.array[key])


class RoundedLoad(Load):
    """Numbers that NumPy would hold in double precision, as the float32 default does not. A cast
    starts again from `exact`, so it loses no digits."""

    __slots__ = ("_casts", "exact")

    def __init__(self, array: Array, exact: Array | np.ndarray) -> None:
        super().__init__(array)
        self.exact = exact
        self._casts: dict[np.dtype, Expression] = {self.dtype: Load(array)}

    def cast_to(self, dtype: np.dtype) -> Expression:
        """An ordinary expression, even in this one's own dtype."""
        if dtype not in self._casts:
            self._casts[dtype] = (
                cast(Load(self.exact), dtype)
                if isinstance(self.exact, Array)
                else Load(uploaded(self.exact, dtype, self.array.device))
            )
        return self._casts[dtype]


def uploaded(data: np.ndarray, dtype: np.dtype, device: Device) -> Array:
    with np.errstate(over="ignore"):
        return memory.upload(device, data.astype(dtype, copy=False))


class Constant(Expression):
    """A scalar. It reaches the kernel as an argument, so a new value compiles nothing."""

    __slots__ = ("value",)

    def __init__(self, value: np.generic | np.ndarray) -> None:
        super().__init__((), value.dtype, None)
        self.value = value


class Position(Expression):
    """`start` plus each index times its stride: an offset with no memory behind it."""

    __slots__ = ("start", "strides")

    def __init__(self, shape: Shape, strides: Shape, start: int, dtype: np.dtype) -> None:
        super().__init__(shape, dtype, None)
        self.strides, self.start = strides, start


class Table(Expression):
    """A pointer to a contiguous array, for code that chooses its own element.

    `access` is "read", "write" or "atomic".
    """

    __slots__ = ("access", "array")

    def __init__(self, array: Array, access: str = "read") -> None:
        super().__init__((), array.dtype, array.device)
        self.array, self.access = array, access


class Call(Expression):
    """An MSL expression, `code`, in which `{0}`, `{1}`... stand for the inputs."""

    __slots__ = ("code", "header", "inputs", "name")

    def __init__(
        self,
        name: str,
        code: str,
        inputs: Sequence[Expression],
        dtype: np.dtype,
        header: str = "common/types.metal",
    ) -> None:
        shape = common_shape(*[node.shape for node in inputs])
        super().__init__(shape, dtype, shared_device(*inputs))
        self.name, self.code, self.inputs, self.header = name, code, inputs, header


def shared_device(*values: Any) -> Device | None:
    """The one device that the Arrays and expressions among `values` are on, if there are any."""
    found = None
    for value in values:
        device = value.device if isinstance(value, Array | Expression) else None
        if found is None:
            found = device
        elif device is not None and device != found:
            raise ArgumentError(
                f"the operands are on different devices, {found.id} and {device.id}; "
                f"move one with to_device({found.id!r})"
            )
    return found


def cast(value: Expression, dtype: np.dtype) -> Expression:
    if isinstance(value, RoundedLoad):
        return value.cast_to(dtype)
    if value.dtype == dtype:
        return value
    if isinstance(value, Constant):
        return Constant(value.value.astype(dtype))
    return Call("astype", f"convert<{msl_type(dtype)}>({{0}})", [value], dtype)


def select(condition: Expression, chosen: Expression, otherwise: Expression) -> Expression:
    return Call("where", "{0} ? {1} : {2}", [condition, chosen, otherwise], chosen.dtype)


def complex_part(value: Expression, member: str) -> Expression:
    """`member` is "re" or "im"."""
    return Call(member, f"{{0}}.{member}", [value], info_of(value.dtype).real)


def complex_of(real: Expression, imaginary: Expression, dtype: np.dtype) -> Expression:
    return Call("complex", msl_type(dtype) + "{{{0}, {1}}}", [real, imaginary], dtype)


def index_dtype(reach: int) -> np.dtype:
    return INT32 if reach < INT32_REACH else INT64


def index_along(shape: Shape, axis: int) -> Position:
    """Each element's index along one axis."""
    strides = tuple(int(other == axis) for other in range(len(shape)))
    return Position(shape, strides, 0, index_dtype(shape[axis]))
