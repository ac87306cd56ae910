"""Sums of products of arrays whose axes have labels, taken two arrays at a time."""

import functools
import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from numetal._algorithms.linalg.small_products import multiply_small, suits_dot_products
from numetal._algorithms.matmul import multiply, sum_of_products
from numetal._arrays.array import Array
from numetal._arrays.strides import Shape
from numetal._functions.linalg.subscripts import LETTERS, Labels
from numetal._functions.manipulation.shapes import reshape
from numetal._functions.statistics import reductions
from numetal._runtime import memory
from numetal._runtime.device import traits_of

Path = Sequence[Sequence[int]]

# For more operands NumPy's search of every order is too slow, since it grows factorially.
_MOST_SEARCHED = 5


class Term(NamedTuple):
    """An array, and a different label for each axis."""

    array: Array
    labels: Labels

    def laid_along(self, labels: Sequence[int]) -> Array:
        """A view with these axes, which have length 1 where the term lacks them."""
        if self.labels == tuple(labels):
            return self.array
        axes = dict(
            zip(self.labels, zip(self.array.shape, self.array.strides, strict=True), strict=True)
        )
        chosen = [axes.get(label, (1, 0)) for label in labels]
        return memory.view(self.array, [n for n, _ in chosen], [step for _, step in chosen])

    def in_memory_order(self, labels: Collection[int]) -> Labels:
        """Those of its labels, so ordered that their axes can most often merge with no copy."""
        steps = dict(zip(self.labels, self.array.strides, strict=True))
        return tuple(sorted((k for k in self.labels if k in labels), key=lambda k: -abs(steps[k])))

    def extents(self, labels: Iterable[int]) -> Shape:
        return tuple(self.array.shape[self.labels.index(label)] for label in labels)

    def as_matrices(self, *groups: Labels) -> Array:
        """Each group of labels as one axis."""
        shape = [math.prod(self.extents(group)) for group in groups]
        return reshape(self.laid_along(sum(groups, ())), shape)


def term_of(array: Array, labels: Labels) -> Term:
    """A view along the diagonal of each repeated label, without the axes of length 1."""
    axes: dict[int, tuple[int, int]] = {}
    for label, extent, stride in zip(labels, array.shape, array.strides, strict=True):
        if extent != 1:
            axes[label] = extent, stride + axes.get(label, (0, 0))[1]
    if len(axes) < len(labels):
        array = memory.view(array, [n for n, _ in axes.values()], [s for _, s in axes.values()])
    return Term(array, tuple(axes))


def stand_in(shape: Shape) -> np.ndarray:
    """An ndarray that takes no memory, for NumPy to plan with."""
    return np.broadcast_to(np.False_, shape)


def contract(terms: Sequence[Term], output: Labels, path: Path | None = None) -> Term:
    """The product of the terms, summed over each label that `output` lacks. They have one dtype.

    Each step of `path` takes the terms at those places, and puts their contraction at the end.
    """
    terms = _each_summed(terms, output)
    if path is None:
        path = _cheap_path(tuple((term.labels, term.array.shape) for term in terms), output)
    for step in path:
        chosen = [terms[place] for place in step]
        terms = [term for place, term in enumerate(terms) if place not in step]
        while len(chosen) > 1:
            left, right, *chosen = chosen
            later = (label for term in terms + chosen for label in term.labels)
            chosen.insert(0, _pair(left, right, (*output, *later)))
        terms += chosen
    (result,) = terms
    return result


def _each_summed(terms: Sequence[Term], output: Labels) -> list[Term]:
    """Each term, summed over the labels that appear nowhere else."""
    everywhere, summed = [*output, *(label for term in terms for label in term.labels)], []
    for array, labels in terms:
        if axes := tuple(axis for axis, k in enumerate(labels) if everywhere.count(k) == 1):
            array = reductions.sum(array, axes, array.dtype)
        summed.append(Term(array, tuple(k for k in labels if everywhere.count(k) > 1)))
    return summed


@functools.lru_cache(maxsize=256)
def _cheap_path(terms: tuple[tuple[Labels, Shape], ...], output: Labels) -> Path:
    present = dict.fromkeys(label for labels, _ in terms for label in labels)
    if len(terms) <= 2 or len(present) > len(LETTERS):
        return [range(len(terms))]
    letters = dict(zip(present, LETTERS, strict=False))
    *inputs, result = (
        "".join(letters.get(label, "") for label in labels)
        for labels in (*(labels for labels, _ in terms), output)
    )
    # With NumPy's own limit on memory, a path may end in one step over many operands.
    search = ("optimal" if len(terms) <= _MOST_SEARCHED else "greedy", 2**62)
    operands = [stand_in(shape) for _, shape in terms]
    return np.einsum_path(f"{','.join(inputs)}->{result}", *operands, optimize=search)[0][1:]


def _pair(left: Term, right: Term, wanted: Labels) -> Term:
    """The result has the labels that are `wanted`, and in that order if that costs nothing."""
    shared = {*left.labels} & {*right.labels}
    kept = tuple(k for k in dict.fromkeys(wanted) if k in left.labels or k in right.labels)
    batch, free = [tuple(k for k in kept if (k in shared) == both) for both in (True, False)]
    if free and free[0] in right.labels:
        left, right = right, left
    larger = left if left.array.size >= right.array.size else right
    summed = larger.in_memory_order(shared - {*kept})
    rows, columns = left.in_memory_order(free), right.in_memory_order(free)
    if not summed:
        return Term(left.laid_along(kept) * right.laid_along(kept), kept)
    # With a vector on one side each element is used once, so a reduction needs no copy. On a GPU it
    # is also the quickest way through a stack of matrices.
    is_serial = traits_of(left.array.device).serial_threads
    if not columns and (not rows or (batch and not is_serial)):
        a, b = left.laid_along(kept + summed), right.laid_along(kept + summed)
        length = math.prod(left.extents(summed))
        if not rows and suits_dot_products(a, b, length):
            dots = multiply_small(reshape(a, (-1, 1, length)), reshape(b, (-1, length, 1)))
            return Term(reshape(dots, left.extents(kept)), kept)
        return Term(sum_of_products(a, b, *range(len(kept), a.ndim)), kept)
    product = multiply(
        left.as_matrices(batch, rows, summed), right.as_matrices(batch, summed, columns)
    )
    shape = left.extents(batch + rows) + right.extents(columns)
    return Term(reshape(product, shape), batch + rows + columns)
