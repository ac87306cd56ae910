"""A Ufunc for each row of the table of formulas."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from numetal import _core
from numetal._arrays.array import Array
from numetal._arrays.dtypes import NUMERIC, as_dtype, narrowed
from numetal._expressions.formulas import FORMULAS, numpy_ufunc
from numetal._expressions.nodes import shared_device
from numetal._expressions.operands import as_arrays
from numetal._expressions.ufunc_calls import (
    UfuncOptions,
    call_ufunc,
    dtype_instance,
    options_of,
    outputs_of,
)
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise import ufunc_methods
from numetal._registry import public, public_values
from numetal._runtime.device import resolve_device

_ARGUMENTS = """\
out: an Array or an ndarray that receives the result, and is returned; or a tuple of one for each
    result. `...` asks for a 0-d array in place of a scalar.
where: a mask of the elements to compute. The others keep their values in `out`, or are zero.
casting: NumPy's rule for converting the operands, and the result for `out`.
order: "F" gives a new result Fortran order. The others all give C order.
dtype: the result's dtype. By default it is NumPy's, but see `set_default_float`.
signature: in place of `dtype`, the dtypes of the operands and the results, such as "ff->f".
subok: changes nothing, since a result is never of a subclass."""


@public(module="numetal.types")
class Ufunc(_core.PlannedFunction):
    """A function of each element of one array or two, as a `numpy.ufunc` is."""

    __slots__ = ()

    def __new__(cls, name: str) -> "Ufunc":
        return super().__new__(cls, _function_of(name), "elementwise")

    if TYPE_CHECKING:

        def __call__(
            self,
            *operands: Any,
            out: Any = None,
            where: Any = True,
            casting: str = "same_kind",
            order: str | None = "K",
            dtype: Any = None,
            subok: bool = True,
            signature: Any = None,
        ) -> Array: ...

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    @property
    def nin(self) -> int:
        """The number of operands."""
        return _operand_count(self.__name__)

    @property
    def nout(self) -> int:
        """The number of results."""
        return numpy_ufunc(self.__name__).nout

    @property
    def nargs(self) -> int:
        """The number of operands and results together."""
        return self.nin + self.nout

    @property
    def identity(self) -> float | None:
        """What `reduce` gives for no elements, or None if that is an error."""
        return numpy_ufunc(self.__name__).identity

    @property
    def signature(self) -> None:
        """None, as for every ufunc that works on single elements."""

    @property
    def types(self) -> list[str]:
        """The dtypes that it computes in, by their characters: "ff->f" is for float32."""
        return [
            loop
            for loop in numpy_ufunc(self.__name__).types
            if all(np.dtype(code) in NUMERIC for code in loop.replace("->", ""))
        ]

    @property
    def ntypes(self) -> int:
        """The length of `types`."""
        return len(self.types)

    def resolve_dtypes(self, dtypes: tuple[Any, ...], /, **options: Any) -> tuple[np.dtype, ...]:
        """The dtypes of the operands and the results, for a call with these.

        `dtypes` has None for a result that is not given, and `int`, `float` or `complex` for a
        Python number. The options are NumPy's: `signature`, `casting` and `reduction`. Under the
        float32 default, a dtype has double precision only if one that was given has.
        """
        options = {name: value for name, value in options.items() if value is not None}
        if options.get("casting") == "equiv":  # See `loop_under_rule`.
            options["casting"] = "no"
        loop = numpy_ufunc(self.__name__).resolve_dtypes(dtypes, **options)
        if isinstance(signature := options.get("signature", ()), str):
            return tuple(map(as_dtype, loop))
        given = [each for each in dtypes if isinstance(each, np.dtype)]
        given += [as_dtype(dtype_instance(each)) for each in signature if each is not None]
        return tuple(as_dtype(narrowed(dtype, *given)) for dtype in loop)

    def outer(self, a: Any, b: Any, /, **options: Any) -> Array:
        """The function of each element of `a` with each of `b`, of shape `a.shape + b.shape`.

        The options are those of a call.

        >>> nm.multiply.outer([1, 2], [1, 10, 100]).tolist()
        [[1, 10, 100], [2, 20, 200]]
        """
        self._require_two_operands("outer")
        if self.__name__ != "ldexp":
            return _outer_of_both(self, a, b, **options)
        with resolve_device(shared_device(a, b)):  # An exponent stays an integer.
            return _outer_of_first(self, a, b, **options)

    def reduce(
        self,
        array: Any,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = ...,
        where: Any = True,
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

        `initial` is a number that goes before the elements. `where` is a mask of those to combine,
        and needs `initial` if the function has no identity. With a function that is not
        reorderable, it waits for the device.

        >>> nm.subtract.reduce([[10, 1, 2], [20, 3, 4]], axis=1).tolist()
        [7, 13]
        """
        to = self._output_of_fold("reduce", out, options)
        total = ufunc_methods.reduce(
            self.__name__, array, axis, dtype, to, keepdims, initial, where
        )
        return total[...] if out is ... else total

    def accumulate(
        self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, **options: Any
    ) -> Array:
        """The running results along one axis: a[0], f(a[0], a[1]) and so on, in `array`'s shape.

        `dtype` and `out` are as in `reduce`. As there, a function that is not reorderable walks
        each line in one thread, so a few long lines are slow on a GPU. Unlike NumPy's, it flattens
        the array if `axis` is None or the array has no axes, as `cumsum` does.

        >>> nm.maximum.accumulate([1, 3, 2, 5, 4]).tolist()
        [1, 3, 3, 5, 5]
        """
        out = self._output_of_fold("accumulate", out, options)
        return ufunc_methods.accumulate(self.__name__, array, axis, dtype, out)

    def reduceat(
        self, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
    ) -> Array:
        """Reduce each slice `indices[i]:indices[i + 1]` of one axis. The last runs to the end.

        Where the next index is not greater, the result is the element at `indices[i]`. An index
        that is negative or past the end raises IndexError. `dtype` and `out` are as in `reduce`.

        The call waits for the device. A function that is not reorderable walks each slice in one
        thread, so a long slice is slow on a GPU.

        >>> nm.add.reduceat([1, 2, 3, 4, 5], [0, 2, 4, 1]).tolist()
        [3, 7, 5, 14]
        """
        out = self._output_of_fold("reduceat", out, {})
        return ufunc_methods.reduceat(self.__name__, array, indices, axis, dtype, out)

    def at(self, a: Array | np.ndarray, indices: Any, b: Any = None, /) -> None:
        """Set `a[indices]` to f(a[indices], b) in place, once for each time an index appears.

        `indices` is any key that indexing takes, and `b` broadcasts to what it selects. A function
        of one operand takes no `b`. The result must fit `a` as it would in `out=`: a float for an
        integer array raises TypeError, where NumPy truncates it. NumPy itself updates an ndarray.

        `add` of numbers with 32 bits or more is parallel, in no fixed order; in double precision it
        waits for the device. Otherwise the repeats of an index apply in order: the call sorts the
        indices and waits for the device, and one thread walks each index's repeats, so a heavily
        repeated index is slow on a GPU.

        >>> a = nm.asarray([1, 1, 1])
        >>> nm.multiply.at(a, [0, 2, 0], [2, 3, 5])
        >>> a.tolist()
        [10, 1, 3]
        """
        self._require_one_result("at")
        if (b is None) != (self.nin == 1):
            problem = "needs a second operand" if b is None else "takes no second operand"
            raise ValueError(f"{self.__name__}.at {problem}")
        ufunc_methods.at(self, a, indices, () if b is None else (b,))

    def _require_two_operands(self, method: str) -> None:
        if self.nin != 2:
            raise ValueError(
                f"{method} is only for functions of two operands, and {self.__name__} takes one"
            )

    def _require_one_result(self, method: str) -> None:
        if self.nout != 1:
            raise ValueError(
                f"{method} is only for functions of one result, and {self.__name__} gives two"
            )

    def _output_of_fold(self, method: str, out: Any, unknown: dict[str, Any]) -> Any:
        """Checks a call of a method that folds, and gives its `out` as one array or None."""
        if self.__name__ not in FORMULAS or _operand_count(self.__name__) != 2:
            self._require_two_operands(method)
            self._require_one_result(method)
        for option in unknown:
            raise TypeError(f"{method}() got an unexpected keyword argument {option!r}")
        return None if out is None else outputs_of(out)[0]


