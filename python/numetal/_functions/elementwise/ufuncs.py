"""A Ufunc for each row of the table of formulas."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numetal import _core
from numetal._arrays.array import Array
from numetal._expressions.formulas import FORMULAS, numpy_ufunc
from numetal._expressions.operands import as_arrays
from numetal._expressions.ufunc_calls import call_ufunc
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise import ufunc_methods
from numetal._registry import public

_ARGUMENTS = """\
out: an Array or an ndarray that receives the result, and is returned.
where: a mask of the elements of `out` to write; the others keep their values. It needs `out`.
dtype: the result's dtype. By default it is NumPy's, but see `set_default_float`."""
_REMEDIES = {
    "initial": "put that value first, with nm.concatenate",
    "where": "select the elements first, with a mask or nm.where",
}


@public(module="numetal.types")
class Ufunc(_core.PlannedFunction):
    """A function of each element of one array or two, as a `numpy.ufunc` is."""

    __slots__ = ()

    def __new__(cls, name: str) -> "Ufunc":
        return super().__new__(cls, _function_of(name), "elementwise")

    if TYPE_CHECKING:

        def __call__(
            self, *operands: Any, out: Any = None, where: Any = True, dtype: Any = None
        ) -> Array: ...

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    @keeps_digits("a", "b")
    def outer(self, a: Any, b: Any, /, **options: Any) -> Array:
        """The function of each element of `a` with each of `b`, of shape `a.shape + b.shape`.

        The options are those of a call: `out`, `where` and `dtype`.

        >>> nm.multiply.outer([1, 2], [1, 10, 100]).tolist()
        [[1, 10, 100], [2, 20, 200]]
        """
        self._require_two_operands("outer")
        left, right = as_arrays(a, b)
        return self(left[(..., *[None] * right.ndim)], right, **options)

    def reduce(
        self,
        array: Any,
        /,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        **options: Any,
    ) -> Array:
        """Combine the elements along `axis` into one: f(f(a[0], a[1]), a[2]) and so on.

        A reorderable function, such as `add`, `fmax` or `bitwise_or`, runs in parallel, and also
        takes a tuple of axes, or None for all. Any other, such as `subtract`, walks each line in
        one thread, so a few long lines are slow on a GPU. An empty axis gives the function's
        identity, or ValueError if it has none.

        The elements are converted to `dtype`. By default that is the dtype of a call's result,
        but `add` and `multiply` take integers to 64 bits, and a wider `out` widens it. A
        comparison reduces only bools. `keepdims` leaves each reduced axis, with extent 1.
        float16 is rounded at each step if the function is not reorderable, and otherwise once.
        NumPy's `initial` and `where` are not supported.

        >>> nm.subtract.reduce([[10, 1, 2], [20, 3, 4]], axis=1).tolist()
        [7, 13]
        """
        self._require_two_operands("reduce")
        if options:
            self._refuse_options("reduce", options)
        return ufunc_methods.reduce(self.__name__, array, axis, dtype, out, keepdims)

    def accumulate(
        self, array: Any, /, axis: Any = 0, dtype: Any = None, out: Any = None, **options: Any
    ) -> Array:
        """The running results along one axis: a[0], f(a[0], a[1]) and so on, in `array`'s shape.

        `dtype` and `out` are as in `reduce`. As there, a function that is not reorderable walks
        each line in one thread, so a few long lines are slow on a GPU. Unlike NumPy's, it flattens
        the array if `axis` is None or the array has no axes, as `cumsum` does.

        >>> nm.maximum.accumulate([1, 3, 2, 5, 4]).tolist()
        [1, 3, 3, 5, 5]
        """
        self._require_two_operands("accumulate")
        if options:
            self._refuse_options("accumulate", options)
        return ufunc_methods.accumulate(self.__name__, array, axis, dtype, out)

    def reduceat(
        self, array: Any, /, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
    ) -> Array:
        """Reduce each slice `indices[i]:indices[i + 1]` of one axis. The last runs to the end.

        Where the next index is not greater, the result is the element at `indices[i]`. An index
        that is negative or past the end raises IndexError. `dtype` and `out` are as in `reduce`.

        The call waits for the device. A function that is not reorderable walks each slice in one
        thread, so a long slice is slow on a GPU.

        >>> nm.add.reduceat([1, 2, 3, 4, 5], [0, 2, 4, 1]).tolist()
        [3, 7, 5, 14]
        """
        self._require_two_operands("reduceat")
        return ufunc_methods.reduceat(self.__name__, array, indices, axis, dtype, out)

    def at(self, a: Array, indices: Any, b: Any = None, /) -> None:
        """Set `a[indices]` to f(a[indices], b) in place, once for each time an index appears.

        `indices` is any key that indexing takes, and `b` broadcasts to what it selects. A function
        of one operand takes no `b`. The result must fit `a` as it would in `out=`: a float for an
        integer array raises TypeError, where NumPy truncates it.

        `add` of numbers with 32 bits or more is parallel, in no fixed order; in double precision it
        waits for the device. Otherwise the repeats of an index apply in order: the call sorts the
        indices and waits for the device, and one thread walks each index's repeats, so a heavily
        repeated index is slow on a GPU.

        >>> a = nm.asarray([1, 1, 1])
        >>> nm.multiply.at(a, [0, 2, 0], [2, 3, 5])
        >>> a.tolist()
        [10, 1, 3]
        """
        if (b is None) != (_operand_count(self.__name__) == 1):
            problem = "needs a second operand" if b is None else "takes no second operand"
            raise ValueError(f"{self.__name__}.at {problem}")
        ufunc_methods.at(self, a, indices, () if b is None else (b,))

    def _require_two_operands(self, method: str) -> None:
        if _operand_count(self.__name__) != 2:
            raise ValueError(
                f"{method} is only for functions of two operands, and {self.__name__} takes one"
            )

    def _refuse_options(self, method: str, options: dict[str, Any]) -> None:
        for option, value in options.items():
            if method != "reduce" or option not in _REMEDIES:
                raise TypeError(f"{method}() got an unexpected keyword argument {option!r}")
            if option != "where" or value is not True:
                raise TypeError(
                    f"numetal's {self.__name__}.reduce takes no {option}=; {_REMEDIES[option]}"
                )


@functools.cache
def _operand_count(name: str) -> int:
    return numpy_ufunc(name).nin


def _docstring(name: str) -> str:
    formula = FORMULAS[name]
    source = "" if formula.like else f" As `numpy.{name}`."
    if _operand_count(name) == 1:
        methods = "Its method `at` applies it in place, at chosen indices."
    else:
        order = "is reorderable" if formula.reorderable else "is not reorderable"
        methods = (
            f"Its methods are `reduce`, `accumulate`, `reduceat`, `outer` and `at`.\nIt {order}: "
            "see `reduce` for what that means."
        )
    return f"{formula.meaning}, for each element.{source}\n\n{_ARGUMENTS}\n\n{methods}"


def _function_of(name: str) -> Callable[..., Array]:
    def unary(x: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None) -> Array:
        return call_ufunc(name, (x,), out, where, dtype)

    def binary(
        x1: Any, x2: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None
    ) -> Array:
        return call_ufunc(name, (x1, x2), out, where, dtype)

    function = unary if _operand_count(name) == 1 else binary
    function.__name__ = function.__qualname__ = name
    function.__doc__ = _docstring(name)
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
