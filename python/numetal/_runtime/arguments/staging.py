"""Copies a launch's ndarrays to the device and back, when it cannot use their memory in place.

Threads may launch on one ndarray at once, each writing its own elements. Plain copying would let
one thread's write-back undo another's results. So launches that stage a writable or a small ndarray
take turns, under the device's lock, and only the elements that a kernel changed are written back.
"""

import contextlib
from typing import NamedTuple

import numpy as np

from numetal import _core
from numetal._runtime import memory
from numetal._runtime.device import Device


class _Copy(NamedTuple):
    on_device: _core.ArrayBase
    host: np.ndarray
    sent: np.ndarray | None  # What it held when it was copied, if it may be written.


def _word_of(array: np.ndarray) -> np.dtype:
    """The integer type in which changes are found. Using bytes made a call four times slower."""
    is_number = array.dtype.kind in "iufc" and array.itemsize <= 8
    return np.dtype(f"u{array.itemsize if is_number else 1}")


class Staging(contextlib.ExitStack):
    """The copies for one launch. Leaving the `with` block releases the device's lock."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._device = device
        self._copies: dict[tuple[int, int], _Copy] = {}
        self._written: set[tuple[int, int]] = set()

    def copy_of(self, array: np.ndarray, writable: bool) -> _core.ArrayBase:
        """A contiguous array's copy on the device. Arrays over the same bytes share one."""
        extent = np.lib.array_utils.byte_bounds(array)
        host = array.reshape(-1).view(np.uint8)
        if extent not in self._copies:
            sent = None
            if writable or array.nbytes < self._device._traits.smallest_wrapped_bytes:
                self.enter_context(self._device._staging_lock)
                sent = host.copy()
            on_device = memory.upload(self._device, host if sent is None else sent)
            self._copies[extent] = _Copy(on_device, host, sent)
        if writable:
            # The bytes may also have been given through a read-only view.
            self._copies[extent] = self._copies[extent]._replace(host=host.view(_word_of(array)))
            self._written.add(extent)
        return self._copies[extent].on_device

    def write_back(self) -> None:
        for extent in self._written:
            on_device, host, sent = self._copies[extent]
            result = memory.download(on_device).view(host.dtype)
            np.copyto(host, result, where=True if sent is None else result != sent.view(host.dtype))
