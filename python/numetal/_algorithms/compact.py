"""Lists where an array is not zero. See compact.metal.

Each thread counts the true elements in its run of the mask. A scan of the counts tells where each
run's positions go, and a second kernel writes them.
"""

from numetal._algorithms.scan import running_sum
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, INT64
from numetal._arrays.strides import Shape
from numetal._expressions.copies import contiguous, converted
from numetal._runtime import memory
from numetal._runtime.device import traits_of
from numetal._runtime.grids import FIRST, ceil_div, runs

_MOST_AXES = 64  # The most that an array has, so one kernel serves every shape.
# Elements for each thread; both are estimates. Short runs give a GPU many threads, and long ones
# leave a CPU few counts to scan.
_GPU_RUN, _SERIAL_RUN = 32, 32768


def nonzero_positions(x: Array, shape: Shape) -> Array:
    """A row for each axis of `shape`, and a column for each element of `x` that is not zero."""
    device = x.device
    if x.size == 0:
        return memory.empty(device, (len(shape), 0), INT64)
    mask = contiguous(converted(x, BOOL))
    templates = Templates.reaching(device, x.size * len(shape))
    run_size = _SERIAL_RUN if traits_of(device).serial_threads else _GPU_RUN
    count = ceil_div(x.size, run_size)
    extents = shape + (1,) * (_MOST_AXES - len(shape))

    def launch(name: str, found: int, inputs: list[Array], output: Array) -> None:
        layout = templates.pack((FIRST, x.size, run_size, found, len(shape), *extents))
        grid = runs(device, count, run_size * (1 + (INT64.itemsize * len(shape) if found else 0)))
        kernel = templates.kernel("compact/compact.metal", name, AXES=_MOST_AXES)
        kernel.launch(grid, inputs, [output], [layout])

    counts = memory.empty(device, (1, count, 1), templates.index)
    launch("count_runs", 0, [mask], counts)
    ends = running_sum(counts)
    found = int(ends[0, -1, 0])
    positions = memory.empty(device, (len(shape), found), INT64)
    if found:
        launch("list_positions", found, [mask, ends], positions)
    return positions
