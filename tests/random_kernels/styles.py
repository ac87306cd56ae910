"""What a kernel is made of. Most of our passes act only on kernels that keep to a few forms.

Forms are named after the generators' methods, and have weights. Each kernel drops some of its
style's forms and favours others, so that rare pairs do meet.
"""

from typing import NamedTuple

from random_kernels.values import DTYPES, FLOATS, INTEGERS


class Style(NamedTuple):
    scalars: list
    lanes: list
    depth: int
    expressions: dict
    statements: dict
    counts: tuple = (2, 4, 6, 10)  # Of the outermost statements.
    deepest: int = 3  # Of nested blocks.
    most_locals: int = 5
    most_outputs: int = 12  # Beside those that the locals end in.


_PLAIN = {"arithmetic": 4, "conversion": 1, "unary": 1, "choice": 1, "function": 1}
_BITS = {"float_bits": 4, "reinterpretation": 2, "conversion": 3, "lanes_moved": 1, "bit_field": 1}
_EVERY_EXPRESSION = _PLAIN | _BITS | {"function": 3, "approximation": 1, "scaling": 0.3}
_CONTROL = {"branch": 2, "loop": 2, "jump": 1, "switch": 0.4}
_MEMORY = {"array_store": 2, "partial_store": 2}
_WAITS = {"exchange": 3, "simd_call": 4, "atomic": 1}
_ANY_LANES = [[1], [1], [1, 1, 2], [1, 2, 4], [1, 3], [1, 2, 3, 4]]


def _varied(rng, weights, **always):
    return {name: each * rng.choice([0, 1, 1, 3]) for name, each in weights.items()} | always


def _scalars(rng):
    floats = rng.choices(["float", "half", *FLOATS], k=rng.randint(0, 2))
    return [rng.choice(INTEGERS), *rng.sample(list(DTYPES), rng.randint(0, 3)), *floats]


def anything(rng):
    forms = _CONTROL | _MEMORY | (_WAITS if rng.random() < 0.3 else {})
    return Style(
        _scalars(rng),
        rng.choice(_ANY_LANES),
        rng.randint(1, 3),
        _varied(rng, _EVERY_EXPRESSION, arithmetic=3),
        _varied(rng, forms, assignment=5, output=3),
    )


def float_bits(rng):
    """Floats as integers of other widths, which NVIDIA's assembler has got wrong."""
    floats = rng.choices(["float", "half", *FLOATS], k=3)
    return Style(
        [*floats, *rng.sample(INTEGERS, 3)],
        rng.choice(_ANY_LANES),
        rng.randint(1, 2),
        _varied(rng, _BITS | _PLAIN, float_bits=6, arithmetic=1),
        _varied(
            rng, _MEMORY | {"branch": 1, "loop": 0.5, "simd_call": 0.5}, assignment=3, output=6
        ),
        (6, 10, 14),
    )


def guarded_stores(rng):
    """Simple enough for the loop over threads to be vectorised, with masks."""
    scalars = ["float", "int", rng.choice(["uint", "uint", "long", "ushort", "half"])]
    expressions = _varied(rng, _PLAIN | {"approximation": 0.3}, arithmetic=4)
    statements = {"branch": 3, "jump": 1, "output": 3}
    return Style(
        scalars, [1], 1, expressions, statements, (2, 3), deepest=1, most_locals=2, most_outputs=3
    )


def register_loops(rng):
    """The CPU runs a loop that touches no memory for several threads at a time."""
    scalars = rng.sample(["float", "float", "uint", "uint", *INTEGERS], 3)
    statements = _varied(rng, {"branch": 1, "simd_call": 0.5}, register_loop=5, assignment=1)
    return Style(
        scalars, [1, 1, 1, 2], 1, _varied(rng, _PLAIN, arithmetic=8), statements, (2, 3), deepest=2
    )


def waits(rng):
    """Barriers and SIMD-group calls in branches and loops, where the CPU cuts a kernel up."""
    forms = _WAITS | _CONTROL | {"array_store": 1, "register_loop": 0.5}
    statements = _varied(rng, forms, branch=3, loop=3, assignment=2, output=1)
    statements[rng.choice(["exchange", "simd_call"])] = 5
    expressions = _varied(rng, _PLAIN, arithmetic=4)
    return Style(_scalars(rng), rng.choice(_ANY_LANES), 1, expressions, statements, (2, 4, 6))


STYLES = (anything, float_bits, waits, guarded_stores)
STYLES += (anything, float_bits, waits, register_loops)


def choose_style(seed, rng):
    return STYLES[seed % len(STYLES)](rng)