class TwoResultUfunc(Ufunc):
    """A ufunc that returns a pair of arrays."""

    __slots__ = ()

    def __new__(cls, function: Callable[..., tuple[Array, Array]]) -> "TwoResultUfunc":
        function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\n{_ARGUMENTS}"
        return _core.PlannedFunction.__new__(cls, function, "elementwise")

    if TYPE_CHECKING:

        def __call__(self, *operands: Any, **options: Any) -> tuple[Array, Array]: ...  # type: ignore[override]


public_values(ufunc=Ufunc)


def _outer(ufunc: Ufunc, a: Any, b: Any, /, **options: Any) -> Array:
    left, right = as_arrays(a, b)
    return ufunc(left[(..., *[None] * right.ndim)], right, **options)


_outer_of_first, _outer_of_both = keeps_digits("a")(_outer), keeps_digits("a", "b")(_outer)


@functools.cache
def _operand_count(name: str) -> int:
    return numpy_ufunc(name).nin


def _docstring(name: str) -> str:
    formula = FORMULAS[name]
    source = "" if formula.like else f" As `numpy.{name}`."
    if _operand_count(name) == 1:
        methods = "Its method `at` applies it in place, at chosen indices."
    elif name == "ldexp":
        methods = "Its methods are `reduce`, `outer` and `at`."
    else:
        order = "is reorderable" if formula.reorderable else "is not reorderable"
        methods = (
            f"Its methods are `reduce`, `accumulate`, `reduceat`, `outer` and `at`.\nIt {order}: "
            "see `reduce` for what that means."
        )
    return f"{formula.meaning}, for each element.{source}\n\n{_ARGUMENTS}\n\n{methods}"


