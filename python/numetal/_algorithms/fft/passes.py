"""Launches one pass over memory. See pass.metal."""

import enum
from typing import NamedTuple

from numetal._algorithms.fft.plans import Plan, Problem
from numetal._algorithms.fft.tiles import root_settings, tile_for
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import info_of, msl_type
from numetal._arrays.strides import element_strides, span_and_start
from numetal._expressions.dialects import slowdown
from numetal._runtime.grids import FIRST, Grid, ceil_div

# For Grid.cost, in bytes for each byte of a point. Estimates.
_STAGE_COST = 2
_TERM_COST = 3
# Threads go across lines if at least this many of those start side by side. An estimate.
_SHORTEST_RUN = 4


class Kind(enum.IntEnum):
    """What an array holds of the complex points that a pass reads or writes."""

    COMPLEX = 0
    REAL = 1  # Their real parts.
    REAL_PAIRS = 2  # Their real and imaginary parts in turn, along the axis.
    ODD_SPECTRUM = 3  # The first half, of which the second is the mirror image, conjugated.
    EVEN_SPECTRUM = 4  # The first half of a spectrum, where they are the transform of REAL_PAIRS.


_KINDS = {kind.name: kind.value for kind in Kind}
_KINDS_AS_ARGUMENTS = {
    "READS": "pass.source.kind",
    "WRITES": "pass.target.kind",
    "FACTORS_IN": "pass.source.has_factors",
    "FACTORS_OUT": "pass.target.has_factors",
}


class End(NamedTuple):
    """A pass's source or target. A target is in C order."""

    array: Array  # (outer, axis, inner)
    kind: Kind = Kind.COMPLEX
    swaps: bool = False  # Whether the real and imaginary parts change places.
    factors: int | None = None  # The place in the tables of a factor for each point.

    def members(self) -> tuple[int, ...]:
        return self.kind, self.swaps, self.factors is not None, self.factors or 0


class Pass(NamedTuple):
    problem: Problem
    plan: Plan
    source: End
    target: End
    parts: int
    done: int
    length: int
    scale: float

    def transform(self) -> None:
        if self.problem.is_tiled:
            self._in_tiles()
        else:
            self._by_thread("fft_direct", self._lines * self.length, self.length)

    def untangle(self) -> None:
        self._by_thread("fft_untangle", self._lines, 2)

    @property
    def _lines(self) -> int:
        outer, _, inner = self.source.array.shape
        return outer * self.parts * inner

    def _by_thread(self, name: str, threads: int, terms: int) -> None:
        grid = Grid(threads, self._cost(terms * _TERM_COST), group_size=None)
        self._launch(grid, "fft/direct.metal", name, **_KINDS_AS_ARGUMENTS)

    def _in_tiles(self) -> None:
        outer, _, inner = self.source.array.shape
        outer_stride, stride, _ = map(abs, self.source.array.strides)
        is_transposed = outer > 1 and 0 < outer_stride < stride
        across = (
            self.parts * inner > 1 or is_transposed,
            self.done > 1 or inner >= _SHORTEST_RUN,
        )
        tile = tile_for(self.problem.device, self.problem.point, self.length, across)
        threads = tile.lines * tile.lanes
        cost = self._cost(tile.lines * self.length * len(tile.radices) * _STAGE_COST)
        self._launch(
            Grid(ceil_div(self._lines, tile.lines), cost, threads, whole_groups=True),
            "fft/tiled.metal",
            "fft_tiled",
            GROUP_SIZE=threads,
            LENGTH=self.length,
            RADICES=",".join(map(str, tile.radices)),
            LINES=tile.lines,
            LANES=tile.lanes,
            SHUFFLES=tile.shuffles,
            READS_ACROSS=across[0],
            WRITES_ACROSS=across[1],
            IS_FIRST=self.done == 1,
            READS=self.source.kind.name,
            WRITES=self.target.kind.name,
            FACTORS_IN=self.source.factors is not None,
            FACTORS_OUT=self.target.factors is not None,
            **root_settings(self.problem.point),
        )

    def _cost(self, points: int) -> int:
        point = self.problem.point
        return points * point.itemsize * slowdown(msl_type(point), self.problem.device)

    def _launch(self, grid: Grid, file: str, name: str, /, **settings: object) -> None:
        plan, source, target = self.plan, self.source, self.target
        span, start = span_and_start(source.array)
        inner, real = source.array.shape[2], info_of(self.problem.point).real
        reach = span.size, target.array.size, plan.tables.size, 2 * self._lines * self.length
        templates = Templates.reaching(self.problem.device, *reach)
        kernel = templates.kernel(file, name, "", Real=real, **_KINDS, **settings)
        extent = target.array.shape[1]
        count = extent // 2 if target.kind == Kind.REAL_PAIRS else extent
        members = (
            *(FIRST, self._lines, inner, self.parts, self.done, self.length, self.problem.period),
            *(plan.twiddles, *plan.circle, *plan.halves),
            *(start, *element_strides(source.array), source.array.shape[1], *source.members()),
            *(extent * inner, count, *target.members()),
        )
        layout = templates.pack(members, self.scale, real=real)
        kernel.launch(grid, [span, plan.tables], [target.array], [layout], fills=True)
