"""NumPy's names that numetal leaves out, and why. The errors and the manual both read this."""

from typing import NamedTuple


class Omission(NamedTuple):
    what: str
    why: str
    remedy: str
    names: str  # Separated by spaces. A module stands for everything in it.


_KEEP = "Keep them in NumPy, with `import numpy`"

OMISSIONS = (
    Omission(
        "strings",
        "a device holds only numbers",
        _KEEP,
        "bytes_ char character str_ strings",
    ),
    Omission(
        "dates and durations",
        "a device holds only numbers",
        f"{_KEEP}, and compute with their `astype('int64')`",
        "busday_count busday_offset busdaycalendar datetime64 datetime_as_string datetime_data "
        "is_busday isnat timedelta64",
    ),
    Omission(
        "Python objects",
        "a device cannot run Python",
        "Write the function with array operations or as a kernel, or use `vectorize`",
        "frompyfunc object_",
    ),
    Omission(
        "masked arrays",
        "an Array has no mask",
        "Put NaN in the gaps and use `nanmean` and its kin, or pass `where=`",
        "ma",
    ),
    Omission(
        "matrix objects",
        "NumPy itself advises against them",
        "Use arrays with two axes, `@` for products and `block` for `bmat`",
        "asmatrix bmat matlib matrix",
    ),
    Omission(
        "long doubles",
        "no GPU has them",
        "Use float64 or complex128",
        "clongdouble complex192 complex256 float96 float128 longdouble",
    ),
    Omission(
        "record arrays and memory maps",
        "they are subclasses of ndarray, over host memory",
        "Select fields with `a['name']`. Map a file with `load(file, mmap_mode='r')`",
        "lib.recfunctions memmap rec recarray record",
    ),
    Omission(
        "iterators over elements",
        "each step would wait for the device",
        "Use array operations, or give NumPy's iterator `a.numpy()`",
        "lib.Arrayterator nditer nested_iters",
    ),
    Omission(
        "polynomial classes and series",
        "they work on a few coefficients, which the host does faster",
        "Use `polyfit` and `polyval`, or give `numpy.polynomial` `a.numpy()`",
        "polynomial",
    ),
    Omission(
        "NumPy's own tools",
        "they build, test or extend NumPy itself",
        "Take them from NumPy, with `import numpy`",
        "core ctypeslib f2py get_include info test lib.NumpyVersion lib.add_docstring "
        "lib.add_newdoc lib.array_utils lib.format lib.introspect lib.mixins lib.npyio lib.test "
        "lib.tracemalloc_domain fft.test linalg.test random.test",
    ),
    Omission(
        "the insides of NumPy's generators",
        "numbers are drawn on the device, by another algorithm",
        "Use `random.default_rng` or `random.seed`",
        "random.bit_generator random.get_bit_generator random.mtrand random.set_bit_generator",
    ),
    Omission(
        "older names",
        "NumPy has replaced them",
        "Write `isin` for `in1d`, `trapezoid` for `trapz` and `emath` for `lib.scimath`",
        "in1d trapz lib.scimath",
    ),
)


def omission_of(name: str) -> Omission | None:
    """The row for a name such as "matrix" or "lib.recfunctions.merge_arrays", if it has one."""
    for omission in OMISSIONS:
        if any(f"{name}.".startswith(f"{each}.") for each in omission.names.split()):
            return omission
    return None
