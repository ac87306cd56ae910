"""Shares NumPy's work on a large array among threads, since its loops release the GIL."""

import threading
from collections.abc import Callable

import numpy as np


def share(work: Callable[[int, int], None], count: int, threads: int) -> None:
    """Calls `work(start, stop)` for a part of `range(count)` in each thread. The threads end with
    the call, so a fork finds none."""
    threads = max(min(threads, count), 1)
    errors: list[BaseException] = []

    def run(part: int) -> None:
        try:
            with np.errstate(all="ignore"):
                work(count * part // threads, count * (part + 1) // threads)
        except BaseException as error:
            errors.append(error)

    # Python's thread pools refuse work once the main thread has ended.
    started = []
    for part in range(1, threads):
        try:
            (thread := threading.Thread(target=run, args=(part,))).start()
            started.append(thread)
        except RuntimeError:  # The interpreter is shutting down, or has no more threads.
            run(part)
    run(0)
    for thread in started:
        thread.join()
    if errors:
        raise errors[0]
