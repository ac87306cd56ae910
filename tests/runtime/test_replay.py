"""A first call runs in Python, and later ones may be replayed in C++. The two must agree.

Each test makes one call, so that there is something to replay, and then others. Each of those must
leave the same bytes, or raise the same type of exception, as it does with nothing to replay.
"""

import functools
import itertools
import math
import operator
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import numetal as nm
from numetal import _core
from runtime.support import library

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def examples(count):
    return settings(
        max_examples=count,
        # A failure names the one call that differs, so shrinking would only take time.
        phases=[Phase.generate],
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def attempt(function, args, named):
    """Its result or the type of its exception, and whether it was replayed: no Python ran."""
    frames = []

    def notice(frame, event, _):
        if event == "call" and frame.f_globals["__name__"].startswith("numetal"):
            frames.append(frame.f_code)
            sys.setprofile(None)

    before = sys.getprofile()
    sys.setprofile(notice)
    try:
        result = function(*args, **named)
    except Exception as error:
        result = type(error)
    finally:
        sys.setprofile(before)
    return result, not frames


MEMORY = np.random.default_rng(0).integers(1, 100, 1024, np.uint8)


@dataclass(frozen=True)
class View:
    """An array argument, described so that each run can have it in memory of its own."""

    dtype: object
    shape: tuple
    offset: int = 0  # In bytes.
    layout: str = "contiguous"
    elsewhere: bool = False  # On another device.

    @property
    def nbytes(self):
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def over(self, memory):
        span = memory[self.offset : self.offset + self.nbytes].view(self.dtype)
        if self.layout == "ndarray":
            return np.array(span).reshape(self.shape)
        if self.layout == "transposed":
            return span.reshape(self.shape[::-1]).T
        return (span[::-1] if self.layout == "reversed" else span).reshape(self.shape)


class Run:
    """The memory of one call's arrays. Views on one device can overlap."""

    def __init__(self, contents=MEMORY):
        self._contents, self._memory = contents, {}

    def argument(self, value):
        if not isinstance(value, View):
            return value
        if value.elsewhere not in self._memory:
            device = "cpu:discrete" if value.elsewhere else None
            self._memory[value.elsewhere] = nm.asarray(self._contents, device=device)
        return value.over(self._memory[value.elsewhere])

    def call(self, function, args, named):
        args = [self.argument(value) for value in args]
        named = {name: self.argument(value) for name, value in named.items()}
        result, replayed = attempt(function, args, named)
        hosts = [each for each in (*args, *named.values()) if isinstance(each, np.ndarray)]
        left = [np.array(each).tobytes() for each in (*self._memory.values(), *hosts)]
        if isinstance(result, nm.Array):
            is_operand = [result is each for each in args]
            result = repr(result.device), result.dtype, result.shape, is_operand, bytes(result)
        elif isinstance(result, nm.Completion):
            result = "launched"
        return (result, left), replayed


# Raw kernels.


class Indexable:
    def __index__(self):
        return 2


FLOAT32_MAX = float(np.finfo(np.float32).max)
ODD_NUMBERS = [
    *(True, False, None, "1", 1j, Indexable(), np.True_, np.array(1), np.timedelta64(1, "s")),
    *(1.0, 0.1, -0.0, 1e-45, FLOAT32_MAX, FLOAT32_MAX * (1 + 2**-26), 1e39, math.inf, math.nan),
    *(np.float16(1), np.float32(0.1), np.float64(0.1), np.longdouble(1), 10**400, 2**24 + 1),
    *(np.int8(-1), np.uint8(255), np.int64(2**31), np.uint64(2**63)),
]


def numbers(dtype):
    """Those at and beyond the limits of a dtype, and values of other types."""
    dtype = np.dtype(dtype)
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)
    return st.sampled_from([low - 1, low, high, high + 1]) | st.sampled_from(ODD_NUMBERS)


@dataclass(frozen=True)
class Parameter:
    msl: str
    dtype: object  # Of its numbers, or of its members' by name.
    value: object  # A valid one.
    shapes: tuple = ((4,),)  # Of valid arrays.


