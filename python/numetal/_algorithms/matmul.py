"""Batches of matrix products, and their providers."""

import numpy as np

from numetal._algorithms.folds import arithmetic
from numetal._algorithms.matmul_pieces import multiply_in_pieces
from numetal._algorithms.providers import Providers, call_library, for_library, host_values
from numetal._algorithms.reduce import reduce
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT16, FLOAT32, info_of, is_double
from numetal._arrays.strides import Shape
from numetal._expressions.copies import converted
from numetal._expressions.dialects import require_float64
from numetal._expressions.nodes import Expression, cast
from numetal._expressions.operands import lazy
from numetal._runtime import memory
from numetal._runtime.device import has_native_float64, traits_of
from numetal._runtime.profile import host_work

# A result with a shorter side fills little of a tile, so a reduction computes it. An estimate.
_THINNEST_TILED = 8
# From this many matrices whose sides are all that short, the reduction beats cuBLAS. On an H100 it
# measured 1.1 to 1.5 times as fast for this many, and 4 to 38 times for 262,144.
_LONG_STACK = 1024
# On a CPU, a kernel for the shape takes such a stack, up to this side. On one core with
# AVX-512 it measured 36 times as fast as OpenBLAS for float32 of side 3, 4.5 for 8, and 0.6 for 16.
_LARGEST_SMALL_SIDE = 8
# From this many multiplications, the host's BLAS beats float64 in software. An estimate: at an M4
# Pro's published rate they take 0.4 ms, which is about what waiting for the GPU costs.
_MOST_SOFT_MULTIPLICATIONS = 2**22
# So few take less time in a kernel, which a plan can replay, than reaching the host's BLAS does.
_MOST_TINY_MULTIPLICATIONS = 4096


def sum_of_products(left: Array | Expression, right: Array, *axes: int) -> Array:
    """`sum(left * right, axes)` in the operands' shared dtype, with no temporary array."""
    wide = info_of(left.dtype).register if left.dtype.kind == "f" else left.dtype
    products = cast(lazy(left), wide) * cast(lazy(right), wide)
    summed = tuple(axis % products.ndim for axis in axes)
    return converted(reduce(products, arithmetic("Sum", wide, wide), summed), left.dtype)


def multiply(left: Array, right: Array) -> Array:
    """(batch, rows, depth) by (batch, depth, columns), of one dtype."""
    if not (left.size and right.size):
        return memory.zeros(left.device, _result_shape(left, right), left.dtype)
    if _is_too_slow_in_software(left, right):
        require_float64(left.device)
        return _by_numpy(for_library(left), for_library(right))
    if _is_long_stack_for_cpu(left, right):
        from numetal._algorithms.linalg import small_products  # Here, so that few programs load it.

        return small_products.multiply_small(left, right)
    if _suits_blas(left, right):
        left, right = for_library(left), for_library(right)
    return _PROVIDERS.run(left.device, left, right)


def _result_shape(left: Array, right: Array) -> Shape:
    return (*left.shape[:2], right.shape[2])


def _suits_blas(left: Array, right: Array) -> bool:
    """Whether a BLAS takes the whole product. MPS limits its operands, so it gets pieces."""
    is_dot_product = left.shape[1] * right.shape[2] == 1
    has_limits = traits_of(left.device).matrix_side_limit
    return left.dtype.kind in "fc" and not (is_dot_product or has_limits)


def _is_long_stack_for_cpu(left: Array, right: Array) -> bool:
    return (
        traits_of(left.device).serial_threads
        and left.dtype.kind in "fc"
        and len(left) >= _LONG_STACK
        and max(*left.shape[1:], right.shape[2]) <= _LARGEST_SMALL_SIDE
    )


def _is_too_slow_in_software(left: Array, right: Array) -> bool:
    """A thin product is not: it waits for memory wherever it runs."""
    if not is_double(left.dtype) or has_native_float64(left.device):
        return False
    is_thin = min(*left.shape[1:], right.shape[2]) < _THINNEST_TILED
    return not is_thin and left.size * right.shape[2] >= _MOST_SOFT_MULTIPLICATIONS


def _by_platform(left: Array, right: Array) -> Array | None:
    traits, sides = traits_of(left.device), (left.shape[1], right.shape[2])
    if traits.matrix_side_limit:
        # The library works in tiles, which a vector or a tiny matrix would leave almost empty.
        if left.dtype in (FLOAT16, FLOAT32) and min(sides) > 1 and max(sides) >= _THINNEST_TILED:
            return multiply_in_pieces(left, right, by_library=True)
    elif _suits_blas(left, right) and not traits.host_libraries:
        if len(left) >= _LONG_STACK and max(*sides, left.shape[2]) < _THINNEST_TILED:
            return None
        result = memory.empty(left.device, _result_shape(left, right), left.dtype)
        if call_library("matmul", [left, right], result):
            return result
    return None


def _by_host(left: Array, right: Array) -> Array | None:
    if not _suits_blas(left, right) or left.size * right.shape[2] <= _MOST_TINY_MULTIPLICATIONS:
        return None
    if (wide := info_of(left.dtype).register) != left.dtype:  # BLAS has no float16.
        return converted(multiply(converted(left, wide), converted(right, wide)), left.dtype)
    return _by_numpy(left, right)


def _by_numpy(left: Array, right: Array) -> Array:
    result = memory.empty(left.device, _result_shape(left, right), left.dtype)
    a, b, out = host_values(left), host_values(right), memory.host_view(result, True)
    with np.errstate(all="ignore"), host_work(left.device, "matmul", a.nbytes + b.nbytes):
        np.matmul(a, b, out=out)
    return result


def _by_msl(left: Array, right: Array) -> Array:
    if (
        traits_of(left.device).serial_threads
        or min(left.shape[1], right.shape[2]) < _THINNEST_TILED
    ):
        return sum_of_products(left[:, :, :, None], right[:, None], 2)
    return multiply_in_pieces(left, right, by_library=False)


_PROVIDERS = Providers(platform=_by_platform, host=_by_host, msl=_by_msl)
