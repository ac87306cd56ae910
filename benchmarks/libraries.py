"""The array libraries that numetal is compared with, on each kind of device."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numetal as nm
from numetal._benchmark.libraries import NUMPY, Absent, Peer, mlx_on, pytorch_on


def installed(name: str) -> Any:
    """The module, or None."""
    return import_module(name) if find_spec(name) else None


def peers_of(device: nm.Device) -> Iterator[Peer]:
    kind, _, index = device.id.partition(":")
    if kind == "cpu":
        yield NUMPY
        return
    if kind == "cuda" and (cupy := installed("cupy")):
        cupy.cuda.Device(int(index)).use()
        stream = cupy.cuda.get_current_stream()
        yield Peer("CuPy", cupy, cupy.asarray, cupy.asnumpy, lambda _: stream.synchronize())
    for open_on in (mlx_on, pytorch_on) if kind == "metal" else (pytorch_on,):
        with suppress(Absent):
            yield open_on(device)
