"""Reading and writing the elements that arrays of indices choose."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from numetal._algorithms.providers import host_values
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, FLOAT32, FLOAT64, UINT32, is_double, msl_type
from numetal._arrays.strides import (
    Shape,
    common_shape,
    dense_strides,
    element_strides,
    is_aligned,
    span_and_start,
)
from numetal._expressions.evaluation import evaluate, perform, store
from numetal._expressions.nodes import (
    Call,
    Expression,
    Load,
    Position,
    Table,
    cast,
    index_along,
    index_dtype,
    shared_device,
)
from numetal._expressions.operands import typed
from numetal._expressions.words import as_words, word_dtype
from numetal._runtime import memory
from numetal._runtime.device import traits_of

_RELAXED = "memory_order_relaxed"


class Pick(NamedTuple):
    """Indices along one axis. They are in range, but may count from the end."""

    axis: int
    indices: Array


class Selection(NamedTuple):
    """Elements of `source`, in `shape`.

    `follows` has, for each axis of `shape`, the axis of `source` that it steps along, or None. The
    picks' indices broadcast to `shape`, and give the position along the other axes of `source`.
    """

    source: Array
    shape: Shape
    follows: tuple[int | None, ...]
    picks: Sequence[Pick]


def check_range(indices: Array, extent: int, axis: int) -> None:
    """Raise IndexError as NumPy does. It waits for the indices, and downloads four bytes."""
    if not indices.size:
        return
    values = Load(indices)
    limits = np.iinfo(values.dtype)
    if limits.min >= -extent and limits.max < extent:
        return
    flag = memory.zeros(indices.device, (1,), UINT32)
    outside = (values < max(-extent, limits.min)) | (values > min(extent - 1, limits.max))
    if not extent:
        outside = outside | True
    code = f"{{0}} && atomic_exchange_explicit({{1}}, 1u, {_RELAXED}) != 0u"
    perform(Call("check_indices", code, [outside, Table(flag, "atomic")], BOOL))
    if flag.item():
        check_host_range(memory.snapshot(indices), extent, axis)


def check_host_range(indices: np.ndarray, extent: int, axis: int) -> None:
    for index in (int(indices.max()), int(indices.min())) if indices.size else ():
        check_index(index, extent, axis)


def check_index(index: int, extent: int, axis: int) -> None:
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")


def _offsets(selection: Selection, strides: Shape, base: Expression) -> Expression:
    """`base`, plus each picked index times its axis's stride. There is a last axis for words."""
    dtype = base.dtype
    for axis, indices in selection.picks:
        index = cast(Load(indices[..., None]), dtype)
        sizes = [typed(selection.source.shape[axis], dtype), typed(strides[axis], dtype)]
        code = f"{{0}} + ({{1}} < {msl_type(dtype)}(0) ? {{1}} + {{2}} : {{1}}) * {{3}}"
        base = Call("index", code, [base, index, *sizes], dtype)
    return base


def _places(selection: Selection, word: np.dtype) -> tuple[Array, Expression]:
    """The source's words, and the offset there of each selected word."""
    shared_device(selection.source, *[pick.indices for pick in selection.picks])
    words = as_words(selection.source, word)
    span, start = span_and_start(words)
    strides = element_strides(words)
    followed = [0 if axis is None else strides[axis] for axis in selection.follows]
    shape = (*selection.shape, words.shape[-1])
    dtype = index_dtype(max(span.size, *selection.source.shape))
    return span, _offsets(selection, strides, Position(shape, (*followed, 1), start, dtype))


def gather_selection(selection: Selection) -> Array:
    source = selection.source
    result = memory.empty(source.device, selection.shape, source.dtype)
    if result.size:
        word = word_dtype(source)
        span, offsets = _places(selection, word)
        store(Call("index", "{0}[{1}]", [Table(span), offsets], word), as_words(result, word))
    return result


def scatter(selection: Selection, values: Array, distinct: bool) -> None:
    """Store `values`, of the selection's shape and dtype. Unless the places are known to be
    `distinct`, the last value for a place is the one that stays, as in NumPy."""
    if not values.size:
        return
    target = selection.source
    word = word_dtype(target, values)
    span, offsets = _places(selection, word)
    inputs = [Table(span, "write"), offsets, Load(as_words(values, word))]
    code = "({0}[{1}] = {2}, true)"
    if not distinct and _may_conflict(selection, values):
        inputs.append(_is_last(selection))
        code = "{3} && " + code
    perform(Call("scatter", code, inputs, BOOL))


