"""Strings passes together into a transform along one axis."""

import math

import numpy as np

from numetal._algorithms.fft.passes import End, Kind, Pass
from numetal._algorithms.fft.plans import Plan, Problem, plan_for, suits_tiles
from numetal._algorithms.fft.request import Request
from numetal._arrays.array import Array
from numetal._arrays.dtypes import COMPLEX64
from numetal._arrays.strides import collapse
from numetal._core import planned
from numetal._expressions.copies import contiguous
from numetal._runtime import memory


def transform(x: Array, request: Request) -> Array:
    plan = plan_for(_problem(x, request))
    return _replayable(x, tuple(request), plan.tables, plan[1:])


@planned
def _replayable(x: Array, request: tuple, tables: Array, places: tuple) -> Array:
    """A launch plan takes plain tuples, and no array that is not an argument."""
    return _transform(x, Request(*request), Plan(tables, *places))


def _problem(x: Array, request: Request) -> Problem:
    is_halved = request.function in ("rfft", "irfft") and request.n % 2 == 0
    period = request.n // 2 if is_halved else request.n
    point = np.promote_types(x.dtype, COMPLEX64)
    is_tiled = suits_tiles(x.device, point, period, x.size // x.shape[request.axis])
    is_last = math.prod(x.shape[request.axis + 1 :]) == 1
    return Problem(x.device, point, period, is_halved, is_tiled, is_tiled and is_last)


def _transform(x: Array, request: Request, plan: Plan) -> Array:
    problem, scale = _problem(x, request), request.scale
    result = memory.empty(x.device, request.result_shape(x.shape), request.result_dtype(x))
    source, target = _ends(x, result, request, problem)
    is_padded = math.prod(plan.lengths) > problem.period
    whole = target
    if target.kind == Kind.EVEN_SPECTRUM:
        scale /= 2
        # Only a tile that holds the whole transform can untangle it.
        if is_padded or len(plan.lengths) > 1 or not problem.is_tiled:
            target = End(_scratch(problem, source, problem.period))

    if is_padded:
        # Bluestein's method. The second transform is an inverse one, by way of the swaps. The
        # target's conjugate chirp stands for the swap that would end it.
        product = End(_scratch(problem, source, math.prod(plan.lengths)))
        first = source._replace(factors=plan.chirp)
        _passes(problem, plan, first, product._replace(swaps=True, factors=plan.spectrum), 1.0)
        source, last = product, target._replace(swaps=not target.swaps, factors=plan.chirp)
        _passes(problem, plan, source, last, scale)
    else:
        _passes(problem, plan, source, target, scale)
    if target is not whole:
        Pass(problem, plan, target, whole, problem.period // 2 + 1, 1, 1, 1.0).untangle()
    return result


def _passes(problem: Problem, plan: Plan, source: End, target: End, scale: float) -> None:
    total, done = math.prod(plan.lengths), 1
    for length in plan.lengths:
        is_last = done * length == total
        written = target if is_last else End(_scratch(problem, source, total))
        factor = scale if is_last else 1.0
        Pass(problem, plan, source, written, total // length, done, length, factor).transform()
        source, done = written, done * length


def _scratch(problem: Problem, like: End, length: int) -> Array:
    outer, _, inner = like.array.shape
    return memory.empty(problem.device, (outer, length, inner), problem.point)


def _ends(x: Array, result: Array, request: Request, problem: Problem) -> tuple[End, End]:
    """What the first pass reads, and the last one writes."""
    used = request.n // 2 + 1 if request.function == "irfft" else request.n
    source = _around_axis(x[(*[slice(None)] * request.axis, slice(used))], request.axis)
    target = _around_axis(result, request.axis)
    spectrum = Kind.EVEN_SPECTRUM if problem.is_halved else Kind.ODD_SPECTRUM
    if request.function == "rfft":
        return _signal(source, problem), End(target, spectrum)
    if request.function == "irfft":
        return End(source, spectrum, swaps=True), _signal(target, problem)._replace(swaps=True)
    kind = Kind.COMPLEX if x.dtype.kind == "c" else Kind.REAL
    return End(source, kind, request.is_inverse), End(target, swaps=request.is_inverse)


def _signal(x: Array, problem: Problem) -> End:
    """The real side of a real transform."""
    if not problem.is_halved:
        return End(x, Kind.REAL)
    (outer, count, inner), size = x.shape, problem.point.itemsize
    outer_stride = x.strides[0] if outer > 1 else 0
    is_packed = inner == 1 and x.strides[1] == x.itemsize and count % 2 == 0
    if is_packed and math.gcd(memory.offset(x), outer_stride) % size == 0:
        shape, strides = (outer, count // 2, 1), (outer_stride, size, size)
        return End(memory.view(x, shape, strides, dtype=problem.point))
    return End(x, Kind.REAL_PAIRS)


def _around_axis(x: Array, axis: int) -> Array:
    """As (outer, axis, inner). It is copied if one stride cannot step through either side."""
    outer, (outer_strides,) = collapse(x.shape[:axis], x.strides[:axis])
    inner, (inner_strides,) = collapse(x.shape[axis + 1 :], x.strides[axis + 1 :])
    shape = (math.prod(outer), x.shape[axis], math.prod(inner))
    if len(outer) > 1 or len(inner) > 1 or memory.is_contiguous(x):
        return memory.view(contiguous(x), shape)
    strides = (*outer_strides, x.strides[axis], *inner_strides)
    return memory.view(x, shape, [s if n > 1 else 0 for n, s in zip(shape, strides, strict=True)])
