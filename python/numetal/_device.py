"""Devices, and which of them is current."""

import atexit
import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from numetal import _core, portable
from numetal._completion import Completion, run_pending_callbacks
from numetal._errors import DeviceError


class Limits(NamedTuple):
    max_buffer_bytes: int
    max_group_size: int
    max_threadgroup_bytes: int


class Stats(NamedTuple):
    """A snapshot of a device's counters."""

    dispatches: int
    command_buffers: int
    bytes_uploaded: int
    bytes_downloaded: int
    bytes_in_use: int
    bytes_cached: int


_entered: ContextVar[tuple["Device", ...]] = ContextVar("numetal_device", default=())


class Device:
    """A GPU or the CPU. Get one from `devices()` or `device()`; `with` makes it current."""

    def __init__(self, native: _core.Device) -> None:
        self._native = native
        self._traits = traits = native.traits
        self.id = traits.id
        self.name = traits.name
        self.unified_memory = traits.unified_memory
        self.low_power = traits.low_power
        self.headless = traits.headless
        self.removable = traits.removable
        self.limits = Limits(
            traits.max_buffer_bytes, traits.max_group_size, traits.max_threadgroup_bytes
        )
        self._staging_lock = threading.RLock()
        native.set_facade(self)

    def synchronize(self) -> None:
        """Wait for all queued work. Raises a failure that no call has raised yet."""
        self._native.synchronize()

    def completion(self) -> Completion:
        """A Completion for all that is queued so far."""
        return self._native.completion()

    def empty_cache(self) -> None:
        """Free the memory that dead arrays left for reuse."""
        self._native.empty_cache()

    def stats(self) -> Stats:
        return Stats(**self._native.stats())

    @functools.cached_property
    def _has_int64(self) -> bool:
        """Asked only when it matters, since Metal compiles and runs a kernel to find out."""
        return self._native.supports_int64()

    def __enter__(self) -> "Device":
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (self.id,)

    def __repr__(self) -> str:
        return f"<Device {self.id}: {self.name}>"


_opened: dict[str, Device] = {}
_opening = threading.Lock()


def _by_id() -> dict[str, Device]:
    with _opening:
        if not _opened:
            # A Mac has Metal, so it lists the CPU only if the optional compiler is installed.
            metal_only = sys.platform == "darwin" and not portable.available()
            for native in _core.open_devices():
                if native.traits.target == "msl" or not metal_only:
                    _opened[native.traits.id] = Device(native)
    return _opened


def devices() -> list[Device]:
    """Every device, best first."""
    return list(_by_id().values())


def find_device(id: str) -> Device | None:
    """The device with this id, if the machine has it."""
    known = _by_id()
    return known.get(id, known.get(f"{id}:0"))


def device(id: "Device | str | None" = None) -> Device:
    """The device with this id, or the current one."""
    if isinstance(id, Device):
        return id
    origin = ""
    if id is None:
        if entered := _entered.get():
            return entered[-1]
        id, origin = os.environ.get("NUMETAL_DEVICE") or None, " (from NUMETAL_DEVICE)"
    elif not isinstance(id, str):
        raise TypeError(f"a device is a Device or an id such as 'cpu', not {id!r}")
    known = _by_id()
    found = next(iter(known.values()), None) if id is None else find_device(id)
    if found is None:
        remedy = f"choose from {', '.join(known)}" if known else "this machine has none"
        if "cpu" not in known:
            remedy += "; `pip install 'numetal[portable]'` adds the CPU"
        raise DeviceError(f"there is no device {id!r}{origin}: {remedy}")
    return found


resolve_device = device


@contextmanager
def capture(path: str | os.PathLike[str]) -> Iterator[None]:
    """Write the current Metal device's work inside the block to a .gputrace, for Xcode."""
    native = device()._native
    native.start_capture(os.fsencode(os.path.abspath(path)))
    try:
        yield
    finally:
        native.stop_capture()


@atexit.register
def _finish_queued_work() -> None:
    if _core.in_forked_child():
        return
    run_pending_callbacks()
    for opened in _opened.values():
        opened.completion()._finish()
