"""Lazy elementwise values. An ordinary call evaluates one node; `fuse` evaluates many."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT32, INT64, info_of, msl_type, require_storable
from numetal._arrays.methods import Operators
from numetal._arrays.strides import INT32_REACH, Shape, broadcast_strides, common_shape, is_aligned
from numetal._errors import ArgumentError
from numetal._runtime import memory
from numetal._runtime.device import Device


def untraceable(what: str) -> NoReturn:
    raise TypeError(
        f"nm.fuse cannot trace {what}: a fused function holds elementwise operations and may end "
        "in a reduction, and its arrays have no values yet. Choose between values with nm.where, "
        "and do the rest outside the function"
    )


def _refused(what: str) -> Any:
    return lambda *args, **kwargs: untraceable(what)


class Expression(Operators):
    """What an array is inside a fused function: a shape, a dtype and a way to compute it."""

    __slots__ = ("device", "dtype", "shape")

    def __init__(self, shape: Shape, dtype: np.dtype, device: Device | None) -> None:
        self.shape, self.dtype, self.device = shape, dtype, device

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_scalar(self) -> bool:
        """Whether the same call on Arrays would give a scalar."""
        return not self.shape

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<traced array of shape {self.shape} and dtype {self.dtype}>"

    def __getitem__(self, key: Any) -> "Expression":
        untraceable("indexing of a computed value")

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and hasattr(Array, name):
            untraceable(f"Array.{name}")
        raise AttributeError(f"an array has no attribute {name!r}")

    def updated(self, function: Callable[..., "Expression"], other: Any) -> "Expression":
        """`x += y` rebinds x, but keeps its shape and dtype as it would an array's."""
        result = function(self, other)
        if self.is_scalar:
            return result
        require_storable(result.dtype, self.dtype)
        broadcast_strides(result.shape, (0,) * result.ndim, self.shape)
        updated = cast(result, self.dtype)
        return updated if self.shape else Call("update", "{0}", [updated], self.dtype)

    __bool__ = _refused("a branch on an array's value")
    __int__ = __float__ = __complex__ = __index__ = _refused("conversion to a Python number")
    __array__ = _refused("conversion to a NumPy array")
    __setitem__ = _refused("assignment to an array")


class Load(Expression):
    """The elements of an array."""

    __slots__ = ("array",)

    def __init__(self, array: Array) -> None:
        super().__init__(array.shape, array.dtype, array.device)
        self.array = array if is_aligned(array) else array.copy()

    @property
    def is_scalar(self) -> bool:
        return memory.is_scalar(self.array)

    def __getitem__(self, key: Any) -> "Load":
        return Load(self.array[key])

    @property
    def T(self) -> "Load":
        return Load(self.array.T)

    def updated(self, function: Callable[..., Expression], other: Any) -> Expression:
        if not self.is_scalar:
            untraceable("a change to an argument")
        return function(self, other)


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

    @property
    def is_scalar(self) -> bool:
        if self.name == "astype":
            return self.inputs[0].is_scalar
        return not self.shape and self.name not in ("where", "update")


def as_result(traced: Expression) -> Any:
    """A cast for type checkers: inside `fuse`, functions return expressions in place of Arrays."""
    return traced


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


def filled_like(model: Expression, value: Constant) -> Expression:
    return Call("fill", "{1}", [model, value], value.dtype)


def index_dtype(reach: int) -> np.dtype:
    return INT32 if reach < INT32_REACH else INT64


def index_along(shape: Shape, axis: int) -> Position:
    """Each element's index along one axis."""
    strides = tuple(int(other == axis) for other in range(len(shape)))
    return Position(shape, strides, 0, index_dtype(shape[axis]))
