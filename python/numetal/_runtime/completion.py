"""Handles on queued work, and the threads that run their callbacks."""

import contextvars
import queue
import sys
import threading
from collections.abc import Callable, Generator
from typing import Any

from numetal import _core
from numetal._registry import public


@public
class Completion(_core.CompletionBase):
    """A handle on queued work, from a kernel's launch or from `Device.completion()`.

    Reading a result waits by itself, so most programs need none. `await completion` waits without
    blocking the event loop.

    >>> total = nm.ones(1000).sum()
    >>> completion = total.device.completion()
    >>> completion.wait()
    >>> completion.done()
    True
    """

    __slots__ = ()

    def wait(self) -> None:
        """Block until the work has finished. Ctrl-C interrupts the wait, but not the work.

        Raises DeviceError if it failed, or if work that produced its inputs did.
        """
        self._wait()

    def done(self) -> bool:
        """Whether the work has finished or failed. It does not wait."""
        return self._done()

    @property
    def gpu_time(self) -> float:
        """The seconds that the device spent on the whole batch that held this work. It waits."""
        return self._gpu_time()

    def add_done_callback(self, fn: Callable[["Completion"], object]) -> None:
        """Call `fn(self)` on a background thread once the work has finished or failed.

        `fn` may read results and launch more work. An exception from it goes to `sys.excepthook`.
        The interpreter waits for callbacks before it exits.
        """
        if not callable(fn):
            raise TypeError(f"a callback must be callable, not {type(fn).__name__}")
        self._done()  # Raises in a forked child, which has no callback thread.
        _queue_of(self._device()).put((self, fn, contextvars.copy_context()))

    def __await__(self) -> Generator[Any, None, None]:
        import asyncio

        return asyncio.to_thread(self.wait).__await__()

    def __repr__(self) -> str:
        return f"<Completion on {self._device().id}: {'done' if self.done() else 'pending'}>"


_core.set_completion_class(Completion)

_Callbacks = queue.Queue[tuple[Completion, Callable[[Completion], object], contextvars.Context]]
_queues: dict[object, _Callbacks] = {}


def _queue_of(device: object) -> _Callbacks:
    if device in _queues:
        return _queues[device]
    fresh = _Callbacks()
    callbacks = _queues.setdefault(device, fresh)
    if callbacks is fresh:
        threading.Thread(target=_serve, args=(fresh,), name="numetal", daemon=True).start()
    return callbacks


def _serve(callbacks: _Callbacks) -> None:
    while True:
        _run(*callbacks.get())
        callbacks.task_done()


def _run(
    completion: Completion, fn: Callable[[Completion], object], context: contextvars.Context
) -> None:
    try:
        completion._finish()
        context.run(fn, completion)
    except BaseException as error:
        error.add_note("(in a numetal completion callback; other work goes on)")
        sys.excepthook(type(error), error, error.__traceback__)


def run_pending_callbacks() -> None:
    """Wait for every callback, and for those that they add."""
    while busy := [each for each in list(_queues.values()) if each.unfinished_tasks]:
        busy[0].join()
