"""Transforms by NumPy, with the work of a large array shared among threads."""

import math

import numpy as np

from numetal._algorithms.fft.request import Request
from numetal._algorithms.fft.roots import roots
from numetal._algorithms.host_threads import share
from numetal._algorithms.providers import host_values
from numetal._arrays.array import Array
from numetal._runtime import memory
from numetal._runtime.device import traits_of
from numetal._runtime.grids import ceil_div
from numetal._runtime.profile import host_work

# An estimate: this many points take about a millisecond, and starting a thread a tenth of that.
_POINTS_PER_THREAD = 2**16
# A vector of this many points is too long for the caches, so it is transformed as a matrix, if its
# length allows enough rows. Those are taken a block at a time. Estimates.
_LONG_VECTOR = 2**19
_FEWEST_ROWS = 256
_BLOCK_ROWS = 32


def transform(x: Array, request: Request) -> Array:
    result = memory.empty(x.device, request.result_shape(x.shape), request.result_dtype(x))
    values, out = host_values(x), memory.host_view(result, True)
    threads = min(result.size // _POINTS_PER_THREAD, traits_of(x.device).compute_units)
    with host_work(x.device, f"fft.{request.function}", x.nbytes):
        if rows := _matrix_rows(x, request):
            scratch = memory.empty(x.device, (rows, request.n // rows), result.dtype)
            _as_matrix(values, memory.host_view(scratch, True), out, request, threads)
        else:
            _by_lines(values, out, request, threads)
    return result


def _by_lines(values: np.ndarray, out: np.ndarray, request: Request, threads: int) -> None:
    function = getattr(np.fft, request.function)
    extents = [1 if axis == request.axis else extent for axis, extent in enumerate(out.shape)]
    longest = extents.index(max(extents))

    def compute(start: int, stop: int) -> None:
        piece = (*[slice(None)] * longest, slice(start, stop)) if max(extents) > 1 else ...
        function(values[piece], request.n, request.axis, request.norm, out[piece])

    share(compute, extents[longest], threads)


def _matrix_rows(x: Array, request: Request) -> int | None:
    """The rows of the squarest matrix that a long vector's complex transform can be done in."""
    n = request.n
    is_whole_vector = x.size == x.shape[request.axis] == n
    if n < _LONG_VECTOR or not is_whole_vector or request.function not in ("fft", "ifft"):
        return None
    return next((rows for rows in range(math.isqrt(n), _FEWEST_ROWS, -1) if n % rows == 0), None)


def _as_matrix(
    values: np.ndarray, matrix: np.ndarray, out: np.ndarray, request: Request, threads: int
) -> None:
    """Transforms the columns, multiplies each point by the root whose power is its row times its
    column, and transforms the rows into the result's columns."""
    rows, columns = matrix.shape
    _by_lines(values.reshape(rows, columns), matrix, request._replace(n=rows, axis=0), threads)

    function, transposed = getattr(np.fft, request.function), out.reshape(columns, rows).T
    powers = np.arange(columns) * (-1 if request.is_inverse else 1)
    within_block = roots(np.outer(np.arange(_BLOCK_ROWS), powers), request.n).astype(out.dtype)

    def compute(start: int, stop: int) -> None:
        for first in range(start * _BLOCK_ROWS, stop * _BLOCK_ROWS, _BLOCK_ROWS):
            chosen = slice(first, first + _BLOCK_ROWS)
            block = matrix[chosen]
            block *= within_block[: len(block)]
            block *= roots(first * powers, request.n).astype(out.dtype)
            function(block, columns, 1, request.norm, transposed[chosen])

    share(compute, ceil_div(rows, _BLOCK_ROWS), threads)
