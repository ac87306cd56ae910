"""Works out what an index key means: a view, and the arrays of indices into it."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from numetal._algorithms.gather import (
    Bounds,
    MaskSelection,
    Pick,
    Selection,
    check_host_range,
    check_index,
    check_range,
)
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, as_dtype
from numetal._arrays.strides import common_shape
from numetal._expressions.conversion import leaves
from numetal._expressions.nodes import index_dtype, shared_device
from numetal._expressions.operands import as_array
from numetal._functions.manipulation.compaction import nonzero
from numetal._runtime import memory
from numetal._runtime.host_data import plain_array, refuse_masked

_VALID = "integers, slices, ..., None, and arrays of integers or booleans"
# Host indices up to this many are checked for repeats in Python, which can spare an assignment the
# kernel that finds the last write to each element. It trades that loop against a launch; untuned.
_MAX_INSPECTED_INDICES = 256


class Key(NamedTuple):
    view: Array
    # None for a key of only integers, slices, None and `...`.
    selection: Selection | None = None
    # Whether no element is selected twice.
    distinct: bool = True
    # Whether NumPy would answer with a scalar.
    scalar: bool = False
    # Whether NumPy would answer with a copy of the view, because an index is a 0-d array.
    copied: bool = False


def _entry(item: Any) -> Any:
    """None, `...`, a slice, an int, or an Array or ndarray of integers or booleans."""
    if type(item) is slice:
        refuse_masked(item.start, item.stop, item.step)
    if item is None or item is ... or type(item) in (slice, int):
        return item
    if isinstance(item, list | tuple) and shared_device(*leaves(item)):
        item = as_array(item)
    if isinstance(item, np.ndarray):
        item = plain_array(item)
    elif not isinstance(item, Array):
        if hasattr(item, "__index__") and not isinstance(item, bool | np.bool_):
            return operator.index(item)
        item = plain_array(item)
        item = item if item.size else item.astype(np.intp)
    if item.dtype.kind not in "biu":
        raise IndexError(f"only {_VALID} are valid indices, not values of {item.dtype}")
    return item if item.ndim or item.dtype == BOOL else operator.index(item)


def _is_array(item: Any) -> bool:
    return isinstance(item, np.ndarray) or (isinstance(item, Array) and not memory.is_scalar(item))


def _axes_taken(entry: Any) -> int:
    if entry is None or entry is ...:
        return 0
    return entry.ndim if isinstance(entry, Array | np.ndarray) and entry.dtype == BOOL else 1


def device_indices(x: Array, indices: Array | np.ndarray, extent: int, axis: int) -> Array:
    """Integer indices on x's device. Host indices are checked before they are uploaded."""
    if isinstance(indices, Array):
        shared_device(x, indices)
        check_range(indices, extent, axis)
        return indices
    check_host_range(indices, extent, axis)
    return memory.upload(x.device, indices.astype(index_dtype(extent), copy=False))


def indices_and_bounds(
    x: Array, indices: Array | np.ndarray, extent: int, axis: int
) -> tuple[Array, list[Bounds]]:
    """As `device_indices`, but the check of an Array is left to the Selection that takes it."""
    if not isinstance(indices, Array):
        return device_indices(x, indices, extent, axis), []
    shared_device(x, indices)
    return indices, [Bounds(indices, extent, axis)]


def _device_mask(x: Array, mask: Array | np.ndarray, axis: int) -> Array:
    covered = x.shape[axis : axis + mask.ndim]
    if any(n not in (extent, 0) for n, extent in zip(mask.shape, covered, strict=True)):
        raise IndexError(
            f"a boolean index of shape {mask.shape} does not match shape {x.shape} at axis {axis}"
        )
    if not isinstance(mask, Array):
        return memory.upload(x.device, mask)
    shared_device(x, mask)
    return mask


def _by_one_array(x: Array, key: Array) -> Key | None:
    """The commonest keys with an Array. The device is idle while a call that waits is parsed."""
    if not key.ndim or not x.ndim:
        return None
    shared_device(x, key)
    if key.dtype.kind in "iu":
        shape, rest = key.shape + x.shape[1:], range(1, x.ndim)
        pick = Pick(0, key[(..., *[None] * len(rest))] if rest else key)
        follows = (*[None] * key.ndim, *rest)
        return Key(x, Selection(x, shape, follows, [pick], [Bounds(key, len(x), 0)]), False)
    if key.dtype == BOOL and key.shape == x.shape[: key.ndim]:
        return Key(x, MaskSelection(x, key))
    return None


def _known_distinct(indices: Array | np.ndarray, extent: int) -> bool:
    """Whether the indices are few, on the host, and name no element twice."""
    if isinstance(indices, Array) or indices.size > _MAX_INSPECTED_INDICES:
        return False
    return len({index % extent for index in indices.ravel().tolist()}) == indices.size


