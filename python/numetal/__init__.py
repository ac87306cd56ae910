"""Apple Metal compute for NumPy users. The same kernels run on CPUs and NVIDIA GPUs."""

import os as _os

from numetal import _checker, _old_pickles, linalg, random
from numetal import _functions as ops
from numetal._arrays.array import Array
from numetal._benchmark.timing import benchmark
from numetal._checker import check
from numetal._errors import (
    ArgumentError,
    CompileError,
    DeviceError,
    Error,
    Finding,
    KernelFault,
    KernelWarning,
    OutOfMemoryError,
)
from numetal._functions import *  # noqa: F403
from numetal._runtime.arguments.conversion import ThreadgroupMemory
from numetal._runtime.completion import Completion
from numetal._runtime.device import Device, capture, device, devices
from numetal._runtime.kernel import Kernel
from numetal._runtime.library import Library
from numetal._runtime.profile import profile
from numetal._runtime.texture import Sampler, Texture

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "Array",
    "CompileError",
    "Completion",
    "Device",
    "DeviceError",
    "Error",
    "Finding",
    "Kernel",
    "KernelFault",
    "KernelWarning",
    "Library",
    "OutOfMemoryError",
    "Sampler",
    "Texture",
    "ThreadgroupMemory",
    "benchmark",
    "capture",
    "check",
    "device",
    "devices",
    "linalg",
    "profile",
    "random",
]

# Tracebacks and pickles then use the public names, so the private modules are free to change.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__

__all__ += ops.__all__  # type: ignore[attr-defined]

_old_pickles.install()

if _os.environ.get("NUMETAL_CHECK", "0") not in ("", "0"):
    _checker.check_always()
