"""numetal and its peers on one device, behind one small interface."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

import numetal as nm
from numetal._benchmark.contenders import Contender

OURS = "numetal"


@dataclass(frozen=True)
class Peer:
    name: str
    xp: Any
    put: Callable[[np.ndarray], Any]
    get: Callable[[Any], np.ndarray]
    finish: Callable[[Any], object]
    # A lazy library would skip each result that is dropped unread.
    start: Callable[[Any], object] | None = None

    def contender(self, function: Callable[..., Any], *arguments: Any, name: str = "") -> Contender:
        call = partial(function, *arguments)
        start = self.start

        def started() -> Any:
            assert start
            start(result := call())
            return result

        return Contender(name or self.name, started if start else call, self.finish, self.get)


class Absent(Exception):
    """A peer is not installed, or cannot use the device."""


NUMPY = Peer("NumPy", np, np.array, np.asarray, lambda _: None)


def kind_of(device: nm.Device) -> str:
    return device.id.partition(":")[0]


def numetal_on(device: nm.Device) -> Peer:
    put = partial(nm.asarray, device=device)
    return Peer(OURS, nm, put, np.array, lambda _: device.synchronize(), nm.evaluate)


def _imported(module: str) -> Any:
    if not find_spec(module.partition(".")[0]):
        raise Absent("is not installed")
    return import_module(module)


def mlx_on(device: nm.Device) -> Peer:
    # MLX is reported to multiply float32 matrices with fewer digits on an M5, unless told not to.
    os.environ.setdefault("MLX_ENABLE_TF32", "0")
    mx, kind = _imported("mlx.core"), kind_of(device)
    if kind == "cpu":
        mx.set_default_device(mx.cpu)
    elif hasattr(mx, kind) and getattr(mx, kind).is_available():
        index = int(device.id.removeprefix("cuda:")) if kind == "cuda" else 0
        mx.set_default_device(mx.Device(mx.gpu, index))
    else:
        raise Absent(f"has no {kind} device here")
    return Peer("MLX", mx, mx.array, np.array, mx.eval, mx.async_eval)


def pytorch_on(device: nm.Device) -> Peer:
    torch, kind = _imported("torch"), kind_of(device)
    backend, place = {
        "cpu": (torch.cpu, "cpu"),
        "cuda": (torch.cuda, device.id),
        "metal": (torch.mps, "mps"),
    }[kind]
    if not (torch.backends.mps if kind == "metal" else backend).is_available():
        raise Absent(f"has no {kind} device here")
    if kind == "cuda":
        backend.set_device(place)
    return Peer(
        "PyTorch",
        torch,
        partial(torch.tensor, device=place),
        lambda tensor: tensor.cpu().numpy(),
        lambda _: backend.synchronize(),
    )
