"""Reading and assigning by index, with NumPy's rules."""

from typing import Any

import numpy as np

from numetal import _core
from numetal._algorithms.gather import Pick, Selection, gather_selection, scatter
from numetal._algorithms.host_gather import gather_few_on_host
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, as_dtype
from numetal._arrays.strides import common_shape
from numetal._core import planned
from numetal._expressions.assignment import assign, require_writable, store_where
from numetal._expressions.conversion import leaves, refuse_huge_integers, to_array
from numetal._expressions.copies import converted, copy_of
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import (
    Constant,
    Expression,
    Load,
    cast,
    index_dtype,
    shared_device,
)
from numetal._expressions.operands import as_array, as_arrays
from numetal._expressions.outputs import deliver
from numetal._expressions.words import as_words, word_dtype
from numetal._functions.axes import as_axis, none_if_0d
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.keys import (
    Key,
    indices_and_bounds,
    names_fields,
    parse,
    select_along,
)
from numetal._functions.manipulation.shapes import broadcast_to, ndim, reshape
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.host_data import plain_array


def along(x: Array, axis: int, start: int | None, stop: int | None) -> Array:
    """A slice of one axis."""
    return x[(*[slice(None)] * axis, slice(start, stop))]


def read(x: Array, key: Any) -> Array:
    if isinstance(key, Array) and (few := gather_few_on_host(x, key)) is not None:
        return few
    parsed = parse(x, key)
    if parsed.selection is not None:
        return gather_selection(parsed.selection)
    view = copy_of(parsed.view) if parsed.copied else parsed.view
    if view.ndim or not (parsed.scalar or memory.is_scalar(x)):
        return view
    if view.dtype.names:
        return memory.as_scalar_if_0d(view)  # As in NumPy, one record stays a view.
    element = copy_of(view)
    return memory.as_scalar_if_0d(element) if parsed.scalar or isinstance(key, str) else element


def write_words_where(words: Array, mask: Expression, new: Expression) -> None:
    """Store `new` where `mask` is true. If `words` has a NumPy view, neither may overlap it."""
    # Storing an old value again could undo a write through another place, or by another thread.
    if memory.has_writable_view(words) or memory.may_overlap_itself(words):
        store_where(words, mask, new)
        return
    # LLVM turns a `select` in place into a branch around the store, which made a random mask six
    # times slower on x86-64. It cannot see through this sum, since a constant is an argument.
    kept_bits = cast(mask, words.dtype) + np.iinfo(words.dtype).max
    assign(words, new ^ ((Load(words) ^ new) & kept_bits))


def _write_fields(x: Array, names: list[str], value: Any) -> None:
    """One field at a time, which leaves the others alone. As in NumPy, they pair up by position."""
    dtype, targets = x.dtype[names], [parse(x, name).view for name in names]
    # A copy, because a field may be both read and written, as when two are exchanged.
    values = copy_of(value) if isinstance(value, Array) else plain_array(value, dtype)
    if not values.dtype.names:
        parts = [values] * len(names)
    elif len(values.dtype.names) == len(names):
        parts = [values[name] for name in values.dtype.names]
    else:
        raise TypeError(f"cannot assign the fields {values.dtype.names} to the fields {names}")
    for target, part in zip(targets, parts, strict=True):
        # A field that is an array has axes of its own, which are broadcast apart from the others.
        missing = (target.ndim - x.ndim) - (part.ndim - values.ndim)
        write(target, ..., part[(*[slice(None)] * values.ndim, *[None] * missing, ...)])


def write(x: Array, key: Any, value: Any) -> None:
    if names_fields(x, key):
        _write_fields(x, key, value)
        return
    is_mask = isinstance(key, Array) and key.dtype == BOOL and key.shape == x.shape[: key.ndim]
    if is_mask and np.isscalar(value) and (word := word_dtype(x)).itemsize == x.itemsize:
        # Written elementwise, which avoids waiting for the count of the mask's true elements.
        words = as_words(x, word)
        mask = Load(key[(..., *[None] * (words.ndim - key.ndim))])
        write_words_where(words, mask, Constant(np.asarray(value, x.dtype).view(word)))
        return
    # A plan serves every layout only if it stores to the array itself, and not to a new view of it.
    view, selection, distinct, *_ = Key(x) if key is ... else parse(x, key)
    if selection is not None:
        scatter(selection, values_for(selection, value), distinct)
    elif isinstance(values := _without_extra_axes(_value_for(view, value), view.ndim), Array):
        assign(view, values)
    else:
        _fill(view, values)


def _without_extra_axes(values: Any, rank: int) -> Any:
    """NumPy drops the leading axes of extent 1 that the destination lacks."""
    extra = values.ndim - rank
    if extra > 0 and values.shape[:extra] == (1,) * extra:
        return values.reshape(values.shape[extra:])
    return values


def stored_values(target: Array, value: Any, rank: int | None = None) -> Array:
    """What assigning `value` to `rank` axes of `target` would store, in its dtype on its device."""
    require_writable(target)
    values = _value_for(target, value)
    if rank is not None:
        values = _without_extra_axes(values, rank)
    if not isinstance(values, Array):
        return memory.upload(target.device, values)
    shared_device(target, values)
    return converted(values, target.dtype)


def values_for(selection: Selection, value: Any) -> Array:
    values = stored_values(selection.source, value, len(selection.shape))
    return broadcast_to(values, selection.shape)