SCALARS = {
    "bool": "bool",
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
    "ulong": "uint64",
    "half": "float16",
    "float": "float32",
}
RECORD = np.dtype([("gain", "f4", 2), ("count", "i4"), ("flags", "u2", 2)])
PARAMETERS = [
    *(Parameter(msl, dtype, 1) for msl, dtype in SCALARS.items()),
    Parameter("short2", "int16", (1, 2), ((4,), (2, 2))),
    Parameter("float3", "float32", [1.0, 2.0, 3.0], ((4,), (2, 4))),
    Parameter("packed_float3", "float32", (1.0, 2.0, 3.0), ((6,), (2, 3))),
    Parameter("float2x4", "float32", ((1, 2, 3, 4), (5, 6, 7, 8)), ((2, 4), (1, 2, 4), (2, 8))),
    Parameter("float2x3", "float32", ((1, 2, 3), (4, 5, 6)), ((2, 4), (8,))),
    Parameter("Pair", "float32", {"rows": [(1, 2), (3, 4)]}, ((2, 2), (4,))),
    Parameter("Settings", RECORD, {"gain": (0.5, 2), "count": 3, "flags": [4, 5]}, ((2,),)),
]
WHOLE_VALUE = 2**16
ECHO = f"""
struct Pair {{ float2 rows[2]; }};
struct Settings {{ float2 gain; int count; ushort flags[2]; }};

template <class T> void copy_bytes(device const T* from, uint length, device uint* to) {{
    if (length == {WHOLE_VALUE}) length = sizeof(T);
    for (uint i = 0; i < min(length, 32u); ++i) to[i] = ((device const uchar*)from)[i];
}}

// Writes out the launch's sizes, and the first bytes of one parameter.
kernel void echo(device uint* out, constant uint& which, constant uint& length,
                 {"".join(f"device const {p.msl}* {p.msl}_in, " for p in PARAMETERS)}
                 uint3 at [[thread_position_in_grid]], uint3 grid [[threads_per_grid]],
                 uint3 group [[threads_per_threadgroup]]) {{
    if (any(at != 0)) return;
    {"".join(f"if (which == {i}) copy_bytes({p.msl}_in, length, out);" for i, p in enumerate(PARAMETERS))}
    for (uint i = 0; i < 3; ++i) out[32 + i] = grid[i], out[35 + i] = group[i];
}}
"""  # noqa: E501
OUT = View("uint32", (38,), 512)


def fresh(kernel):
    """The same kernel, with no call to replay."""
    copy = nm.Kernel(kernel._library, kernel.name, {})
    copy._loaded = kernel._loaded
    return copy


@dataclass(frozen=True)
class Call:
    """A call of `echo` that gives one parameter a value, and the others placeholders."""

    parameter: Parameter
    value: object
    out: object = OUT
    sizes: dict = field(default_factory=lambda: {"threads": 2})
    positional: int = 3 + len(PARAMETERS)  # The other arguments go by keyword.
    keywords: str = "in order"

    def argument(self, parameter):
        if parameter is self.parameter:
            return self.value
        # Metal's validation layer forbids None, and a half by value would prevent any replay.
        if parameter.msl == "half":
            return View("float16", (1,), 768, elsewhere=getattr(self.out, "elsewhere", False))
        return parameter.value

    def run(self, kernel):
        is_unbound = self.value is None or (isinstance(self.value, tuple | list) and not self.value)
        length = 0 if is_unbound else getattr(self.value, "nbytes", WHOLE_VALUE)
        if isinstance(self.value, np.generic):
            length = WHOLE_VALUE  # It is converted to the parameter's type.
        arguments = [("out", self.out), ("which", PARAMETERS.index(self.parameter))]
        arguments += [("length", length)]
        arguments += [(f"{p.msl}_in", self.argument(p)) for p in PARAMETERS]
        args = [value for _, value in arguments[: self.positional]]
        named = [*arguments[self.positional :], *self.sizes.items()]
        if self.keywords == "reversed":
            named.reverse()
        elif self.keywords == "misspelt":
            named[0] = ("unknown", named[0][1])
        elif self.keywords == "repeated":
            named[0] = ("out", self.out)
        elif self.keywords == "missing":
            del named[0]
        return Run().call(kernel, args, dict(named))


