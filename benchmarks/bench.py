"""What every row is given: the device, its peers, the sizes and the data."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

import numetal as nm
from numetal._benchmark.contenders import Contender
from numetal._benchmark.libraries import Peer, kind_of, numetal_on
from numetal._benchmark.workloads import Work

from .harness import COPY, Result
from .libraries import peers_of

Row = Callable[["Bench"], Result]


def judged_by(
    summary: Callable[[np.ndarray], np.ndarray], contenders: Iterable[Contender]
) -> list[Contender]:
    """The contenders, with `summary` of each answer checked in its place."""

    def summarising(contender: Contender) -> Contender:
        fetch = contender.fetch
        assert fetch
        return replace(contender, fetch=lambda result: summary(fetch(result)))

    return [summarising(contender) for contender in contenders]


def complex_parts(values: np.ndarray) -> np.ndarray:
    """The harness compares real numbers."""
    return np.stack([values.real, values.imag])


class Bench:
    def __init__(self, device: nm.Device, size: int | None, budget: float) -> None:
        self.device = device
        self.kind = kind_of(device)
        self.size = size or (2**24 if self.kind == "cpu" else 2**26)
        self.side = math.isqrt(self.size)
        self.budget = budget
        self.small_calls = min(10_000, self.size // 256)
        self.ours = numetal_on(device)
        self.peers = {peer.name: peer for peer in peers_of(device)}
        self.libraries = [self.ours, *self.peers.values()]
        self.random = np.random.default_rng(0)
        self.a, self.b = self.random.random((2, self.size), np.float32)

    def each(self, work: Work) -> list[Contender]:
        """The work in every library that can do it."""
        return [contender for library in self.libraries if (contender := work.contender(library))]

    def compare_each(self, work: Work) -> Result:
        return self.compare(self.each(work), work.expected, tolerance=work.tolerance)

    def compare(
        self,
        contenders: Iterable[Contender],
        expected: Any,
        *,
        tolerance: float = 0,
        calls: int = 1,
    ) -> Result:
        contenders = list(contenders)
        for contender in contenders:
            contender.verify(expected, tolerance)
        seconds = {c.name: c.median_seconds(self.budget, calls) for c in contenders}
        return Result(seconds, libraries=list(self.peers))

    def against_copy(self, result: Result, arrays_moved: int) -> Result:
        """Adds the time that a plain copy would need for as many bytes, read or written."""
        result.seconds[COPY] = self._copy_seconds * arrays_moved / 2
        return result

    def held_bytes(self) -> int:
        stats = self.device.stats()
        return stats.bytes_in_use + stats.bytes_cached

    def bytes_taken(self, contender: Contender) -> int:
        """How much one run of ours adds to an emptied pool."""
        self.device.empty_cache()
        before = self.held_bytes()
        contender.finish(contender.run())
        return self.held_bytes() - before

    @cached_property
    def _copy_seconds(self) -> float:
        def seconds(library: Peer) -> float:
            def copy(target: Any, source: Any) -> Any:
                target[...] = source
                return target

            operands = library.put(self.a), library.put(self.b)
            return library.contender(copy, *operands).median_seconds(self.budget)

        # MLX's assignment rebinds the array and moves nothing.
        return min(seconds(library) for library in self.libraries if library.name != "MLX")
