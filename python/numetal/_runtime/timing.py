"""Times work that is queued now and runs later."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from numetal._registry import public
from numetal._runtime.compiling import wait_for_compiler
from numetal._runtime.device import opened_devices
from numetal._runtime.profile import profile

# These are untuned: they trade a steady median against the wait for it.
_BUDGET = 0.4  # Seconds of timed calls.
_FEWEST_SAMPLES = 5
_PROFILED_CALLS = 3
_MOST_WARM_UPS = 4


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    return f"{seconds * scale:#.3g}".rstrip(".") + " " + unit


def sample_seconds(
    run: Callable[[], Any], finish: Callable[[Any], object], budget: float, calls: int = 1
) -> list[float]:
    """Times of one `run()`, after a warm-up. Each averages `calls` runs and one `finish`."""

    def once() -> float:
        earlier_calls = repeat(None, calls - 1)
        start = time.perf_counter()
        for _ in earlier_calls:
            run()
        finish(run())
        return (time.perf_counter() - start) / calls

    def for_at_least(seconds: float, fewest: int) -> list[float]:
        deadline = time.perf_counter() + seconds
        times: list[float] = []
        while len(times) < fewest or time.perf_counter() < deadline:
            times.append(once())
        return times

    requested = wait_for_compiler()
    once()  # This one compiles.
    # Warming up raises a GPU's clock, and lets another library's threads stop spinning.
    # It also starts the compiling of fused kernels, and using those can call for others.
    for repeats in range(_MOST_WARM_UPS):
        for_at_least(budget / 4, fewest=min(repeats, 1))
        if requested == (requested := wait_for_compiler()):
            break
    return for_at_least(budget, _FEWEST_SAMPLES)


@public(module="numetal.types")
@dataclass(frozen=True)
class Timing:
    """The seconds of one call. `gpu_time` is the part that devices spent on their commands."""

    median: float
    minimum: float
    gpu_time: float

    def __repr__(self) -> str:
        return (
            f"median {duration(self.median)}, minimum {duration(self.minimum)}, "
            f"on the device {duration(self.gpu_time)}"
        )


@public
def benchmark(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Timing:
    """Time `function(*args, **kwargs)`, until the work that it queues on any device is done.

    It is called many times: first to compile and warm up, then for about half a second, and at
    least five times, and last under the profiler, for `gpu_time`. Whatever it raises is raised
    here, and so is a DeviceError for work that fails.

    >>> x = nm.ones(10_000_000)
    >>> nm.benchmark(nm.sum, x).median  # In seconds, as are `minimum` and `gpu_time`.
    """
    if not callable(function):
        raise TypeError(
            f"benchmark takes a function and then its arguments, not {type(function).__name__}; "
            "write benchmark(f, x) for benchmark(f(x))"
        )
    run = partial(function, *args, **kwargs)

    def finish(_result: object) -> None:
        for device in opened_devices():
            device.synchronize()

    def device_seconds() -> float:
        with profile() as profiled:
            finish(run())
        return sum(event.seconds for event in profiled.events if event.kind != "host")

    times = sample_seconds(run, finish, _BUDGET)
    on_devices = [device_seconds() for _ in range(_PROFILED_CALLS)]
    return Timing(float(np.median(times)), min(times), float(np.median(on_devices)))