def check_replay(first, later, tally):
    echo = library(ECHO).echo
    kernel = fresh(echo)
    (result, _), replayed = first.run(kernel)
    assert (result, replayed) == ("launched", False)
    for call in later:
        expected, replayed = call.run(fresh(echo))
        assert not replayed
        actual, replayed = call.run(kernel)
        assert actual == expected, call
        tally[replayed, actual[0] == "launched"] += 1


def values_like(value, dtype):
    """The value with one number changed, or with one sequence or dict of the wrong form."""
    if isinstance(value, dict):
        dtypes = {key: dtype[key].base if dtype == RECORD else dtype for key in value}
        changed = [
            values_like(value[key], dtypes[key]).map(lambda new, key=key: value | {key: new})
            for key in value
        ]
        misshapen = [{}, value | {"extra": 1}, {key.upper(): value[key] for key in value}]
        return st.one_of(*changed, st.sampled_from([*misshapen, tuple(value.values())]))
    if isinstance(value, tuple | list):
        kind = type(value)
        changed = [
            values_like(item, dtype).map(lambda new, i=i: kind([*value[:i], new, *value[i + 1 :]]))
            for i, item in enumerate(value)
        ]
        misshapen = [value[:-1], value + value[:1], kind([value, value]), kind(), list(value), 1]
        return st.one_of(*changed, st.sampled_from(misshapen))
    return numbers(dtype)


def views_like(view):
    """The view with one of its properties changed."""
    extents = st.sampled_from([0, 1, 2, 3, 4, 6, 8])
    changes = {
        "dtype": st.sampled_from(["uint8", "int32", "uint32", "float32", RECORD]),
        "offset": st.sampled_from([1, 4, 16, 256, OUT.offset - 4, OUT.offset, OUT.offset + 16]),
        "layout": st.sampled_from(["reversed", "transposed", "ndarray"]),
        "elsewhere": st.just(not view.elsewhere),
        "shape": st.lists(extents, max_size=2).map(tuple),
    }
    return st.one_of(
        extents.map(lambda extent: replace(view, shape=(extent, *view.shape[1:]))),
        *(
            each.map(lambda new, key=key: replace(view, **{key: new}))
            for key, each in changes.items()
        ),
    )


def several(strategy):
    return st.lists(strategy, min_size=6, max_size=6)


@pytest.mark.parametrize("parameter", PARAMETERS, ids=lambda each: each.msl)
def test_values_agree(parameter):
    tally = Counter()
    first = Call(parameter, parameter.value)

    @examples(20)
    @given(several(values_like(parameter.value, parameter.dtype)))
    def check(values):
        check_replay(first, [replace(first, value=value) for value in values], tally)

    check()
    assert tally[False, False], "no value was refused"
    # Only Python packs a half.
    assert bool(tally[True, True]) == (parameter.msl != "half")


ARRAYS = [
    pytest.param(parameter, shape, id=f"{parameter.msl}-{shape}")
    for parameter in PARAMETERS
    if parameter.msl not in SCALARS or parameter.msl in ("bool", "char", "uint")
    for shape in parameter.shapes
]


@pytest.mark.parametrize(("parameter", "shape"), ARRAYS)
def test_arrays_agree(parameter, shape):
    tally = Counter()

    @examples(10)
    @given(st.booleans(), st.data())
    def check(elsewhere, data):
        view = View(parameter.dtype, shape, elsewhere=elsewhere)
        first = Call(parameter, view, replace(OUT, elsewhere=elsewhere))
        values = data.draw(several(views_like(view)))
        later = [replace(first, value=value) for value in (*values, view)]
        check_replay(first, later, tally)

    check()
    assert tally[False, False], "no array was refused"
    # An array of bools is never replayed: Python must first make each byte a 0 or a 1.
    assert tally[True, True] or parameter.msl == "bool"


# No size is both valid and large.
EXTENTS = st.sampled_from([1, 2, 3, 0, -1, 2**32, 2**32 + 1, 2**64 + 1]) | st.sampled_from(
    [True, 2.0, None, "2", Indexable(), np.uint8(2), np.True_, np.array(2), View("uint8", ())]
)
SIZES = EXTENTS | st.lists(EXTENTS, max_size=4).map(tuple) | st.just([2, 1]) | st.just((33, 32))
VALID_SIZES = [
    {"threads": 2},
    {"threads": (3, 2), "group_size": 2},
    {"threads": 3, "group_size": None},
    {"groups": (1, 2), "group_size": (2, 1, 2)},
]


