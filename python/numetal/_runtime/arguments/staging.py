"""Copies of a launch's ndarrays on the device, where it does not use their memory in place."""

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
    """What its elements are compared as. Bytes would serve too, but are far slower to merge."""
    is_number = array.dtype.kind in "iufc" and array.itemsize <= 8
    return np.dtype(f"u{array.itemsize if is_number else 1}")


class Staging(contextlib.ExitStack):
    """Threads may share an ndarray as they could if it were wrapped: their launches take
    turns with it, and only the elements that a kernel changed are written back."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._device = device
        self._copies: dict[tuple[int, int], _Copy] = {}
        self._written: set[tuple[int, int]] = set()

    def copy_of(self, array: np.ndarray, writable: bool) -> _core.ArrayBase:
        """Of a contiguous array. The same bytes get the same copy."""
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
