"""Long stacks of products of small matrices, on a CPU. See matmul/small_matrices.metal.

The host's BLAS is called once for each matrix, which costs more than such a product does.
"""

from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import info_of
from numetal._arrays.strides import element_strides, span_and_start
from numetal._expressions.copies import contiguous
from numetal._runtime import memory
from numetal._runtime.device import traits_of
from numetal._runtime.grids import FIRST, Grid

# A CPU's reduction adds rows of up to 128 elements one element at a time. On one core with AVX-512,
# this kernel measured 1.4 to 2.2 times as fast for dot products of 12 to 128.
_DOT_LENGTHS = range(9, 129)
_FEWEST_DOTS = 4096  # An estimate. Each length is compiled apart, which fewer would not repay.


def suits_dot_products(left: Array, right: Array, length: int) -> bool:
    """Whether `multiply_small` is the way to pair each run of `length` elements of two arrays."""
    return (
        traits_of(left.device).serial_threads
        and left.dtype.kind == "f"
        and length in _DOT_LENGTHS
        and left.size >= _FEWEST_DOTS * length
        and memory.is_contiguous(left)
        and memory.is_contiguous(right)
    )


def multiply_small(left: Array, right: Array) -> Array:
    """(batch, rows, depth) by (batch, depth, columns), of one float or complex dtype."""
    (batch, rows, depth), columns = left.shape, right.shape[2]
    result = memory.empty(left.device, (batch, rows, columns), left.dtype)
    spans, fields, settings = [], [FIRST], {}
    for name, operand in (("LEFT", left), ("RIGHT", right)):
        # Other layouts are copied, so that each shape needs few kernels.
        is_by_columns = memory.is_contiguous(operand[0].T)
        if not (is_by_columns or memory.is_contiguous(operand[0])):
            operand, is_by_columns = contiguous(operand), False
        span, start = span_and_start(operand)
        spans.append(span)
        fields += [start, element_strides(operand)[0]]
        steps = (1, operand.shape[1]) if is_by_columns else (operand.shape[2], 1)
        settings[f"{name}_ROW"], settings[f"{name}_COLUMN"] = steps
    templates = Templates.reaching(left.device, result.size, *(span.size for span in spans))
    kernel = templates.kernel(
        "matmul/small_matrices.metal",
        "multiply_small_matrices",
        "",
        Element=left.dtype,
        Total=info_of(left.dtype).accumulator,
        ROWS=rows,
        DEPTH=depth,
        COLUMNS=columns,
        **settings,
    )
    grid = Grid(batch, rows * depth * columns, group_size=None)
    kernel.launch(grid, spans, [result], [templates.pack(fields)])
    return result
