"""Cutting an array into views."""

import itertools
from typing import Any

from numetal._arrays.array import Array
from numetal._arrays.strides import as_counts
from numetal._expressions.operands import as_array
from numetal._functions.axes import as_axis
from numetal._functions.manipulation.indexing import along
from numetal._functions.manipulation.shapes import moveaxis, ndim
from numetal._registry import public

# A view takes hundreds of bytes, so this many need hundreds of gigabytes. More are refused at once,
# rather than after memory has run out.
_MAX_SECTIONS = 2**31


@public
def unstack(x: Any, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view of `x` for each position along `axis`, without that axis.

    A vector gives 0-d copies, as indexing it does.

    >>> [column.tolist() for column in nm.unstack(nm.asarray([[1, 2], [3, 4]]), axis=1)]
    [[1, 3], [2, 4]]
    """
    return tuple(moveaxis(x, axis, 0))


def _sections(number: Any) -> int:
    (sections,) = as_counts(number)
    if sections <= 0:
        raise ValueError(f"the number of sections must be positive, not {sections}")
    return sections


@public
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views that cut an axis into a number of nearly equal sections, or at the given indices.

    If the sections cannot be equal, the first ones have one more element. An Array of indices is
    read, which waits for the device.

    >>> [part.tolist() for part in nm.array_split(nm.arange(5), 3)]
    [[0, 1], [2, 3], [4]]
    """
    x = as_array(ary)
    axis = as_axis(axis, x.ndim)
    if ndim(indices_or_sections):
        cuts = as_counts(indices_or_sections)
    else:
        sections = _sections(indices_or_sections)
        if sections > _MAX_SECTIONS:
            raise MemoryError(f"a list of {sections} arrays does not fit in memory; ask for fewer")
        each, longer = divmod(x.shape[axis], sections)
        cuts = tuple(n * each + min(n, longer) for n in range(1, sections))
    return [along(x, axis, start, stop) for start, stop in itertools.pairwise((0, *cuts, None))]


@public
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views that cut an axis into a number of equal sections, or at the given indices.

    A number that does not divide the extent raises ValueError; `array_split` allows it.

    >>> [part.tolist() for part in nm.split(nm.arange(6), [1, 4])]
    [[0], [1, 2, 3], [4, 5]]
    """
    x = as_array(ary)
    extent = x.shape[as_axis(axis, x.ndim)]
    if not ndim(indices_or_sections) and extent % _sections(indices_or_sections):
        raise ValueError("array split does not result in an equal division; use array_split")
    return array_split(x, indices_or_sections, axis)


@public
def vsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """Views that cut the first axis, into equal sections or at the given indices."""
    return split(ary, indices_or_sections, 0)


@public
def hsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """Views that cut the second axis, or a vector, into equal sections or at the given indices."""
    return split(ary, indices_or_sections, 1 if ndim(ary) > 1 else 0)


@public
def dsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """Views that cut the third axis, into equal sections or at the given indices."""
    return split(ary, indices_or_sections, 2)
