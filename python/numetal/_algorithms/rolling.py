"""A rolled array as an elementwise call, which joins the kernel that reads it."""

from collections.abc import Sequence

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import info_of
from numetal._arrays.strides import element_strides, is_aligned, span_and_start
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import (
    Call,
    Constant,
    Expression,
    Position,
    Table,
    index_along,
    index_dtype,
)
from numetal._expressions.words import as_words, word_dtype
from numetal._runtime import memory
from numetal._runtime.device import has_int64


def rolled(x: Array, cuts: Sequence[int]) -> Array:
    """Along each axis, the last `cut` elements come first."""
    source = x if _is_computable(x) else as_words(x, word_dtype(x))
    span, start = span_and_start(source)
    strides, index = element_strides(source), index_dtype(span.size)
    place: Expression = Position(source.shape, strides, start, index)
    for axis, cut in enumerate(cuts):
        if cut:
            wrapped, shifted = (x.shape[axis] - cut) * strides[axis], -cut * strides[axis]
            along = index_along(source.shape, axis)
            numbers = [np.array(cut, along.dtype), *np.array([wrapped, shifted], index)]
            inputs = [place, along, *map(Constant, numbers)]
            place = Call("roll", "{0} + ({1} < {2} ? {3} : {4})", inputs, index)
    result = evaluate(Call("roll", "{0}[{1}]", [Table(span), place], source.dtype))
    return memory.view(result, x.shape, dtype=x.dtype)


def _is_computable(x: Array) -> bool:
    """Whether a kernel can hold its elements as they are. A bool's byte would become 0 or 1."""
    if x.dtype.kind not in "iufc" or not is_aligned(x):
        return False
    return info_of(x.dtype).capability is None or has_int64(x.device)