def gather(x: Array, indices: Array, axis: int) -> Array:
    """`take`, for indices that are known to be in range: it does not wait for them."""
    axis = as_axis(axis, x.ndim)
    return gather_selection(select_along(x, [Pick(axis, indices)], axis))


def as_indices(indices: Any) -> Array | np.ndarray:
    if isinstance(indices, Array):
        return indices
    data = plain_array(indices)
    refuse_huge_integers(data, indices)
    return data if data.size else data.astype(np.intp)


def as_integer_indices(indices: Any) -> Array | np.ndarray:
    """As `as_indices`, for the functions in which a bool counts as 0 or 1."""
    given = as_indices(indices)
    if given.dtype.kind not in "biu":
        raise TypeError(f"indices must be integers, not {given.dtype}")
    return given.astype(np.int32) if given.dtype == BOOL else given


def require_mode(mode: Any) -> None:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")


def is_within(indices: Array | np.ndarray, extent: int) -> bool:
    """Whether each is from 0 to `extent - 1`. It waits for an Array."""
    return not (indices.size and ((indices < 0) | (indices >= extent)).any())


def brought_in_range(indices: Expression, extent: int, mode: str) -> Expression:
    """`mode` is "wrap" or "clip", and `extent` is not 0."""
    if extent > np.iinfo(indices.dtype).max:
        indices = indices.astype(index_dtype(extent) if indices.dtype.itemsize < 4 else np.int64)
    return indices % extent if mode == "wrap" else indices.clip(0, extent - 1)


def selection_in_mode(x: Array, indices: Any, axis: int, mode: str) -> Selection:
    """The elements that `take` reads."""
    require_mode(mode)
    indices, extent = as_integer_indices(indices), x.shape[axis]
    if mode == "raise" or not extent:
        places, unchecked = indices_and_bounds(x, indices, extent, axis)
    else:
        given = Load(as_arrays(x, indices)[1])
        places, unchecked = evaluate(brought_in_range(given, extent, mode)), []
    return select_along(x, [Pick(axis, places)], axis, unchecked)


def _source(x: Any, indices: Any, axis: int | None) -> tuple[Array, int]:
    source = as_array(x, indices.device if isinstance(indices, Array) else None)
    if axis is None:
        return reshape(source, -1), 0
    return source, as_axis(axis, source.ndim)


@public
@planned
@keeps_digits("a")
def take(
    a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
) -> Array:
    """A copy of the elements at `indices` along `axis`, or in the flattened array.

    The shape of `indices` replaces that axis. `mode` says what an index out of range does: "raise"
    gives IndexError, "wrap" takes it modulo the extent, and "clip" takes the nearer end, which for
    any negative index is the start. "raise" waits for the device to check an Array of indices; the
    other two do not wait.

    >>> nm.take(nm.asarray([10.0, 20.0, 30.0]), [2, -1, 0]).tolist()
    [30.0, 30.0, 10.0]
    """
    x, axis = _source(a, indices, none_if_0d(axis, ndim(a)))
    return deliver(gather_selection(selection_in_mode(x, indices, axis, mode)), out)


def selection_along_axis(x: Array, indices: Any, axis: int) -> Selection:
    """The elements that `take_along_axis` reads."""
    indices = as_indices(indices)
    if indices.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {indices.dtype}")
    if indices.ndim != x.ndim:
        raise ValueError(f"indices must have the array's {x.ndim} axes, not {indices.ndim}")
    try:
        shape = common_shape((*x.shape[:axis], 1, *x.shape[axis + 1 :]), indices.shape)
    except ValueError:
        raise IndexError(f"indices of shape {indices.shape} do not fit shape {x.shape}") from None
    follows = tuple(None if n == axis or x.shape[n] == 1 else n for n in range(x.ndim))
    places, unchecked = indices_and_bounds(x, indices, x.shape[axis], axis)
    return Selection(x, shape, follows, [Pick(axis, places)], unchecked)


@public
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Array:
    """From each line along `axis`, a copy of the elements that the same line of `indices` names.

    `indices` has as many axes as `arr`, as the result of `argsort` does, and the other axes are
    broadcast. `axis=None` flattens `arr`. An Array of indices is checked, which waits for the
    device.

    >>> x = nm.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> nm.take_along_axis(x, [[1], [0]], axis=1).tolist()
    [[2.0], [3.0]]
    """
    arr, axis = _source(arr, indices, axis)
    return gather_selection(selection_along_axis(arr, indices, axis))


def _value_for(target: Array, value: Any) -> Array | np.ndarray:
    """What `target[...] = value` stores: an Array, or host data in the target's dtype."""
    if isinstance(value, Array):
        return value
    arrays = leaves(value)
    if any(isinstance(array, Array) for array in arrays):
        return to_array(value, None if target.dtype.names else target.dtype, target.device)
    for array in arrays:
        as_dtype(plain_array(array).dtype.newbyteorder("="))
    return plain_array(value, target.dtype)


def _fill(target: Array, value: np.ndarray) -> None:
    """Broadcast host data of the target's dtype. A one-word scalar is a kernel argument."""
    word = word_dtype(target)
    if value.ndim == 0 and word.itemsize == target.itemsize:
        require_writable(target)
        _core.fill(
            target if memory.is_one_word(target) else as_words(target, word), value.tobytes()
        )
    else:
        assign(target, memory.upload(target.device, value))