@pytest.mark.parametrize("sizes", VALID_SIZES, ids=str)
def test_launch_sizes_agree(sizes):
    tally = Counter()
    first = Call(PARAMETERS[5], 1, sizes=sizes)
    changes = st.tuples(st.sampled_from([*sizes, *sizes, "threads", "groups", "group_size"]), SIZES)

    @examples(25)
    @given(several(changes))
    def check(changed):
        later = [sizes | {name: size} for name, size in changed]
        check_replay(first, [replace(first, sizes=each) for each in later], tally)

    check()
    assert tally[True, True] and tally[False, False]


def test_a_size_may_be_any_integer_type():
    source = "kernel void k(device uint* n, uint size [[threads_per_grid]]) { *n = size; }"
    kernel, seen = nm.Library(source).k, nm.zeros(1, nm.uint32)
    for size in (Indexable(), 5, Indexable()):
        kernel(seen, threads=size)
        assert seen.tolist() == [size.__index__()]


@pytest.mark.portable
def test_an_absent_buffer_is_replayed():
    kernel = nm.Library("kernel void k(device int* n, const device int* x) { *n = x ? *x : -1; }").k
    seen, seven = nm.zeros(1, nm.int32), nm.full(1, 7, nm.int32)
    for step, x in enumerate([None, None, seven, seven, None, None]):
        _, replayed = attempt(kernel, (seen, x), {"threads": 1})
        assert seen.tolist() == [-1 if x is None else 7]
        assert replayed or step % 2 == 0


def test_keywords_and_outputs_agree():
    tally = Counter()
    positional = st.sampled_from([0, 1, 9, 3 + len(PARAMETERS)])
    keywords = st.sampled_from(["in order", "reversed", "misspelt", "repeated", "missing"])
    outs = st.sampled_from(
        [
            *(replace(OUT, offset=offset) for offset in (0, 4, 513)),
            *(replace(OUT, layout=layout) for layout in ("reversed", "ndarray")),
            *(replace(OUT, dtype="int32"), replace(OUT, elsewhere=True), 1, _core.Packed(bytes(4))),
        ]
    )

    @examples(30)
    @given(positional, several(st.tuples(positional, keywords)), several(outs))
    def check(count, forms, outs):
        first = Call(PARAMETERS[6], View("uint32", OUT.shape), positional=count)
        later = [replace(first, positional=count, keywords=form) for count, form in forms]
        check_replay(first, later + [replace(first, out=out) for out in outs], tally)

    check()
    assert tally[True, True] and tally[False, False]
    assert tally[True, False], "the core refused no replayed call, as it does an overlap"


def test_textures_samplers_and_threadgroup_memory_agree():
    sample = library("""
    kernel void sample(device float* out, texture2d<float> image, sampler filter,
                       threadgroup float* shared) {
        out[0] = image.sample(filter, float2(1.3f, 0.5f)).x;
    }""").sample
    pixels, texture = np.float32([[1, 2]]), nm.Texture.from_array
    valid = [
        View("float32", (1,)),
        texture(pixels, "r32float"),
        nm.Sampler(),
        nm.ThreadgroupMemory(4),
    ]
    others = [
        *(texture(pixels + 1, "r32float"), texture(pixels.astype(np.uint32), "r32uint")),
        texture(pixels, "r32float", device="cpu:discrete"),
        *(nm.Sampler(), nm.Sampler(address="repeat"), nm.Sampler(address="clamp_to_zero")),
        *(nm.ThreadgroupMemory(count) for count in (0, 8192, 8193, 2**32 - 1)),
        *(4, View("float32", (1,), 4)),
    ]
    tally = Counter()
    for position, other in itertools.product(range(len(valid)), others):
        kernel, args = fresh(sample), [*valid[:position], other, *valid[position + 1 :]]
        Run().call(kernel, valid, {"threads": 1})
        actual, replayed = Run().call(kernel, args, {"threads": 1})
        assert actual == Run().call(fresh(sample), args, {"threads": 1})[0], args
        tally[replayed, actual[0] == "launched"] += 1
    assert len(tally) == 4


# Planned functions.

