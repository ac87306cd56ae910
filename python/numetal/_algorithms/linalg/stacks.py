"""Solves, inverts and factors stacks of small matrices. See metal/kernels/linalg/.

Each function takes aligned arrays of shape (count, rows, columns), none of them zero, in one real
or complex dtype of single or double precision. A flag that one returns is not zero if some matrix
had no answer.
"""

from collections.abc import Sequence

from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT64, UINT32, info_of, is_double
from numetal._arrays.strides import element_strides, span_and_start
from numetal._core import planned
from numetal._expressions.dialects import slowdown
from numetal._runtime import memory
from numetal._runtime.device import has_native_float64, traits_of
from numetal._runtime.grids import FIRST, Grid, ceil_div

# One complex128 matrix of this side takes half of threadgroup memory.
_LARGEST_SIDE = 32
# An estimate. For fewer, LAPACK takes about as long as a launch and a wait, and compiles nothing.
_FEWEST_TASKS = 8
# Columns of a right-hand side that one task takes. Each task factors its matrix again.
_SHARE_WIDTH = 256
# Estimates of a group that leaves room for several others on its compute unit.
_GROUP_THREADS, _GROUP_BYTES = 128, 16384
_LARGEST_UNROLLED = 8  # The code, and its time to compile, grow with the square of the side.
_VECTOR_WIDTH = 8  # Columns that a CPU's thread substitutes for together.
_PAIR_COST = 8  # An estimate for Grid.cost: a product and a sum of pairs take 25 operations.


def suits_kernels(count: int, side: int, columns: int = 1) -> bool:
    """Whether these functions are the way to treat `count` square matrices."""
    return 0 < side <= _LARGEST_SIDE and count * ceil_div(columns, _SHARE_WIDTH) >= _FEWEST_TASKS


@planned
def solve_stack(matrices: Array, right: Array | None) -> tuple[Array, Array]:
    """The solutions, or with no right-hand sides the inverses, and a flag."""
    shape = matrices.shape if right is None else right.shape
    results, failed = memory.empty(matrices.device, shape, matrices.dtype), _flag(matrices)
    is_serial = traits_of(matrices.device).serial_threads
    width = 1 if shape[2] == 1 or not is_serial else min(shape[2], _VECTOR_WIDTH)
    inputs = [matrices] if right is None else [matrices, right]
    _launch("solve", "solve_stack", inputs, [results, failed], INVERTS=right is None, WIDTH=width)
    return results, failed


@planned
def stack_determinants(matrices: Array, as_logarithm: bool) -> tuple[Array, ...]:
    """The determinants alone, or their signs and the logarithms of their magnitudes."""
    dtypes = [matrices.dtype, info_of(matrices.dtype).real][: 1 + as_logarithm]
    results = [memory.empty(matrices.device, matrices.shape[:1], dtype) for dtype in dtypes]
    _launch("determinant", "stack_determinants", [matrices], results, AS_LOGARITHM=as_logarithm)
    return tuple(results)


@planned
def cholesky_stack(matrices: Array, upper: bool) -> tuple[Array, Array]:
    """The factors, and a flag. The upper factor is the transpose of the transpose's lower one."""
    results, failed = memory.empty(matrices.device, matrices.shape, matrices.dtype), _flag(matrices)
    source, target = (matrices.mT, results.mT) if upper else (matrices, results)
    _launch("cholesky", "cholesky_stack", [source], [results, failed], target)
    return results, failed


def _flag(like: Array) -> Array:
    return memory.zeros(like.device, (1,), UINT32)


def _strides(stack: Array) -> list[int]:
    # An axis of one element may have a stride that an Index cannot hold.
    steps = zip(stack.shape, element_strides(stack), strict=True)
    return [span_and_start(stack)[1], *(step if extent > 1 else 0 for extent, step in steps)]


def _launch(
    file: str,
    name: str,
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    target: Array | None = None,
    **settings: object,
) -> None:
    """The kernel's second set of strides are those of `target`, or else of the last input."""
    matrices, right = inputs[0], inputs[-1] if target is None else target
    device, dtype, (count, side, columns) = matrices.device, matrices.dtype, right.shape
    is_complex, is_native = dtype.kind == "c", has_native_float64(device)
    in_pairs = not (is_native or is_double(dtype))

    lanes = 1 if traits_of(device).serial_threads else side
    pitch = side if lanes == 1 else side | 1  # An odd one puts the rows in different banks.
    matrix_bytes = side * pitch * FLOAT64.itemsize * (2 if is_complex else 1)
    per_group = max(min(_GROUP_THREADS // lanes, _GROUP_BYTES // matrix_bytes), 1)
    is_unrolled = side <= _LARGEST_UNROLLED and is_native and not is_complex

    spans = [memory.span(each) for each in inputs]
    templates = Templates.reaching(device, outputs[0].size, *(span.size for span in spans))
    kernel = templates.kernel(
        f"linalg/{file}.metal",
        name,
        "" if in_pairs else "typedef float64 Real;",
        Element=dtype,
        Part=info_of(dtype).real,
        IS_COMPLEX=is_complex,
        IN_PAIRS=in_pairs,
        SIDE=side,
        PITCH=pitch,
        LANES=lanes,
        MATRICES=per_group,
        GROUP_SIZE=per_group * lanes,
        STEPS="UNROLL" if is_unrolled else "NO_UNROLL",
        **settings,
    )
    shares = ceil_div(columns, _SHARE_WIDTH)
    fields = [FIRST, count * shares, shares, _SHARE_WIDTH, columns]
    step_cost = (_PAIR_COST if in_pairs else slowdown("float64", device)) * (4 if is_complex else 1)
    cost = (
        per_group * side * side * (side + min(columns, _SHARE_WIDTH) + dtype.itemsize) * step_cost
    )
    grid = Grid(ceil_div(count * shares, per_group), cost, per_group * lanes, whole_groups=True)
    kernel.launch(
        grid, spans, outputs, [templates.pack(fields + _strides(matrices) + _strides(right))]
    )
