"""The operators and methods that Arrays share with the lazy expressions inside `fuse`.

Each calls the public function of its name, looked up late because those functions need the classes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import numetal
from numetal._core import planned
from numetal._functions import protocols

Method = Callable[..., Any]
# These launch the same kernel whatever a scalar's value, so one plan serves a scalar that varies.
_ANY_SCALAR = {"add", "subtract", "multiply", "divide", "less", "greater"}


def _refuse_matrix_product(name: str, array: Any, other: object) -> None:
    if name == "multiply" and isinstance(other, np.matrix) and array.ndim:
        raise TypeError(
            "with an np.matrix, NumPy's * is the matrix product; write @ for that, or "
            "nm.multiply to multiply elements"
        )


def _is_operand(value: object) -> bool:
    return isinstance(
        value, Operators | int | float | complex | np.generic | np.ndarray | list | tuple | range
    )


def _unary(name: str) -> Method:
    def operator(self: Any) -> Any:
        return getattr(numetal, name)(self)

    return planned(operator)


def _binary(name: str) -> Method:
    def operator(self: Any, other: Any) -> Any:
        _refuse_matrix_product(name, self, other)
        return getattr(numetal, name)(self, other) if _is_operand(other) else NotImplemented

    return planned(operator, name in _ANY_SCALAR)


def _reflected(name: str) -> Method:
    def operator(self: Any, other: Any) -> Any:
        _refuse_matrix_product(name, self, other)
        return getattr(numetal, name)(other, self) if _is_operand(other) else NotImplemented

    return planned(operator, name in _ANY_SCALAR)


def _in_place(name: str) -> Method:
    def operator(self: Any, other: Any) -> Any:
        return self._update(getattr(numetal, name), other)

    return planned(operator, name in _ANY_SCALAR)


def method(name: str) -> Method:
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(numetal, name)(self, *args, **kwargs)

    call.__name__ = name
    call.__doc__ = f"The same as `numetal.{name}(self, ...)`."
    return planned(call)


class Operators:
    __slots__ = ()

    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("abs"), _unary("invert")

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _binary("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _binary("divide"), _reflected("divide")
    __floordiv__, __rfloordiv__ = _binary("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _binary("remainder"), _reflected("remainder")
    __divmod__, __rdivmod__ = _binary("divmod"), _reflected("divmod")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __and__, __rand__ = _binary("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _binary("bitwise_or"), _reflected("bitwise_or")
    __xor__, __rxor__ = _binary("bitwise_xor"), _reflected("bitwise_xor")
    __lshift__, __rlshift__ = _binary("left_shift"), _reflected("left_shift")
    __rshift__, __rrshift__ = _binary("right_shift"), _reflected("right_shift")

    __iadd__, __isub__, __imul__ = _in_place("add"), _in_place("subtract"), _in_place("multiply")
    __itruediv__, __ifloordiv__ = _in_place("divide"), _in_place("floor_divide")
    __imod__, __ipow__, __imatmul__ = _in_place("remainder"), _in_place("pow"), _in_place("matmul")
    __iand__, __ior__ = _in_place("bitwise_and"), _in_place("bitwise_or")
    __ixor__ = _in_place("bitwise_xor")
    __ilshift__, __irshift__ = _in_place("left_shift"), _in_place("right_shift")

    __eq__, __ne__ = _binary("equal"), _binary("not_equal")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")

    astype, clip, round = method("astype"), method("clip"), method("round")
    conj, conjugate = method("conj"), method("conjugate")
    sum, prod, min, max = method("sum"), method("prod"), method("min"), method("max")
    mean, var, std = method("mean"), method("var"), method("std")
    all, any = method("all"), method("any")
    argmin, argmax = method("argmin"), method("argmax")

    __array_ufunc__ = protocols.call_ufunc
    __array_function__ = protocols.call_function

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12"):
            raise ValueError(f"numetal follows array API versions to 2025.12, not {api_version!r}")
        return numetal
