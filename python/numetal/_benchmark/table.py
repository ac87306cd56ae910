"""`numetal benchmark`: a short table of numetal, NumPy, and the peers that are installed."""

import dataclasses
import math
import platform
from collections.abc import Callable, Iterator

import numpy as np

import numetal as nm
from numetal._benchmark import libraries, workloads
from numetal._benchmark.contenders import WrongAnswer
from numetal._benchmark.libraries import Absent, Peer
from numetal._benchmark.workloads import Work
from numetal._runtime.timing import duration

_PEERS: dict[str, Callable[[nm.Device], Peer]] = {
    "MLX": libraries.mlx_on,
    "PyTorch": libraries.pytorch_on,
}
_BUDGET = 0.2  # Seconds of timed calls for each cell. Chosen to keep the table quick.
_SMALL = 256  # So few elements that the row times only a call's overhead.


def _rows(elements: int) -> Iterator[tuple[str, Work]]:
    a, b = np.random.default_rng(0).random((2, elements), np.float32)
    side = math.isqrt(elements) // 2
    yield "a + b", workloads.add(a, b)
    yield "exp", workloads.exp(a)
    # MLX on a CPU drifts by 7e-5, which is rounding and no fault.
    yield "sum", dataclasses.replace(workloads.total(a), tolerance=2e-4)
    yield "sum over axis 0", workloads.sum_over(a, 0)
    yield "copy of a transpose", workloads.transpose(a)
    yield "cumsum", workloads.cumsum(a)
    yield "histogram", workloads.histogram(a)
    yield "sort", workloads.sort(a)
    yield f"matmul, {side} x {side}", workloads.matmul(a, b, side)
    yield f"a + b on {_SMALL}", workloads.add(a[:_SMALL], b[:_SMALL])


def _described(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def _line(first: str, cells: list[str]) -> None:
    print(f"{first:<22}" + "".join(f"  {cell:>18}" for cell in cells), flush=True)


def _seconds(work: Work, library: Peer) -> float | None:
    if not (contender := work.contender(library)):
        return None
    contender.verify(work.expected, work.tolerance)
    return contender.median_seconds(_BUDGET)


def run(device: nm.Device, elements: int) -> bool:
    """Prints the table as it grows. False if numetal, and not just a peer, failed on a row."""
    ours = libraries.numetal_on(device)
    present, notes, succeeded = [ours, libraries.NUMPY], [], True
    for name, open_on in _PEERS.items():
        try:
            present.append(open_on(device))
        except Absent as reason:
            notes.append(f"{name} {reason}.")
        except Exception as error:
            notes.append(f"{name} did not start. {_described(error)}")

    print(f"{device.id}: {device.name}, {platform.platform()}")
    print(", ".join(f"{library.name} {library.xp.__version__}" for library in present))
    print(f"Median time of a call and its wait, on {elements:,} float32 values unless a row says.")
    print("In brackets, that time over numetal's. NumPy runs on the CPU.\n")
    _line("", [library.name for library in present])
    for row, work in _rows(elements):
        cells, our_seconds = [], None
        for library in present:
            try:
                seconds = _seconds(work, library)
            except Exception as error:
                cells.append("wrong" if isinstance(error, WrongAnswer) else "failed")
                notes.append(f"{library.name}, {row}. {_described(error)}")
                succeeded &= library is not ours
                continue
            ratio = f" ({seconds / our_seconds:.2f})" if seconds and our_seconds else ""
            cells.append("-" if seconds is None else duration(seconds) + ratio)
            our_seconds = seconds if library is ours else our_seconds
        _line(row, cells)
        device.empty_cache()
    if notes:
        print("", *notes, sep="\n")
    return succeeded
