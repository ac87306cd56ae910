"""A reduction of a few elements, such as coordinates or colours, as one elementwise call.

That call can be put off, and joined to the work on both sides of it.
"""

import functools
import itertools
import math

from numetal import _core
from numetal._algorithms.folds import Fold
from numetal._arrays.array import Array
from numetal._arrays.strides import Shape
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, cast
from numetal._expressions.promotion import apply
from numetal._runtime import memory

_FUNCTIONS = {
    ("Sum", ()): "add",
    ("Mean", ()): "add",
    ("Extreme", (True,)): "maximum",
    ("Extreme", (False,)): "minimum",
}


def fold_short_axes(x: Expression, fold: Fold, axes: Shape, keepdims: bool) -> Array | None:
    """None unless it is a short sum, mean or extreme of an array of floats."""
    function = _FUNCTIONS.get((fold.name, fold.options))
    if not (function and isinstance(x, Load) and x.dtype.kind == fold.total.kind == "f"):
        return None
    count = math.prod(x.shape[axis] for axis in axes)
    if not _core.is_short_reduction(count, x.size // max(count, 1)):
        return None
    places = [range(n) if axis in axes else [slice(None)] for axis, n in enumerate(x.shape)]
    parts = [cast(cast(x[key], fold.value), fold.total) for key in itertools.product(*places)]
    total = functools.reduce(functools.partial(apply, function), parts)
    if function == "add":
        total = total + 0.0  # As in a longer sum, which starts from zero, -0 becomes 0.
    if fold.name == "Mean":
        total = total / count
    result = evaluate(cast(total, fold.result))
    kept = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    return memory.view(result, kept) if keepdims else result
