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
    """Work that was queued on a device."""

    __slots__ = ()

    def wait(self) -> None:
        """Block until it has finished. Raises DeviceError if it, or an input of it, failed."""
        self._wait()

    def done(self) -> bool:
        return self._done()

    @property
    def gpu_time(self) -> float:
        """The device's seconds on the batch that held this work. Waits for it."""
        return self._gpu_time()

    def add_done_callback(self, fn: Callable[["Completion"], object]) -> None:
        """Call `fn(self)` on a thread of the library's once the work has finished or failed."""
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
