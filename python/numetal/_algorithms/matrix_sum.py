"""Weighted sums of matrices, and their providers."""

import numpy as np

from numetal._algorithms.providers import Providers, call_library, for_library
from numetal._arrays.array import Array
from numetal._arrays.dtypes import info_of
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import cast
from numetal._expressions.operands import lazy
from numetal._runtime import memory

# A term and its scale are two arrays, so eight stay well under the 28 that one kernel can bind.
_TERMS_PER_KERNEL = 8


def sum_matrices(
    terms: list[Array], scales: Array | None, bias: Array | None, dtype: np.dtype
) -> Array:
    """`bias` plus each term times its scale. The terms are vectors or matrices of one shape and
    dtype, and `scales` and `bias` are contiguous."""
    return _PROVIDERS.run(terms[0].device, terms, scales, bias, dtype)


def _by_platform(
    terms: list[Array], scales: Array | None, bias: Array | None, dtype: np.dtype
) -> Array | None:
    first = terms[0]
    if first.dtype.kind != "f" or first.dtype != dtype or not first.size:
        return None
    matrices = [for_library(term if term.ndim == 2 else term[None]) for term in terms]
    result = memory.empty(first.device, matrices[0].shape, dtype)
    if call_library("matrix_sum", [scales, bias, *matrices], result):
        return memory.view(result, first.shape)
    return None


def _by_msl(terms: list[Array], scales: Array | None, bias: Array | None, dtype: np.dtype) -> Array:
    wide = info_of(dtype).register
    total = None if bias is None else cast(lazy(bias), wide)
    for number, term in enumerate(terms):
        scaled = cast(lazy(term), wide)
        if scales is not None:
            scaled = scaled * lazy(scales[number])
        if total is not None and number and number % _TERMS_PER_KERNEL == 0:
            total = lazy(evaluate(total))
        total = scaled if total is None else total + scaled
    assert total is not None
    return evaluate(cast(total, dtype))


_PROVIDERS = Providers(platform=_by_platform, msl=_by_msl)
