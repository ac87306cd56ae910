"""Where numetal may answer otherwise than NumPy: docs/guide/numpy-differences.md, as code.

A call is judged by its operands, before it runs. Its bits must be NumPy's, or it has some `Leeway`,
or it is `Unspecified` and neither side runs it. A function that no table here names only moves
elements about, so its bits must be NumPy's.
"""

from typing import NamedTuple

import numpy as np

import numetal as nm
from machine import has, lost

NARROWED = {np.dtype("float64"): np.dtype("float32"), np.dtype("complex128"): np.dtype("complex64")}
# NumPy's function, where ours has other defaults.
STAND_INS = {
    "sort": lambda *args, **kwargs: np.sort(*args, **kwargs, kind="stable"),
    "argsort": lambda *args, **kwargs: np.argsort(*args, **kwargs, kind="stable"),
}


class Unspecified(Exception):
    """There is no one right answer, or the manual says that numetal lacks it."""


class Leeway(NamedTuple):
    """Whatever is computed may also differ in a NaN's bits, and in which byte stands for True."""

    zero_signs: bool = False
    relative_error: float = 0.0


def require(condition):
    if not condition:
        raise Unspecified


def as_new_array(result, made_by=None, narrows=False):
    """New arrays are in C order, unless they are transposes of such."""
    if made_by in ("reshape", "argwhere"):
        return result
    dtype = NARROWED.get(result.dtype, result.dtype) if narrows else result.dtype
    return result.astype(dtype) if np.isscalar(result) else np.array(result, dtype, order="C")


def has_double(values):
    """Whether any array or dtype among them has double precision, and so gives it to a result."""
    typed = [x for x in values if isinstance(x, np.ndarray | np.generic | np.dtype | type)]
    typed += [np.dtype(x) for x in values if isinstance(x, str) and x in np.sctypeDict]
    return any(np.result_type(x) in NARROWED for x in typed)


def is_writable(view):
    """Only a view that repeats elements is read-only."""
    steps = zip(view.shape, view.strides, strict=True)
    return not (view.size and any(extent > 1 and not stride for extent, stride in steps))


def check_view(array, dtype):
    """Only the last axis must divide into the new items, where NumPy wants each old item to."""
    size = np.dtype(dtype).itemsize
    require(size > array.itemsize or array.itemsize % size == 0)


def check_adoption(host):
    require(nm.device()._traits.wraps_host_memory and host.flags.writeable and host.size)


def real_parts(x):
    """The floats in an array, along one axis."""
    x = np.ravel(x)
    return np.concatenate([x.real, x.imag]) if x.dtype.kind == "c" else x[: x.size * _is_float(x)]


def _is_float(x):
    return np.asarray(x).dtype.kind in "fc"


def _has_negative_zero(operands):
    return any(np.signbit(parts[parts == 0]).any() for parts in map(real_parts, operands))


def _units(x):
    """The magnitudes, as whole multiples of one power of two that is not tiny."""
    x = np.ravel(x).astype(np.complex128)
    for scale in (1, 4, 16, 256):
        if (x * scale == np.round(x * scale)).all() and np.isfinite(x).all():
            return (abs(x.real) + abs(x.imag)) * scale
    raise Unspecified


def _epsilon(*things):
    """That of the coarsest float among arrays and dtypes, and at best float32's."""
    dtypes = [np.dtype(getattr(x, "dtype", x)) for x in things if isinstance(x, _TYPED)]
    return max(float(np.finfo(d).eps) for d in [np.dtype("f4"), *dtypes] if d.kind in "fc")


_TYPED = np.ndarray | np.generic | np.dtype | str


def _require_exact(units, operands, options):
    """A total of so many units is the same however its terms are grouped."""
    types = [*operands, options.get("out"), options.get("dtype")]
    require(units * _epsilon(*types) <= 1)


def _computes_floats(operands, options):
    given = [*operands, *[options[key] for key in ("out", "dtype") if key in options]]
    return np.result_type(*given).kind in "fc"


def _require_modest(operands):
    require(all(_units(x).max(initial=0) <= 1024 for x in operands))


def _require_float32_holds(operands):
    for x in map(np.asarray, operands):
        require(x.dtype.kind not in "iu" or (abs(x.astype(float)) <= 2**24).all())


def _exact(operands, options):
    return Leeway()


def _choice(operands, options):
    """NumPy's wraps a Python integer that does not fit, and ours raises."""
    dtype = np.result_type(*operands)
    for x in operands:
        if isinstance(x, int) and dtype.kind in "iu":
            require(np.iinfo(dtype).min <= x <= np.iinfo(dtype).max)
    return Leeway()


def _ordering(operands, options):
    return Leeway(zero_signs=_has_negative_zero(operands))


def _clip(operands, options):
    require(np.result_type(*operands).kind != "c" or not any(np.isnan(x).any() for x in operands))
    return _ordering(operands, options)


def _rounded(operands, options):
    _require_modest(operands)
    # The maths functions of 8-bit integers are float16.
    least = np.result_type(*operands, np.float16)
    return Leeway(True, 16 * _epsilon(least, options.get("out")))


def _exact_if_real(operands, options):
    return _rounded(operands, options) if any(map(np.iscomplexobj, operands)) else Leeway()


