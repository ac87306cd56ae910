"""Warns of an ndarray that a loop sends to a discrete GPU again and again."""

import weakref

import numpy as np

from numetal._runtime.caller import warn_caller
from numetal._runtime.device import DeviceLike, resolve_device, traits_of

_SMALLEST_BYTES = 1 << 14  # An estimate: less than this crosses PCIe in the time of a launch.
_TIMES = 8

# By the id of the ndarray that owns the memory: the bytes sent so far, and a reference whose
# callback drops the entry. So `w.T` counts as `w`, and one pass over the rows of a table as once.
_sent: dict[int, tuple[float, weakref.ref]] = {}


def count_upload(operand: object, device: DeviceLike) -> None:
    if not isinstance(operand, np.ndarray) or operand.nbytes < _SMALLEST_BYTES:
        return
    if traits_of(resolve_device(device)).unified_memory:
        return
    owner = operand.base if isinstance(operand.base, np.ndarray) else operand
    key, forget = id(owner), _sent.pop
    sent, watch = _sent.get(key) or (0, weakref.ref(owner, lambda _: forget(key, None)))
    sent += min(operand.nbytes, owner.nbytes)
    is_due = sent >= _TIMES * max(owner.nbytes, _SMALLEST_BYTES)
    _sent[key] = -np.inf if is_due else sent, watch
    if is_due:
        warn_caller(
            "an ndarray operand is uploaded to the GPU by each call that it is given to. If it "
            "does not change, convert it once, before the loop, with numetal.asarray"
        )