REALS = np.linspace(-3, 3, 64, dtype=np.float32).view(np.uint8)


@contextmanager
def plans_suspended():
    _core.suspend_plans(True)
    try:
        yield
    finally:
        _core.suspend_plans(False)


def check_plan(function, calls, tally):
    for args, named in calls:
        with plans_suspended():
            expected, _ = Run(REALS).call(function, args, named)
        actual, replayed = Run(REALS).call(function, args, named)
        assert actual == expected, (args, named)
        # A TypeError for a bad keyword runs no Python either.
        tally[replayed] += actual[0] is not TypeError


OPERATORS = {
    "add": (operator.add, False),
    "reflected subtract": (operator.sub, True),
    "multiply in place": (operator.imul, False),
    "divide": (operator.truediv, False),
    "less": (operator.lt, False),
}
SCALARS_THAT_VARY = st.one_of(
    st.floats(),
    st.floats(width=32),
    st.integers(-(2**70), 2**70),
    # Rounding the last through float64 gives another float32 than rounding it directly.
    st.sampled_from([1, 2.0, 1e-38, 2**-126, 2**63, 2**60 + 2**36 + 1]),
    st.sampled_from([each for each in ODD_NUMBERS if type(each) in (bool, float, np.float32)]),
)


@pytest.mark.parametrize("name", OPERATORS)
def test_a_varying_scalar_agrees(name):
    function, reflected = OPERATORS[name]

    def calls(view, scalars):
        return [((each, view) if reflected else (view, each), {}) for each in scalars]

    @examples(15)
    @given(st.sampled_from([(5,), (0,), ()]), several(SCALARS_THAT_VARY))
    def check(shape, scalars):
        check_plan(function, calls(View("float32", shape), scalars), Counter())

    check()
    tally = Counter()
    # Numbers share a plan if they have one type, and the same dtypes hold them.
    scalars = [2.5, 3.5, -7, -9, 1e30, 2e30]
    check_plan(function, calls(View("float32", (7,)), scalars), tally)
    assert tally[True] >= 3


@pytest.mark.parametrize("function", [operator.add, operator.iadd])
def test_layouts_and_overlaps_agree(function):
    tally = Counter()
    views = st.builds(
        functools.partial(View, "float32"),
        st.sampled_from([(4,), (1,), (3,)]),
        st.sampled_from([0, 4, 64]),
        st.sampled_from(["contiguous", "reversed"]),
    )
    separate = st.sampled_from([nm.ones(4), nm.ones(4, device="cpu:discrete"), 2.5, None])

    @examples(25)
    @given(several(st.tuples(views, views | separate)))
    def check(pairs):
        check_plan(function, [(pair, {}) for pair in pairs * 2], tally)

    check()
    assert tally[True] and tally[False]


def test_options_and_keywords_agree():
    matrix, tally = View("float32", (4, 4)), Counter()
    calls = [
        *(((matrix, axis), {}) for axis in (0, 1, True, 1.0, -1, 2, (1,), [1], None, np.int8(1))),
        *(((matrix,), {name: 1}) for name in ("axis", "keepdims", "unknown")),
        ((matrix, 1, ("axis",)), {}),
        ((matrix, 1), {"axis": 1}),
    ]
    check_plan(nm.sum, calls * 2, tally)
    assert tally[True] and tally[False]


@pytest.mark.parametrize("absent", [(), ("scales",), ("bias",), ("scales", "bias")])
def test_library_calls_replay_on_new_arrays(sample_device, absent):
    """Only Metal has a library for sums. Elsewhere this replays kernels."""

    def combine(a, b, row):
        options = {name: None if name in absent else row for name in ("scales", "bias")}
        return nm.matrix_sum([a, b], **options)

    planned = _core.planned(combine)
    for step in range(3):
        a, row = np.float32([[1, 2], [3, 4]]) + step, np.float32([2, 5]) - step
        arrays = [nm.asarray(each) for each in (a, a.T.copy(), row)]
        result, replayed = attempt(planned, arrays, {})
        scales = (1, 1) if "scales" in absent else row
        expected = scales[0] * a + scales[1] * a.T + (0 if "bias" in absent else row)
        np.testing.assert_array_equal(np.array(result), expected)
        assert replayed == (step > 0)
