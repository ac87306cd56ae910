"""Random calls of the simd_* and quad_* functions."""

from random_kernels import cooperation
from random_kernels.expressions import call, literal
from random_kernels.program import Expression
from random_kernels.values import INTEGERS, UINT

_EXCHANGED = (*INTEGERS[:6], "half", "float")
_IN_ANY_ORDER = ["min", "max", "any", "all"]
# The order of a float's sum is left open.
_OF_INTEGERS = ["and", "or", "xor", "sum", "prefix_inclusive_sum", "prefix_exclusive_sum"]
_SHUFFLES = ["shuffle", "broadcast", "broadcast_first"]
_SHUFFLES += [f"shuffle_{each}" for each in ("xor", "up", "down", "rotate_up", "rotate_down")]


def simd_call(rng, expressions, value, condition):
    """`value(type)` and `condition()` make its argument."""
    prefix = rng.choice(["simd", "simd", "quad"])
    span, kind = cooperation.SPANS[prefix], rng.random()
    type_ = expressions.any_type(among=_EXCHANGED)
    if kind < 0.1:
        text = f"uint({prefix}_vote::vote_t({prefix}_ballot({{}})))"
        return Expression(UINT, text, lambda s, p: cooperation.ballot(s, span, p), (condition(),))
    if kind < 0.55:
        name = rng.choice(_IN_ANY_ORDER + (_OF_INTEGERS if type_.scalar in INTEGERS else []))
        x = condition() if name in ("any", "all") else value(type_)
        return call(
            x.type, f"{prefix}_{name}", lambda s, v: cooperation.reduce(s, span, name, v), x
        )
    name = rng.choice(_SHUFFLES)
    lane = expressions.index(span) if name == "shuffle" else literal(UINT, rng.randrange(span))
    return Expression(
        type_,
        f"{prefix}_{name}" + ("({})" if name == "broadcast_first" else "({}, {})"),
        lambda s, v, k: cooperation.shuffle(s, span, name, v, k),
        (value(type_), lane),
    )
