"""Compiles the kernels that the graph asks for: at once, or on a thread of its own."""

import atexit
import contextlib
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable
from typing import Any

from numetal import _core
from numetal._runtime.builtin import BuiltinKernel
from numetal._runtime.device import Device

LoadedKernel = tuple[BuiltinKernel, _core.Pipeline]
Deliver = Callable[[LoadedKernel | None], None]


def load(
    write: Callable[..., BuiltinKernel],
    device: Device,
    description: tuple[Any, ...],
    inputs: int,
    outputs: int,
    constant_sizes: tuple[int, ...],
) -> LoadedKernel:
    kernel = write(device, *description)
    return kernel, kernel.load(device, inputs, outputs, constant_sizes).pipeline


class BackgroundCompiler:
    """Its thread lives only while there is work. The calls that wanted a kernel have run without
    it, so one that fails to compile costs only speed."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Deliver, tuple[Any, ...]]] = deque()
        self._changed = threading.Condition()
        self._is_running = self._is_closed = False
        self._requests = 0

    def submit(self, deliver: Deliver, *request: Any) -> None:
        with self._changed:
            if self._is_closed:
                return
            self._waiting.append((deliver, request))
            self._requests += 1
            if self._is_running:
                return
            try:
                threading.Thread(target=self._run, name="numetal compiler", daemon=True).start()
            except RuntimeError:  # No thread can start now. The next request tries again.
                return
            self._is_running = True

    def wait(self) -> int:
        """Until every kernel that has been asked for is ready. Returns how many that is."""
        with self._changed:
            self._changed.wait_for(lambda: not self._is_running)
            return self._requests

    def close(self) -> None:
        """Lets the present compilation end, so that it leaves no process or file behind."""
        with self._changed:
            self._is_closed = True
        self.wait()

    def _run(self) -> None:
        while True:
            with self._changed:
                if self._is_closed or not self._waiting:
                    self._is_running = False
                    self._changed.notify_all()
                    return
                deliver, request = self._waiting.popleft()
            deliver(_loaded_or_none(request))


def _loaded_or_none(request: tuple[Any, ...]) -> LoadedKernel | None:
    try:
        kernel, pipeline = load(*request)
        pipeline.max_group_size  # noqa: B018  It waits for Metal, which compiles on its own threads.
    except Exception as error:
        message = f"a fused kernel could not be compiled, so its calls run one by one: {error}"
        # A filter may make a warning an error, which no caller is here to receive.
        with contextlib.suppress(RuntimeWarning):
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        return None
    return kernel, pipeline


_COMPILER = BackgroundCompiler()
load_later, wait_for_compiler = _COMPILER.submit, _COMPILER.wait
atexit.register(_COMPILER.close)
# A child would inherit the locks of a compilation, and no thread to release them.
os.register_at_fork(before=_COMPILER.wait)
