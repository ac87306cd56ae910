"""Hand-written kernels, against the same kernels in CUDA C and OpenCL C."""

from functools import reduce

import numpy as np

from numetal._benchmark.contenders import Contender
from numetal._benchmark.workloads import square

from .bench import Bench, Row, judged_by
from .harness import Result
from .runners import Launch, on_each

TILE = (16, 16)


def _tiles(side: int) -> int:
    return max(side // TILE[0], 1) * TILE[0]


def scale_add(bench: Bench) -> Result:
    a, b = bench.a, bench.b
    launch = Launch("scale_add", [a, b], np.zeros_like(a), [np.float32(2)], (a.size // 4,), (256,))
    contenders = list(on_each(bench, launch))
    if bench.kind == "cpu":
        out = np.empty_like(a)
        contenders.append(Contender("np.add(out=)", lambda: np.add(a, b, out=out), id, None))
    return bench.against_copy(bench.compare(contenders, a * 2 + b), arrays_moved=3)


def tree_sum(bench: Bench) -> Result:
    expected = bench.a.reshape(-1, 256).sum(axis=1)
    launch = Launch("tree_sum", [bench.a], np.zeros_like(expected), [], (bench.size,), (256,))
    return bench.compare(on_each(bench, launch), expected, tolerance=1e-6)


def tiled_product(bench: Bench) -> Result:
    side = _tiles(bench.side // (8 if bench.kind == "cpu" else 4))
    a, b = square(bench.a, side), square(bench.b, side)
    threads = (side, side)
    launch = Launch("tiled_product", [a, b], np.zeros_like(a), [np.uint32(side)], threads, TILE)
    return bench.compare(on_each(bench, launch), a @ b, tolerance=1e-5)


def _escape_counts(side: int, step: int) -> np.ndarray:
    axis = np.arange(0, side, step) * 3 / side
    c = (axis - 2) + 1j * (axis[:, None] - 1.5)
    z = np.zeros_like(c)
    counts = np.zeros(c.shape)
    for _ in range(256):
        inside = abs(z) <= 2
        counts += inside
        z = np.where(inside, z * z + c, z)
    return counts


def mandelbrot(bench: Bench) -> Result:
    side = _tiles(bench.side // (4 if bench.kind == "cpu" else 2))
    step = max(side // 256, 1)
    counts = np.zeros((side, side), np.uint32)
    launch = Launch("mandelbrot", [], counts, [np.uint32(side)], (side, side), TILE)
    expected = _escape_counts(side, step)

    # Rounding decides the count on the set's edge, so the answer is the share that agrees.
    def agreement(answer: np.ndarray) -> np.ndarray:
        return np.asarray(np.mean(answer[::step, ::step] == expected))

    return bench.compare(judged_by(agreement, on_each(bench, launch)), 1.0, tolerance=0.01)


def blur(bench: Bench) -> Result:
    side = _tiles(bench.side // (4 if bench.kind == "cpu" else 2))
    image = bench.random.integers(0, 256, (side, side, 4), np.uint8)
    padded = np.pad(image, ((2, 2), (2, 2), (0, 0)), mode="edge").astype(np.uint16)
    rows = reduce(np.add, (padded[i : i + side] for i in range(5)))
    sums = reduce(np.add, (rows[:, i : i + side] for i in range(5)))
    launch = Launch("blur", [image], np.zeros_like(image), [], (side, side), TILE, images=True)
    return bench.compare(on_each(bench, launch), (sums + 12) // 25)


ROWS: dict[str, Row] = {
    "kernel: a*s + b": scale_add,
    "kernel: tree reduction": tree_sum,
    "kernel: tiled product": tiled_product,
    "kernel: Mandelbrot": mandelbrot,
    "kernel: 5x5 texture blur": blur,
}
