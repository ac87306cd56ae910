"""Sums of the products of some taps with each stretch of a signal. See sliding.metal."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from numetal._algorithms.reduce import sum_along
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import info_of, msl_type
from numetal._expressions.copies import converted
from numetal._expressions.dialects import slowdown
from numetal._expressions.nodes import Load, cast
from numetal._runtime import memory
from numetal._runtime.device import traits_of
from numetal._runtime.grids import FIRST, GROUP_SIZE, ceil_div, full_load, groups, runs

LARGEST_TILE = 2048  # The size of every tile divides it.
_BLOCK = GROUP_SIZE
_SPAN = 8  # Outputs for each thread of a GPU. With more, doubles overfill threadgroup memory.
_LANE_BYTES = 256  # Of the sums that a CPU keeps in registers: eight of AVX2's sixteen.
# Estimates. Shorter parts of the taps would spend their time on the partial results, and longer
# ones are too much work for one group.
_SHORTEST_PART, _LONGEST_PART = _BLOCK, 2**16
_MULTIPLICATIONS_PER_BYTE = 8  # For costs, as for the matrix product's kernel.
_FEW_OUTPUTS = 8  # These would leave most of a tile idle, so a reduction takes them. An estimate.


@dataclass(frozen=True)
class Correlation:
    """Output i is the sum over j of `signal[start + i + j] * taps[j]`, wherever both exist.

    The operands are contiguous vectors of one dtype, and are not empty.
    """

    signal: Array
    taps: Array
    start: int
    outputs: int

    @property
    def tile_size(self) -> int:
        if traits_of(self.signal.device).serial_threads:
            return LARGEST_TILE
        # In software the arithmetic outweighs the loads that a span saves, and is slow to compile.
        span = 1 if self._slowdown > 1 else min(_SPAN, 8 * _SPAN // self.signal.itemsize)
        return span * GROUP_SIZE

    def compute(self) -> Array:
        signal, taps = self.signal, self.taps
        is_inside = 0 <= self.start <= signal.size - taps.size - (self.outputs - 1)
        if not (is_inside and self.outputs <= _FEW_OUTPUTS and taps.size > _BLOCK):
            return self._launch(self.outputs, None)
        windows = memory.view(signal[self.start :], (self.outputs, taps.size), signal.strides * 2)
        total = info_of(signal.dtype).accumulator
        products = cast(Load(windows), total) * cast(Load(taps), total)
        return converted(sum_along(products, 1), signal.dtype)

    def compute_tiles(self, numbers: np.ndarray) -> Array:
        """A row of outputs for each of these tiles."""
        flat = self._launch(len(numbers) * self.tile_size, numbers)
        return memory.view(flat, (len(numbers), self.tile_size))

    @property
    def _slowdown(self) -> int:
        return slowdown(msl_type(self.signal.dtype), self.signal.device)

    def _launch(self, outputs: int, listed: np.ndarray | None) -> Array:
        signal, taps, tile = self.signal, self.taps, self.tile_size
        device, total = signal.device, info_of(signal.dtype).accumulator
        tiles = ceil_div(outputs, tile)
        busy = ceil_div(taps.size * tiles, full_load(device) * _BLOCK) * _BLOCK
        part = min(max(busy, _SHORTEST_PART), _LONGEST_PART // self._slowdown, taps.size)
        parts = ceil_div(taps.size, part)
        results = memory.empty(device, (parts, outputs), signal.dtype if parts == 1 else total)

        reach = 2 * (signal.size + taps.size + tile)
        templates = Templates.reaching(device, reach, results.size)
        settings: dict[str, Any] = {
            "Element": signal.dtype,
            "Total": total,
            "Result": results.dtype,
        }
        settings |= {"TILE": tile, "BLOCK": _BLOCK, "LISTED": listed is not None}
        # A product of 8-byte numbers takes four of 4-byte ones.
        multiplications = part * (total.itemsize // 4) ** 2 * self._slowdown
        cost = tile * (2 * total.itemsize + multiplications // _MULTIPLICATIONS_PER_BYTE)
        if traits_of(device).serial_threads:
            is_complex = total.kind == "c"
            settings |= {"Real": info_of(total).real, "IS_COMPLEX": is_complex}
            settings["LANES"] = _LANE_BYTES // total.itemsize // (1 + is_complex)
            kernel = templates.kernel(
                "signals/correlate_serial.metal", "correlate_runs", **settings
            )
            grid = runs(device, parts * tiles, cost)
        else:
            settings["SPAN"] = tile // GROUP_SIZE
            kernel = templates.kernel("signals/correlate.metal", "correlate_tiles", **settings)
            grid = groups(parts * tiles, cost)
        inputs = [signal, taps]
        if listed is not None:
            inputs.append(memory.upload(device, listed.astype(templates.index)))
        layout = templates.pack((FIRST, signal.size, taps.size, self.start, outputs, tiles, part))
        kernel.launch(grid, inputs, [results], [layout])
        if parts == 1:
            return memory.view(results, (outputs,))
        return converted(sum_along(Load(results), 0), signal.dtype)