def _function_of(name: str) -> Callable[..., Array]:
    def unary(
        x: Any,
        /,
        out: Any = None,
        *,
        where: Any = True,
        casting: str = "same_kind",
        order: str | None = "K",
        dtype: Any = None,
        subok: bool = True,
        signature: Any = None,
    ) -> Array:
        options = UfuncOptions(where, casting, order, dtype, subok, signature)
        return call_ufunc(name, (x,), out, options)

    def binary(
        x1: Any,
        x2: Any,
        /,
        out: Any = None,
        *,
        where: Any = True,
        casting: str = "same_kind",
        order: str | None = "K",
        dtype: Any = None,
        subok: bool = True,
        signature: Any = None,
    ) -> Array:
        options = UfuncOptions(where, casting, order, dtype, subok, signature)
        return call_ufunc(name, (x1, x2), out, options)

    function = unary if _operand_count(name) == 1 else binary
    function.__name__ = function.__qualname__ = name
    function.__doc__ = _docstring(name)
    return function


_UFUNCS = {name: public(aliases=row.aliases)(Ufunc(name)) for name, row in FORMULAS.items()}


def __getattr__(name: str) -> Ufunc:
    if name not in _UFUNCS:
        raise AttributeError(f"the table of formulas has no {name!r}")
    return _UFUNCS[name]


def _two_results(
    name: str, operands: tuple[Any, ...], positional: tuple[Any, Any], out: Any, options: Any
) -> tuple[Array, Array]:
    if any(each is not None for each in positional):
        if out is not None:
            raise TypeError(f"{name} got outputs both by position and as out=; pass them one way")
        out = positional
    return call_ufunc(name, operands, out, options_of(name, options))


@public
@TwoResultUfunc
def divmod(
    x1: Any, x2: Any, out1: Any = None, out2: Any = None, /, *, out: Any = None, **options: Any
) -> tuple[Array, Array]:
    """(x1 // x2, x1 % x2), for each element."""
    return _two_results("divmod", (x1, x2), (out1, out2), out, options)


@public
@TwoResultUfunc
def frexp(
    x: Any, out1: Any = None, out2: Any = None, /, *, out: Any = None, **options: Any
) -> tuple[Array, Array]:
    """Each element as a mantissa and an int32 exponent: x is mantissa * 2**exponent.

    The mantissa's size is from 0.5 up to 1. Zero, an infinity or NaN is its own, with exponent 0.
    """
    return _two_results("frexp", (x,), (out1, out2), out, options)


@public
@TwoResultUfunc
def modf(
    x: Any, out1: Any = None, out2: Any = None, /, *, out: Any = None, **options: Any
) -> tuple[Array, Array]:
    """The fractional and the whole part of each element, both floats with its sign."""
    return _two_results("modf", (x,), (out1, out2), out, options)