def _product_of_two(operands, options):
    if not any(map(np.iscomplexobj, operands)):
        return Leeway()
    _require_modest(operands)
    return Leeway(zero_signs=True)


def _quotient(operands, options):
    if np.result_type(*operands).kind == "f":
        _require_modest(operands)
    return Leeway()


def _power(operands, options):
    base, exponent = operands
    require(
        np.asarray(base).dtype != bool and not np.iscomplexobj(np.result_type(*operands).type())
    )
    if np.result_type(*operands).kind == "f":
        require((abs(np.asarray(exponent, float)) <= 4).all())
        return _rounded(operands, options)
    # A negative number raises even if it meets no element, and an array of them never does.
    always_raises = isinstance(exponent, int) and np.size(base) and "where" not in options
    require(always_raises or (np.asarray(exponent) >= 0).all())
    return Leeway()


def _sum(operands, options):
    if _computes_floats(operands, options):
        _require_exact(sum(_units(x).sum() for x in operands), operands, options)
    return _ordering(operands, options)


def _product(operands, options):
    if _computes_floats(operands, options):
        (x,) = operands
        require((np.round(x) == x).all())
        _require_exact(np.maximum(_units(x), 1).prod(), operands, options)
    return Leeway(zero_signs=True)


def _sum_of_products(operands, options):
    if _computes_floats(operands, options):
        left, right = map(_units, operands)
        depth = max((1, *np.shape(operands[0])))
        _require_exact(left.max(initial=0) * right.max(initial=0) * depth, operands, options)
    return Leeway(zero_signs=True)


def _statistic(operands, options):
    require(operands[0].size or not np.iscomplexobj(options.get("out")))
    _require_exact(_units(operands[0]).sum(), operands, options)
    return Leeway(True, 16 * _epsilon(*operands, options.get("out")))


def _add_at(operands, options):
    target, addend = operands
    require(target.itemsize >= 4 and target.flags.aligned and target.flags.writeable)
    require(np.can_cast(np.result_type(target, addend), target.dtype, "same_kind"))
    if _is_float(target):
        total = _units(np.append(target, addend)).max(initial=0) * (1 + options["count"])
        _require_exact(total, operands, {})
    return _ordering(operands, options)


def _fused(operands, options):
    """It may round `a * b + c` once, so no step may round."""
    if _computes_floats(operands, options):
        largest = max(_units(np.append(x, 1)).max() for x in operands)
        _require_exact(16 * largest**2, operands, options)
    return Leeway(zero_signs=True)


_NAMES = {
    _exact: """add subtract negative positive conjugate floor ceil rint trunc copysign signbit isnan
        isinf isfinite equal not_equal less less_equal greater greater_equal logical_and logical_or
        logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert left_shift right_shift
        all any count_nonzero argmin argmax argsort searchsorted isin nonzero flatnonzero
        argwhere diff array_equal tril triu""",
    _choice: "where",
    _clip: "clip",
    _ordering: "minimum maximum fmin fmax min max ptp sort unique",
    _exact_if_real: "absolute sign divide sqrt",
    _product_of_two: "multiply square outer",
    _quotient: "floor_divide remainder fmod",
    _rounded: "exp2 tanh arctan hypot",
    _power: "power",
    _sum: "sum cumsum trace",
    _product: "prod cumprod",
    _sum_of_products: "matmul dot vecdot tensordot",
    _statistic: "mean var std",
    _add_at: "add.at",
    _fused: "fuse",
}
RULES = {name: rule for rule, names in _NAMES.items() for name in names.split()}
_COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}


def _check_conversion(source, dtype):
    source = np.asarray(source)
    require(not (source.dtype.names or dtype.names))
    if dtype.kind in "iu" and source.dtype.kind not in "biu":
        values, limits = source.astype(complex).real, np.iinfo(dtype)
        require(((values >= limits.min) & (values < limits.max)).all())


def leeway_of(name, operands, options):
    """None if the result's bits must be NumPy's. A store gives its destination as `out`."""
    typed = [x for x in operands if isinstance(x, np.ndarray | np.generic)]
    into = options["out"].dtype if "out" in options else options.get("dtype")
    dtypes = {x.dtype for x in typed} | ({np.dtype(into)} if into is not None else set())
    # NumPy's `take` refuses a wider `out`, and checks no index of an empty array.
    require(name != "take" or (len(dtypes) == 1 and operands[0].size))
    if name not in RULES and len(dtypes) < 2:
        return None
    require(has("64-bit integers") or not dtypes & NARROWED.keys())
    require(not any(lost(real_parts(x)).any() for x in typed))
    if name not in RULES:
        into = np.result_type(*typed) if into is None else np.dtype(into)
        for source in typed:
            _check_conversion(source, into)
        return Leeway()

    # Records and bfloat16 are for storage.
    require(all(dtype.kind in "biufc" for dtype in dtypes))
    compares_integers = name in _COMPARISONS and not any(map(_is_float, operands))
    meets_floats = np.result_type(*operands) in NARROWED and not compares_integers
    # Python's numbers are compared exactly, where NumPy rounds a 64-bit integer to float64.
    rounds_early = not has("64-bit integers") or name in {*_COMPARISONS, "isin", "searchsorted"}
    if rounds_early and (meets_floats or name in ("divide", "sqrt")):
        _require_float32_holds(operands)
    return RULES[name](operands, options)
