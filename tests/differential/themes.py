"""What a program may use. Each new kernel costs a compilation, so programs that are neighbours by
seed share a theme of a few dtypes and functions, and take many steps with the same kernels."""

import random
from typing import NamedTuple

import ml_dtypes
import numpy as np

NUMBERS = [np.dtype(code) for code in "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()]  # noqa: SIM905
STORED_ONLY = [
    np.dtype(ml_dtypes.bfloat16),
    np.dtype([("n", "i4"), ("x", "f4")]),
    np.dtype([("flag", "?"), ("x", "f4"), ("n", "i2")]),
    np.dtype([("byte", "u1"), ("pair", "i4", (2,)), ("z", "c8")]),
]
SEEDS_PER_THEME = 100

# Each family of functions has its kind of step in steps.py, and its rules in differences.py.
_FAMILIES = {
    "unary": """negative positive absolute sign square sqrt conjugate floor ceil rint trunc invert
        logical_not isnan isinf isfinite signbit exp2 tanh arctan""",
    "binary": """add subtract multiply divide floor_divide remainder fmod power minimum maximum fmin
        fmax copysign hypot equal not_equal less less_equal greater greater_equal logical_and
        logical_or logical_xor bitwise_and bitwise_or bitwise_xor left_shift right_shift""",
    "ternary": "where clip",
    "reduction": "sum prod min max all any argmin argmax count_nonzero mean var std ptp",
    "scan": "cumsum cumprod diff",
    "sort": "sort argsort",
    "search": "flatnonzero argwhere unique isin searchsorted array_equal",
    "product": "matmul dot vecdot outer",
    "join": "concatenate stack",
    "rearrangement": "roll tile repeat tril triu pad",
    "lookup": "take take_along_axis put_along_axis",
}
FAMILIES = {family: names.split() for family, names in _FAMILIES.items()}


class Theme(NamedTuple):
    dtypes: list  # Of the arrays that are made. Any is copied, assigned and viewed.
    computed: list  # Those that functions take, and that indices choose from.
    functions: dict  # Some of each family.
    index_dtype: np.dtype
    axes: int
    extents: list
    varied: bool = True  # Whether to mix dtypes in a call, and to give rarer options.
    chains: bool = False  # Whether to build on the newest results, which are likely to be pending.


QUICK = Theme(
    dtypes=NUMBERS + STORED_ONLY,
    computed=[np.dtype("f4")],
    functions={
        "unary": ["negative"],
        "binary": ["add", "less"],
        "reduction": ["sum"],
        "scan": ["cumsum"],
        "sort": ["sort"],
        "product": ["matmul"],
        "join": ["concatenate", "stack"],
    },
    index_dtype=np.dtype("i4"),
    axes=2,
    extents=[1, 2, 3, 4, 4, 6, 8],
    varied=False,
)
# With one function, few graphs differ, though the views and writes between their calls do.
QUICK_CHAINS = QUICK._replace(
    dtypes=[np.dtype("f4"), np.dtype("u1"), np.dtype("i8")],
    functions={"binary": ["subtract"], "reduction": ["sum"], "rearrangement": ["roll"]},
    chains=True,
)


def theme_of(seed):
    rng = random.Random(f"theme {seed // SEEDS_PER_THEME}")
    computed = rng.sample(NUMBERS, rng.choice([1, 2, 2]))
    families = rng.sample(sorted(FAMILIES), 4)
    functions = {family: rng.sample(FAMILIES[family], 1) for family in families}
    functions["binary"] = rng.sample(FAMILIES["binary"], 2)
    # Past 2**14 elements, elementwise calls take their tiled and dense loops.
    axes, extents = rng.choice(
        [
            (1, [0, 1, 2, 7, 16, 33, 300]),
            (2, [0, 1, 2, 3, 4, 4, 5, 8]),
            (2, [1, 3, 16, 33, 64]),
            (3, [1, 2, 3, 4, 4]),
            (4, [1, 2, 2, 3]),
            (1, [5000, 2**15, 70001]),
            (2, [3, 160, 192, 259]),
        ]
    )
    dtypes = [*computed, rng.choice(NUMBERS), rng.choice(STORED_ONLY)]
    return Theme(dtypes, computed, functions, np.dtype(rng.choice(["i4", "i8"])), axes, extents)
