"""The fourteen transforms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from numetal._algorithms.fft import transform
from numetal._algorithms.fft.request import Request
from numetal._arrays.array import Array
from numetal._arrays.dtypes import COMPLEX64, FLOAT64, inexact, info_of, require_numeric
from numetal._arrays.strides import broadcast, is_aligned
from numetal._expressions.copies import converted
from numetal._expressions.operands import as_array
from numetal._expressions.outputs import deliver, device_of_out
from numetal._expressions.precision import takes_double, working_float
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise import ufuncs
from numetal._functions.fft.arguments import along_axes, along_axis, opposite
from numetal._registry import public

Integers = Sequence[int] | None


def _operand(a: Any, out: Any) -> Array:
    x = as_array(a, device_of_out(out))
    require_numeric(x.dtype)
    return x if is_aligned(x) else x.copy()


def _conjugate(x: Array) -> Array:
    conjugated: Array = ufuncs.conjugate(x) if x.dtype.kind == "c" else x
    return conjugated


def _computed(x: Array, requests: list[Request], out: Any) -> Array:
    """The result in its own dtype, or with every digit that `out` can take."""
    if requests[0].function == "rfft" and x.dtype.kind == "c":
        raise TypeError(f"a real transform cannot take {x.dtype}; pass a.real, or use fft")
    is_for_double = takes_double(out, x.device)
    dtype = np.promote_types(inexact(x.dtype), FLOAT64) if is_for_double else inexact(x.dtype)
    working = np.promote_types(dtype, working_float(x))
    if requests[0].function == "irfft":
        working = np.promote_types(working, COMPLEX64)
    x = converted(x, working)
    for request in requests:
        x = transform(x, request)
        is_real = request.function == "irfft"
        dtype = info_of(dtype).real if is_real else np.promote_types(dtype, COMPLEX64)
    return converted(x, dtype)


def _delivered(result: Array, requests: list[Request], out: Any) -> Array:
    """As in NumPy, the axes that were not transformed may broadcast to those of `out`."""
    if isinstance(out, Array | np.ndarray):
        axes = [request.axis for request in requests]
        if out.ndim != result.ndim or any(out.shape[axis] != result.shape[axis] for axis in axes):
            raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
        result = broadcast(result, out.shape)
    delivered: Array = deliver(result, out)
    return delivered


def _run(x: Array, requests: list[Request], out: Any) -> Array:
    """With no axes to transform, NumPy gives the operand itself."""
    if not requests:
        return x if out is None else _delivered(x, requests, out)
    return _delivered(_computed(x, requests, out), requests, out)


@public(module="numetal.fft")
@keeps_digits("a")
def fft(
    a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None
) -> Array:
    """The discrete Fourier transform along an axis.

    The axis is first cut, or padded with zeros, to `n` points. Any length works, and one with no
    prime factor over 13 is the fastest. `norm` says which direction is divided by `n`: "backward",
    the default, or "forward". With "ortho", both are divided by its square root. The result is
    complex, in the precision of `a`, or for integers that of the default float.

    >>> nm.fft.fft(nm.asarray([1.0, 2.0, 3.0, 4.0])).tolist()
    [(10+0j), (-2+2j), (-2+0j), (-2-2j)]
    """
    x = _operand(a, out)
    return _run(x, [along_axis("fft", x.shape, n, axis, norm)], out)


@public(module="numetal.fft")
@keeps_digits("a")
def ifft(
    a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None
) -> Array:
    """The inverse of `fft`, with the same arguments.

    The input starts with the term of frequency zero, as the result of `fft` does.
    """
    x = _operand(a, out)
    return _run(x, [along_axis("ifft", x.shape, n, axis, norm)], out)


@public(module="numetal.fft")
@keeps_digits("a")
def rfft(
    a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None
) -> Array:
    """The transform of real numbers, without its negative frequencies.

    Those are the conjugates of the others, so the result has `n // 2 + 1` terms along the axis.
    The arguments are those of `fft`. A complex `a` raises TypeError.
    """
    x = _operand(a, out)
    return _run(x, [along_axis("rfft", x.shape, n, axis, norm)], out)


@public(module="numetal.fft")
@keeps_digits("a")
def irfft(
    a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None
) -> Array:
    """The inverse of `rfft`: `n` real numbers, from the first `n // 2 + 1` terms of a spectrum.

    By default `n` is `2 * (m - 1)` for `m` terms, so pass it to get back an odd length. The
    imaginary part of the first term is ignored, and for an even `n` that of the last.
    """
    x = _operand(a, out)
    return _run(x, [along_axis("irfft", x.shape, n, axis, norm)], out)


@public(module="numetal.fft")
@keeps_digits("a")
def hfft(
    a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None
) -> Array:
    """The real spectrum, of `n` terms, of a signal with Hermitian symmetry.

    `a` is the first half of the signal. By default `n` is `2 * (m - 1)` for `m` points of it.
    """
    x = _operand(a, out)
    return _run(_conjugate(x), [along_axis("irfft", x.shape, n, axis, opposite(norm))], out)


@public(module="numetal.fft")
@keeps_digits("a")
def ihfft(
    a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None
) -> Array:
    """The inverse of `hfft`: the first `n // 2 + 1` points of the signal with a real spectrum."""
    x = _operand(a, out)
    requests = [along_axis("rfft", x.shape, n, axis, opposite(norm))]
    return _delivered(_conjugate(_computed(x, requests, out)), requests, out)


@public(module="numetal.fft")
@keeps_digits("a")
def fftn(
    a: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The discrete Fourier transform over several axes, by default all of them.

    `s` has a length for each of `axes`, like the `n` of `fft`. There -1 keeps the axis's own.
    An axis that is named twice is transformed twice.
    """
    x = _operand(a, out)
    return _run(x, along_axes("fft", x.shape, s, axes, norm), out)


