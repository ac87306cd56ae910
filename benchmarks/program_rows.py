"""The whole programs: their data, and how each is checked, timed and measured for memory."""

import math
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from numetal._benchmark.contenders import Contender, WrongAnswer, check
from numetal._benchmark.libraries import NUMPY, Peer

from . import programs
from .bench import Bench, Row
from .harness import JAX, Result
from .libraries import installed, jax_on
from .programs import State

Step = Callable[..., State]
Random = np.random.Generator


@dataclass(frozen=True)
class Program:
    step: Step
    elements: int  # Of the largest array that NumPy makes or reads.
    state: State = ()
    fixed: State = ()
    steps: int = 1
    in_place: bool = False  # The step changes its state, so each run starts from a copy.
    in_jax: Step | None = None
    tolerance: float = 1e-5
    # For a chaotic program: only its first result counts, and this share of it may differ.
    unsettled: float = 0

    def contender(self, library: Peer) -> Contender:
        step = partial(self.step, library.xp)
        if library.name == JAX:
            # Giving up its state lets JAX update that in place, as the others do.
            donated = range(len(self.state) if self.in_place else 0)
            jit = partial(installed("jax").jit, donate_argnums=tuple(donated))
            step = jit(partial(self.in_jax or self.step, library.xp))
        start = [library.put(x) if isinstance(x, np.ndarray) else x for x in self.state]
        fixed = [library.put(x) for x in self.fixed]

        def run() -> State:
            state = tuple(x.copy() if self.in_place and hasattr(x, "copy") else x for x in start)
            for _ in range(self.steps):
                state = step(*state, *fixed)
            return state

        return replace(library.contender(run), fetch=None)

    def verify(self, library: Peer, contender: Contender, expected: State) -> None:
        contender.finish(answers := contender.run())
        for answer, right in zip(answers, map(np.asarray, expected), strict=True):
            if not right.ndim and right.dtype == float:
                continue  # A Python number, which no library computed.
            got = library.get(answer)
            if got.dtype != right.dtype:
                raise WrongAnswer(f"{library.name} gave {got.dtype}, not {right.dtype}")
            if self.unsettled:
                check(library.name, np.mean(got == right), np.asarray(1.0), self.unsettled)
                return
            check(library.name, got, right, self.tolerance)


def _peak_bytes(bench: Bench, library: Peer, contender: Contender) -> int:
    """What one run takes beyond its inputs. A pool's blocks count, whether in use or not."""
    if library is bench.ours:
        return bench.bytes_taken(contender)
    if library is NUMPY:
        tracemalloc.start()
        try:
            contender.run()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    # A pool of its own: the usual one cannot free the rest of a block that an input is in.
    pool = library.xp.cuda.MemoryPool()
    with library.xp.cuda.using_allocator(pool.malloc):
        contender.finish(contender.run())
    return int(pool.total_bytes())


def _amount(size: int) -> str:
    return f"{size / 2**20:.0f} MiB" if size >= 10 * 2**20 else f"{size / 2**10:.0f} KiB"


def _row(make: Callable[[int, Random], Program]) -> Row:
    def row(bench: Bench) -> Result:
        # A GPU's usual size would keep NumPy busy with the right answers for minutes.
        size = bench.size if bench.kind == "cpu" else bench.size // 4
        program = make(size, np.random.default_rng(0))
        expected = program.contender(NUMPY).run()
        peer = bench.peers.get("CuPy", NUMPY)
        libraries = [bench.ours, peer, *jax_on(bench.device)]
        pairs = [(library, program.contender(library)) for library in libraries]
        for library, contender in pairs:
            if library is not NUMPY:
                program.verify(library, contender, expected)
        seconds = {c.name: c.median_seconds(bench.budget) for _, c in pairs}
        program.verify(*pairs[0], expected)  # A repeated run may take other kernels than the first.
        ours, theirs = (_peak_bytes(bench, *pair) for pair in pairs[:2])
        claim = f"{_amount(ours)}, within {peer.name}'s {_amount(theirs)}"
        return Result(seconds, [peer.name], {claim: ours <= theirs}, program.elements)

    return row


def _uniform(random: Random, shape: int | Sequence[int], low: float = 0, high: float = 1) -> Any:
    return low + (high - low) * random.random(shape, np.float32)


def _normal(random: Random, *shape: int) -> np.ndarray:
    return random.standard_normal(shape, np.float32)


