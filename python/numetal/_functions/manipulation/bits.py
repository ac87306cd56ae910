"""Eight truth values to a byte, and back. The eight unpacked bytes are computed as one word."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, UINT64
from numetal._arrays.strides import as_integer
from numetal._core import planned
from numetal._expressions.copies import contiguous, converted
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, cast
from numetal._expressions.operands import as_array
from numetal._functions.axes import as_axis, none_if_0d
from numetal._functions.creation.arrays import zeros
from numetal._functions.dtypes import reinterpret
from numetal._functions.manipulation.shapes import moveaxis, reshape
from numetal._registry import public

_BYTE = np.dtype(np.uint8)
_ONE_IN_EACH_BYTE = 0x0101010101010101
_SEVEN_BITS_IN_EACH_BYTE = 0x7F * _ONE_IN_EACH_BYTE
# A different bit in each byte of a word, from its first byte in memory to its last.
_RISING_BITS, _FALLING_BITS = 0x8040201008040201, 0x0102040810204080


def _is_big(bitorder: Any) -> bool:
    if not isinstance(bitorder, str):
        raise TypeError(f"bitorder must be a str, not {type(bitorder).__name__}")
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder must be 'big' or 'little', not {bitorder!r}")
    return bitorder == "big"


def _as_lines(x: Array, axis: int | None) -> tuple[Array, int]:
    """The array with the axis last, and where that belongs."""
    if none_if_0d(axis, x.ndim) is None:
        return reshape(x, -1), 0
    return moveaxis(x, as_axis(axis, x.ndim), -1), as_axis(axis, x.ndim)


def _resized(lines: Array, length: int) -> Array:
    """Cut short, or extended with zeros."""
    if length <= lines.shape[-1]:
        return lines[..., :length]
    longer = zeros((*lines.shape[:-1], length), lines.dtype, device=lines.device)
    longer[..., : lines.shape[-1]] = lines
    return longer


def _bytes_as_bits(words: Expression) -> Expression:
    """Each byte becomes 1 unless it is 0. Any of its low seven bits carries into the eighth."""
    carried = (words & _SEVEN_BITS_IN_EACH_BYTE) + _SEVEN_BITS_IN_EACH_BYTE
    return (carried | words) >> 7 & _ONE_IN_EACH_BYTE


@public
@planned
def packbits(a: Any, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """A uint8 for every eight bools or integers along `axis`, or in the flattened array.

    An element that is not zero is a set bit, and the last byte is filled up with zeros. The first
    element is the highest bit, or with `bitorder="little"` the lowest.

    >>> nm.packbits(nm.asarray([1, 0, 1]), bitorder="little").tolist()
    [5]
    """
    x, is_big = as_array(a), _is_big(bitorder)
    if x.dtype.kind not in "biu":
        raise TypeError(f"packbits takes bools or integers, not {x.dtype}; pass a != 0")
    lines, axis = _as_lines(x if x.itemsize == 1 else converted(x, BOOL), axis)
    whole = contiguous(_resized(lines, lines.shape[-1] + -lines.shape[-1] % 8))
    bits = _bytes_as_bits(Load(reinterpret(whole, UINT64)))
    # The product holds each of the eight bits at its own place in the highest byte.
    packed = bits * (_RISING_BITS if is_big else _FALLING_BITS) >> 56
    return contiguous(moveaxis(evaluate(cast(packed, _BYTE)), -1, axis))


@public
@planned
def unpackbits(
    a: Any, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """Eight zeros and ones for each uint8, along `axis` or in the flattened array.

    `count` is how many to give, with zeros after the last byte's; if negative, how many to leave
    off. `bitorder` is that of `packbits`. The result is uint8.
    """
    x, is_big = as_array(a), _is_big(bitorder)
    if x.dtype != _BYTE:
        raise TypeError(f"unpackbits takes uint8, not {x.dtype}; convert it with astype or view")
    lines, axis = _as_lines(x, axis)
    available = 8 * lines.shape[-1]
    length = available if count is None else as_integer(count)
    if length < -available:
        raise ValueError(f"cannot leave off {-length} of {available} bits")
    copies = cast(Load(lines), UINT64) * _ONE_IN_EACH_BYTE
    words = evaluate(_bytes_as_bits(copies & (_FALLING_BITS if is_big else _RISING_BITS)))
    bits = _resized(reinterpret(words, _BYTE), length + available * (length < 0))
    return contiguous(moveaxis(bits, -1, axis))