def _field(x: Array, name: str) -> Array:
    if name not in (x.dtype.names or ()):
        error = ValueError if x.dtype.names else IndexError
        raise error(f"dtype {x.dtype} has no field of name {name!r}")
    dtype, offset = x.dtype.fields[name][:2]  # type: ignore[index]
    try:
        scalar = as_dtype(dtype.base)
    except TypeError:
        raise TypeError(
            f"field {name!r} has dtype {dtype.base}, which an Array cannot have; read it on the "
            f"host, with a.to_numpy()[{name!r}]"
        ) from None
    strides = np.empty(dtype.shape, dtype.base).strides
    start = memory.offset(x) + (offset if x.size else 0)
    return memory.view(x, x.shape + dtype.shape, x.strides + strides, start, scalar)


def names_fields(x: Array, key: Any) -> bool:
    """Whether the key is a list of names, such as `["x", "y"]`, and the array has fields."""
    is_list = isinstance(key, list) and bool(key and x.dtype.names)
    return is_list and all(isinstance(name, str) for name in key)


def _fields(x: Array, names: list[str]) -> Array:
    """The fields left out become padding. An item is always stored whole, padding included, so the
    view is read-only."""
    return memory.read_only(memory.view(x, x.shape, x.strides, dtype=x.dtype[names]))


def parse(x: Array, key: Any) -> Key:
    if isinstance(key, str):
        return Key(_field(x, key))
    if names_fields(x, key):
        return Key(_fields(x, key))
    if isinstance(key, Array) and (parsed := _by_one_array(x, key)):
        return parsed
    items = key if isinstance(key, tuple) else (key,)
    entries = [_entry(item) for item in items]
    spare = x.ndim - sum(map(_axes_taken, entries))
    if spare < 0:
        raise IndexError(f"too many indices: {x.ndim - spare} for an array of {x.ndim} axes")
    ellipses = sum(entry is ... for entry in entries)
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")

    old_shape, old_strides, offset = x.shape, x.strides, memory.offset(x)
    axes: list[tuple[int, int]] = []  # The view's extents and strides.
    picks: list[Pick] = []
    unchecked: list[Bounds] = []
    arrays = sum(isinstance(entry, Array | np.ndarray) for entry in entries)
    leading_mask = None
    advanced: list[int] = []  # Where in the key the arrays and integers are.
    axis, first_place, distinct = 0, 0, True
    for number, entry in enumerate(entries if ellipses else [*entries, ...]):
        taken = spare if entry is ... else _axes_taken(entry)
        whole = list(zip(old_shape[axis : axis + taken], old_strides[axis:], strict=False))
        if entry is None or entry is ...:
            axes += [(1, 0)] if entry is None else whole
        elif isinstance(entry, slice):
            chosen = range(old_shape[axis])[entry]
            offset += chosen.start * old_strides[axis] if chosen else 0
            axes.append((len(chosen), old_strides[axis] * (chosen.step if len(chosen) > 1 else 1)))
        else:
            first_place = first_place if advanced else len(axes)
            advanced.append(number)
            if isinstance(entry, int):
                check_index(entry, old_shape[axis], axis)
                offset += entry % old_shape[axis] * old_strides[axis]
            elif entry.dtype == BOOL:
                mask = _device_mask(x, entry, axis)
                if arrays == 1 and not axes and mask.ndim and mask.size:
                    leading_mask = mask
                else:
                    found = nonzero(mask if mask.ndim else mask[None])
                    picks += [Pick(len(axes) + n, indices) for n, indices in enumerate(found)]
                axes += whole or [(1, 0)]
            else:
                indices, bounds = indices_and_bounds(x, entry, old_shape[axis], axis)
                picks.append(Pick(len(axes), indices))
                unchecked += bounds
                axes += whole
                distinct = distinct and _known_distinct(entry, old_shape[axis])
        axis += taken

    shape, strides = zip(*axes, strict=True) if axes else ((), ())
    view = memory.view(x, shape, strides, memory.offset(x) if 0 in shape else offset)
    if leading_mask is not None:
        return Key(view, MaskSelection(view, leading_mask))
    if not picks:
        if not shape and not ellipses:
            return Key(view, scalar=True)
        return Key(view, copied=bool(advanced) and any(map(_is_array, items)))
    adjacent = advanced[-1] - advanced[0] == len(advanced) - 1
    return Key(view, select_along(view, picks, first_place if adjacent else 0, unchecked), distinct)


def select_along(
    view: Array, picks: list[Pick], place: int, unchecked: Sequence[Bounds] = ()
) -> Selection:
    """The picks' common shape replaces their axes, and goes at `place` among the others."""
    shapes = [pick.indices.shape for pick in picks]
    try:
        picked = common_shape(*shapes)
    except ValueError:
        raise IndexError(f"index arrays of shapes {shapes} cannot be broadcast together") from None
    kept = [axis for axis in range(view.ndim) if all(axis != pick.axis for pick in picks)]
    before, after = kept[:place], kept[place:]
    shape = (*[view.shape[axis] for axis in before], *picked, *[view.shape[axis] for axis in after])
    aligned = [Pick(axis, indices[(..., *[None] * len(after))]) for axis, indices in picks]
    return Selection(view, shape, (*before, *[None] * len(picked), *after), aligned, unchecked)