def _grid(size: int) -> tuple[int, int]:
    return (math.isqrt(size),) * 2


def _rows(size: int, random: Random) -> np.ndarray:
    width = min(1024, math.isqrt(size))
    return _normal(random, size // width, width)


def _heat(size: int, random: Random) -> Program:
    state = (_uniform(random, _grid(size)),)
    return Program(programs.heat, size, state, steps=5, in_place=True, in_jax=programs.heat_in_jax)


def _gray_scott(size: int, random: Random) -> Program:
    state = _uniform(random, _grid(size), 0.5, 1), _uniform(random, _grid(size), 0, 0.25)
    return Program(programs.gray_scott, size, state, steps=3)


def _sobel(size: int, random: Random) -> Program:
    return Program(programs.sobel, 3 * size, fixed=(_uniform(random, (*_grid(size), 3), 0, 0.5),))


def _layer_norm(size: int, random: Random) -> Program:
    x = _rows(size, random)
    gain, bias = _uniform(random, (2, x.shape[1]), 0.5, 1.5)
    return Program(programs.layer_norm_gelu, size, fixed=(x, gain, bias - 1))


def _softmax(size: int, random: Random) -> Program:
    return Program(programs.softmax, size, fixed=(_rows(size, random),))


def _distances(size: int, random: Random) -> Program:
    points = tuple(_normal(random, 2, math.isqrt(size), 3))
    return Program(programs.pairwise_distances, 3 * size, fixed=points)


def _n_body(size: int, random: Random) -> Program:
    count = math.isqrt(size)
    # They start at rest, so that the velocities show any error in the forces.
    state = _normal(random, count, 3), np.zeros((count, 3), np.float32)
    mass = _uniform(random, count, 0.5, 1.5) / count
    return Program(programs.n_body, 3 * size, state, (mass,), 2, in_place=True, tolerance=1e-4)


def _k_means(size: int, random: Random) -> Program:
    clusters, width, count = 8, 4, size // 16
    centres = 3 * _normal(random, clusters, width)
    points = centres[random.integers(0, clusters, count)] + _normal(random, count, width)
    return Program(
        programs.k_means,
        count * clusters * width,
        (points[:clusters],),
        (points,),
        steps=3,
        in_jax=programs.k_means_in_jax,
        tolerance=1e-3,  # NumPy adds a cluster's points in order.
    )


def _black_scholes(size: int, random: Random) -> Program:
    ranges = (5, 30), (1, 100), (0.25, 10)
    options = tuple(_uniform(random, size, *limits) for limits in ranges)
    return Program(programs.black_scholes, size, fixed=options)


def _sigma_clipping(size: int, random: Random) -> Program:
    data = 10 + 2 * _normal(random, size)
    data[::50] += _uniform(random, data[::50].size, 0, 100)
    in_jax = programs.sigma_clipping_in_jax
    return Program(programs.sigma_clipping, size, fixed=(data,), in_jax=in_jax, tolerance=1e-4)


def _mandelbrot(size: int, random: Random) -> Program:
    axis = np.linspace(-1.5, 1.5, math.isqrt(size), dtype=np.float32)
    c = (axis - 0.5) + 1j * axis[:, None]
    state = np.zeros(c.shape, np.int32), np.zeros_like(c)
    return Program(programs.mandelbrot, size, state, (c,), steps=10, unsettled=1e-3)


def _string(size: int, random: Random) -> Program:
    points = 1000
    u = np.sin(np.linspace(0, 3 * np.pi, points, dtype=np.float32))
    return Program(
        programs.driven_string,
        points,
        (u, np.zeros_like(u), 0.0),
        steps=min(500, size // 64),
        in_place=True,
        in_jax=programs.driven_string_in_jax,
        tolerance=1e-3,  # JAX keeps the time in float32.
    )


ROWS: dict[str, Row] = {
    "program: heat, with slices": _row(_heat),
    "program: Gray-Scott, with roll": _row(_gray_scott),
    "program: Sobel filter": _row(_sobel),
    "program: layer norm and GELU": _row(_layer_norm),
    "program: softmax": _row(_softmax),
    "program: pairwise distances": _row(_distances),
    "program: n-body": _row(_n_body),
    "program: k-means": _row(_k_means),
    "program: Black-Scholes": _row(_black_scholes),
    "program: sigma clipping": _row(_sigma_clipping),
    "program: Mandelbrot": _row(_mandelbrot),
    "program: small time loop": _row(_string),
}