def can_add_at(target: Array) -> bool:
    """Atomics add words of 32 bits. A double cannot be split into those, but NumPy can add it."""
    if is_double(target.dtype):
        return traits_of(target.device).host_libraries and target.storage != "private"
    return target.itemsize >= UINT32.itemsize


def add_at(selection: Selection, values: Array) -> None:
    """Add `values`, of the selection's shape and dtype, once for each time a place is named."""
    dtype = values.dtype
    if not values.size:
        return
    if not is_aligned(selection.source):  # Atomics need whole, aligned words.
        aligned = selection.source.copy()
        add_at(selection._replace(source=aligned), values)
        selection.source[...] = aligned
        return
    if is_double(dtype):
        span, offsets = _places(selection, FLOAT64)
        places, amounts = evaluate(offsets, values.device), as_words(values, FLOAT64)
        with np.errstate(all="ignore"):
            np.add.at(
                memory.host_view(span, True),
                host_values(places).ravel(),
                host_values(amounts).ravel(),
            )
        return
    has_float_atomics = dtype.kind in "fc" and traits_of(values.device).float_atomics
    word = FLOAT32 if has_float_atomics else UINT32
    span, offsets = _places(selection, word)
    inputs = [Table(span, "atomic"), offsets, Load(as_words(values, word))]
    if has_float_atomics:
        code = f"(atomic_fetch_add_explicit({{0}} + {{1}}, {{2}}, {_RELAXED}), true)"
    elif dtype.kind in "fc":
        code = "nm::add_float_word({0} + {1}, {2})"
    else:
        words = dtype.itemsize // word.itemsize
        inputs.append(index_along((words,), 0) < words - 1)
        code = "nm::add_integer_word({0} + {1}, {2}, {3})"
    perform(Call("add_at", code, inputs, BOOL, "gather/accumulate.metal"))


def _picked_shape(selection: Selection) -> Shape:
    shapes = [pick.indices.shape for pick in selection.picks]
    return common_shape((1,) * len(selection.shape), *shapes)


def _may_conflict(selection: Selection, values: Array) -> bool:
    """Whether a repeated index could store different values. A broadcast value cannot."""
    steps = zip(_picked_shape(selection), values.strides, strict=True)
    return any(extent > 1 and stride for extent, stride in steps)


def _is_last(selection: Selection) -> Expression:
    """Whether an index is the last that names its element.

    An index's ticket is its position in C order. An atomic maximum leaves the highest ticket in a
    slot for each element, and the index whose ticket that is does the store.
    """
    source, shape = selection.source, (*_picked_shape(selection), 1)
    if math.prod(shape) > np.iinfo(UINT32).max:
        raise ValueError("an assignment takes fewer than 2**32 indices; assign them in parts")
    varying = {pick.axis for pick in selection.picks}
    varying.update(
        a for a, n in zip(selection.follows, shape[:-1], strict=True) if n > 1 and a is not None
    )
    extents = tuple(n if axis in varying else 1 for axis, n in enumerate(source.shape))
    strides = dense_strides(extents)
    claims = memory.empty(source.device, (math.prod(extents),), UINT32)

    followed = [
        strides[axis] if axis in varying and axis is not None else 0 for axis in selection.follows
    ]
    slot = _offsets(
        selection, strides, Position(shape, (*followed, 0), 0, index_dtype(claims.size))
    )
    ticket = cast(Position(shape, dense_strides(shape), 0, index_dtype(math.prod(shape))), UINT32)
    # Only the slots in use are cleared, so that a small assignment to a large array stays cheap.
    for update in ("exchange_explicit({0} + {1}, 0u", "fetch_max_explicit({0} + {1}, {2}"):
        code = f"atomic_{update}, {_RELAXED})"
        perform(Call("claim", code, [Table(claims, "atomic"), slot, ticket], UINT32))
    return Call("scatter", "{0}[{1}] == {2}", [Table(claims), slot, ticket], BOOL)
