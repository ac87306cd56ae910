"""A Ufunc for each row of the table of formulas."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numetal import _core
from numetal._arrays.array import Array
from numetal._expressions.formulas import FORMULAS, numpy_ufunc
from numetal._expressions.operands import as_arrays
from numetal._expressions.ufunc_calls import call_ufunc
from numetal._functions.elementwise import ufunc_methods
from numetal._registry import public


@public(module="numetal.types")
class Ufunc(_core.PlannedFunction):
    """A function of each element of one array or two, as a `numpy.ufunc` is."""

    __slots__ = ()

    def __new__(cls, name: str) -> "Ufunc":
        return super().__new__(cls, _function_of(name))

    if TYPE_CHECKING:

        def __call__(
            self, *operands: Any, out: Any = None, where: Any = True, dtype: Any = None
        ) -> Array: ...

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def outer(self, a: Any, b: Any, /, **options: Any) -> Array:
        """The function of each element of `a` with each of `b`, of shape `a.shape + b.shape`."""
        left, right = as_arrays(a, b)
        return self(left[(..., *[None] * right.ndim)], right, **options)

    def reduce(self, array: Any, /, axis: Any = 0, **options: Any) -> Array:
        return ufunc_methods.along_axis(self.__name__, "reduce")(array, axis=axis, **options)

    def accumulate(self, array: Any, /, axis: Any = 0, **options: Any) -> Array:
        return ufunc_methods.along_axis(self.__name__, "accumulate")(array, axis=axis, **options)

    def at(self, a: Array, indices: Any, b: Any = None, /) -> None:
        ufunc_methods.at(self, a, indices, b)


def _function_of(name: str) -> Callable[..., Array]:
    def unary(x: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None) -> Array:
        return call_ufunc(name, (x,), out, where, dtype)

    def binary(
        x1: Any, x2: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None
    ) -> Array:
        return call_ufunc(name, (x1, x2), out, where, dtype)

    formula = FORMULAS[name]
    function = unary if numpy_ufunc(name).nin == 1 else binary
    function.__name__ = function.__qualname__ = name
    source = "" if formula.like else f" As `numpy.{name}`."
    function.__doc__ = f"{formula.meaning}, for each element.{source}"
    return function


_UFUNCS = {name: public(aliases=row.aliases)(Ufunc(name)) for name, row in FORMULAS.items()}


def __getattr__(name: str) -> Ufunc:
    if name not in _UFUNCS:
        raise AttributeError(f"the table of formulas has no {name!r}")
    return _UFUNCS[name]


@public
def divmod(x1: Any, x2: Any, /) -> tuple[Array, Array]:
    """(x1 // x2, x1 % x2)."""
    return _UFUNCS["floor_divide"](x1, x2), _UFUNCS["remainder"](x1, x2)
