"""The array libraries that numetal is compared with, on each kind of device."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

import numetal as nm
from numetal._benchmark.libraries import NUMPY, Absent, Peer, mlx_on, pytorch_on

from .harness import JAX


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


def jax_on(device: nm.Device) -> Iterator[Peer]:
    """JAX, if it is installed and can use the device."""
    # Otherwise it takes three quarters of a GPU's memory at once.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    kind, _, index = device.id.partition(":")
    if kind == "metal" or not (jax := installed("jax")):
        return
    try:
        place = jax.devices(kind)[int(index) if kind == "cuda" else 0]
    except RuntimeError:
        return
    put = partial(jax.device_put, device=place)
    yield Peer(JAX, jax.numpy, put, np.asarray, jax.block_until_ready)
