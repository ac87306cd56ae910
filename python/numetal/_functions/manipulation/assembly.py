"""Arrays put together from a picture of their parts: nested lists, or a subscript."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, keeps_double, narrowed
from numetal._arrays.strides import Shape
from numetal._expressions.assignment import assign
from numetal._expressions.conversion import dtypes_in, has_double, leaves, to_array
from numetal._expressions.copies import joined_dtype
from numetal._expressions.nodes import shared_device
from numetal._expressions.operands import as_arrays
from numetal._functions.creation.arrays import array, empty
from numetal._functions.creation.grids import SliceRange, Subscripted
from numetal._functions.creation.ranges import arange
from numetal._functions.creation.spacing import linspace
from numetal._functions.manipulation.joining import concat
from numetal._functions.manipulation.shapes import moveaxis, ndim, shape
from numetal._registry import public
from numetal._runtime.device import Device


class _PlacedBlock(NamedTuple):
    """One of `block`'s arrays, and its first place along each axis that the lists join."""

    value: Any
    corner: Shape


def _nesting(blocks: Any, place: str = "arrays") -> tuple[int, int]:
    """The depth of the lists, and the most axes of any array in them."""
    if isinstance(blocks, tuple):
        raise TypeError(f"{place} is a tuple; arrange blocks with lists")
    if not isinstance(blocks, list):
        return 0, ndim(blocks)
    if not blocks:
        raise ValueError(f"the list at {place} cannot be empty")
    inner = [_nesting(each, f"{place}[{n}]") for n, each in enumerate(blocks)]
    depths, ranks = zip(*inner, strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"list depths are mismatched: the items of {place} have depths {depths}")
    return depths[0] + 1, max(ranks)


def _laid_out(blocks: Any, depth: int, rank: int) -> tuple[Shape, list[_PlacedBlock]]:
    if not depth:
        return (1,) * (rank - ndim(blocks)) + shape(blocks), [_PlacedBlock(blocks, ())]
    axis, end, tiles = rank - depth, 0, []
    inner = [_laid_out(each, depth - 1, rank) for each in blocks]
    first = inner[0][0]
    for extents, own in inner:
        if (extents[:axis], extents[axis + 1 :]) != (first[:axis], first[axis + 1 :]):
            raise ValueError(f"cannot join shapes {first} and {extents} on axis {axis}")
        tiles += [_PlacedBlock(value, (end, *corner)) for value, corner in own]
        end += extents[axis]
    return (*first[:axis], end, *first[axis + 1 :]), tiles


@public
def block(arrays: Any) -> Array:
    """A new array of the blocks in nested lists.

    The innermost lists are joined along the last axis, those around them along the one before, and
    so on. A block with too few axes gains them in front. The dtype is their promotion.

    >>> nm.block([[nm.ones((1, 2)), 2], [nm.zeros(3)]]).tolist()
    [[1.0, 1.0, 2.0], [0.0, 0.0, 0.0]]
    """
    depth, rank = _nesting(arrays)
    extents, tiles = _laid_out(arrays, depth, max(depth, rank))
    parts = as_arrays(*[tile.value for tile in tiles])
    result = empty(extents, joined_dtype(parts), device=parts[0].device)
    for part, (_, corner) in zip(parts, tiles, strict=True):
        sizes = ((1,) * depth + part.shape)[part.ndim :]
        key = [slice(start, start + size) for start, size in zip(corner, sizes, strict=True)]
        assign(result[(..., *key)], part)
    return result


def _directed(text: str, settings: Shape) -> Shape:
    """`settings` are the axis, the least number of axes, and where a part's own axes go."""
    if text in ("r", "c"):
        raise ValueError(f"{text!r} asks for an np.matrix, which numetal lacks; use atleast_2d")
    try:
        numbers = tuple(map(int, text.split(",")))
    except ValueError:
        numbers = ()
    if not 0 < len(numbers) <= len(settings):
        raise ValueError(f"a directive is one to three integers, such as '0,2', not {text!r}")
    return numbers + settings[len(numbers) :]


def _kinds(item: Any) -> list[Any]:
    """What it brings to NumPy's promotion."""
    if isinstance(item, slice):
        return [np.result_type(np.int64, *SliceRange(item).kinds())]
    if type(item) in (bool, int, float, complex):
        return [item]
    if isinstance(item, np.float64 | np.complex128) and not keeps_double():
        return [item.item()]
    return list(dtypes_in(item)) or [np.dtype(float)]


def _range_of(key: slice, dtype: np.dtype, device: Device | None) -> Array:
    numbers = SliceRange(key)
    if numbers.is_counted:
        return linspace(numbers.start, numbers.stop, numbers.count, dtype=dtype, device=device)
    is_whole = all(isinstance(n, int) for n in (numbers.start, numbers.stop, numbers.step))
    return arange(*numbers.limits, dtype=None if is_whole else dtype, device=device)


def _joined(key: Any, settings: Shape) -> Array:
    items = list(key) if isinstance(key, tuple) else [key]
    if items and isinstance(items[0], str):
        settings = _directed(items.pop(0), settings)
    if any(isinstance(item, str) for item in items):
        raise ValueError("a directive must be the first entry")
    if not items:
        raise ValueError("need at least one array to concatenate")
    axis, rank, place = settings
    given = [
        x
        for item in items
        for x in (SliceRange(item).limits if isinstance(item, slice) else [item])
    ]
    device = shared_device(*leaves(given))
    dtype = np.result_type(*itertools.chain(*map(_kinds, items)))
    dtype = as_dtype(dtype if has_double(given) else narrowed(dtype))
    parts = []
    for item in items:
        part = (
            _range_of(item, dtype, device)
            if isinstance(item, slice)
            else to_array(item, dtype, device)
        )
        own, part = part.ndim, array(part, copy=None, ndmin=max(rank, 1))
        if own < rank:
            first = place + rank - own + 1 if place < 0 else place
            part = moveaxis(part, range(rank - own, rank), range(first, first + own))
        parts.append(part)
    return concat(parts, axis, dtype=dtype)


class _Rows(Subscripted):
    def __getitem__(cls, key: Any) -> Array:
        return _joined(key, (0, 1, -1))


class _Columns(Subscripted):
    def __getitem__(cls, key: Any) -> Array:
        return _joined(key, (-1, 2, 0))


@public
class r_(metaclass=_Rows):
    """Indexed by arrays, numbers and slices, it joins them along the first axis.

    A slice is a range, as for `mgrid`. A first entry such as "1,2,0" gives another axis, the least
    number of axes, and the place of a part's own axes among those. NumPy's "r" and "c", which ask
    for an `np.matrix`, raise ValueError.

    >>> nm.r_[1:4, 0, [8, 9]].tolist()
    [1, 2, 3, 0, 8, 9]
    """


@public
class c_(metaclass=_Columns):
    """Indexed as `r_` is, it joins along the last axis, with each vector as a column."""