@public(module="numetal.fft")
@keeps_digits("a")
def ifftn(
    a: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fftn`, with the same arguments."""
    x = _operand(a, out)
    return _run(x, along_axes("ifft", x.shape, s, axes, norm), out)


@public(module="numetal.fft")
@keeps_digits("a")
def rfftn(
    a: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform of real numbers over several axes, by default all of them.

    The last of `axes` loses its negative frequencies, as in `rfft`. The arguments are those of
    `fftn`.
    """
    x = _operand(a, out)
    return _run(x, along_axes("rfft", x.shape, s, axes, norm), out)


@public(module="numetal.fft")
@keeps_digits("a")
def irfftn(
    a: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfftn`.

    `s` has the result's lengths along `axes`. Without it the last is even, as in `irfft`.
    """
    x = _operand(a, out)
    return _run(x, along_axes("irfft", x.shape, s, axes, norm), out)


@public(module="numetal.fft")
@keeps_digits("a")
def fft2(
    a: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """As `fftn`, but by default over the last two axes."""
    x = _operand(a, out)
    return _run(x, along_axes("fft", x.shape, s, axes, norm), out)


@public(module="numetal.fft")
@keeps_digits("a")
def ifft2(
    a: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """As `ifftn`, but by default over the last two axes."""
    x = _operand(a, out)
    return _run(x, along_axes("ifft", x.shape, s, axes, norm), out)


@public(module="numetal.fft")
@keeps_digits("a")
def rfft2(
    a: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """As `rfftn`, but by default over the last two axes."""
    x = _operand(a, out)
    return _run(x, along_axes("rfft", x.shape, s, axes, norm), out)


@public(module="numetal.fft")
@keeps_digits("a")
def irfft2(
    a: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """As `irfftn`, but by default over the last two axes."""
    x = _operand(a, out)
    return _run(x, along_axes("irfft", x.shape, s, axes, norm), out)
