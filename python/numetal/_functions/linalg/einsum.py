"""`einsum` and `einsum_path`."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT16, FLOAT32, promoted_dtype
from numetal._core import planned
from numetal._expressions.copies import converted
from numetal._functions.linalg.contraction import Path, Term, contract, stand_in, term_of
from numetal._functions.linalg.options import finished, is_by_columns, promote
from numetal._functions.linalg.subscripts import Labels, parse, split_arguments
from numetal._functions.manipulation.shapes import broadcast_to
from numetal._registry import public
from numetal._runtime import memory


@public
@planned
def einsum(
    *operands: Any,
    out: Array | None = None,
    optimize: Any = False,
    dtype: Any = None,
    order: str | None = "K",
    casting: str = "safe",
) -> Array:
    """A sum of products of the operands, written with a label for each axis.

    `einsum("ij,jk->ik", a, b)` is `a @ b`: labels that the result lacks are summed over. With no
    `->`, the result has the labels that appear once, in alphabetical order. A label repeated in one
    operand takes its diagonal, and `...` stands for axes that are broadcast. In place of the
    string, each operand may be followed by a list of integer labels, and the last by the result's.

    One operand with nothing summed gives a view. Several are contracted two at a time, as matrix
    products, in a cheap order whatever `optimize` says, unless it is a path from `einsum_path` or
    has a limit on memory. So the last bits may differ from NumPy's.

    >>> a = nm.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> nm.einsum("ij,jk->ik", a, a).tolist(), nm.einsum("ii->i", a).tolist()
    ([[7.0, 10.0], [15.0, 22.0]], [1.0, 4.0])
    """
    text, values = split_arguments(operands)
    arrays, working, result_dtype = promote(values, dtype, casting, out)
    by_columns = is_by_columns(order, arrays)
    inputs, output, extents = parse(text, tuple(x.shape for x in arrays))
    shape = tuple(extents[label] for label in output)
    path = _chosen_path(text, arrays, optimize)

    if len(arrays) == 1 and out is None and len(extents) == len(output) > 0:
        source = values[0] if isinstance(values[0], Array) else arrays[0]
        if source.dtype == result_dtype:
            view = term_of(source, inputs[0]).laid_along(output)
            return memory.view(view, view.shape, view.strides)
    if dtype is None and isinstance(out, Array | np.ndarray):
        # NumPy promotes `out` with the operands.
        working = np.result_type(working, promoted_dtype(result_dtype, out.dtype))
        result_dtype = promoted_dtype(result_dtype, out.dtype)

    if 0 in extents.values():
        result = memory.zeros(arrays[0].device, shape, result_dtype)
    else:
        terms = [term_of(x, labels) for x, labels in zip(arrays, inputs, strict=True)]
        result = contract(_in_dtype(terms, working, output), output, path).laid_along(output)
        if len(arrays) == 1 and memory.same_buffer(result, arrays[0]):
            result = result.copy()
    if isinstance(out, Array | np.ndarray) and out.ndim == len(shape) and out.shape != shape:
        result = broadcast_to(result, out.shape)
    return finished(result, result_dtype, out, casting, by_columns)


def _in_dtype(terms: list[Term], dtype: np.dtype, output: Labels) -> list[Term]:
    """float16 is widened, unless the contraction is one step, which rounds only its result."""
    terms = [Term(converted(array, dtype), labels) for array, labels in terms]
    if dtype != FLOAT16 or len(terms) == 1:
        return terms
    if len(terms) == 2 and {*terms[0].labels} ^ {*terms[1].labels} <= {*output}:
        return terms
    return [Term(converted(array, FLOAT32), labels) for array, labels in terms]


def _chosen_path(text: str, arrays: list[Array], optimize: Any) -> Path | None:
    """The order that the caller asks for, if any."""
    if optimize is None or isinstance(optimize, bool) or optimize in ("greedy", "optimal"):
        return None
    path = einsum_path(text, *arrays, optimize=optimize)[0][1:]
    if any(len({*step}) < len(step) or min(step, default=0) < 0 for step in path):
        raise ValueError(f"each step of einsum's path must name different places from 0: {path}")
    return path


@public
def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """A cheap order in which to contract `einsum`'s operands, and a report of its cost.

    The order is a list for `einsum`'s `optimize=`. Here `optimize` is "greedy" or "optimal",
    perhaps paired with the most elements that a temporary may have. Only the shapes are read.
    """
    text, values = split_arguments(operands)
    shapes = [x.shape if isinstance(x, Array) else np.shape(x) for x in values]
    return np.einsum_path(text, *map(stand_in, shapes), optimize=optimize)
