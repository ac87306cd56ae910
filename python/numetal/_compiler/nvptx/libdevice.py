"""Finds libdevice, NVIDIA's maths library, in its wheel or in the CUDA toolkit."""

import importlib.util
import os
from pathlib import Path

from numetal._compiler.extras import INSTALL_LIBDEVICE
from numetal._errors import DeviceError


def find_libdevice() -> Path:
    wheels = importlib.util.find_spec("nvidia")
    roots = [Path(p, "cu13") for p in wheels.submodule_search_locations or ()] if wheels else []
    roots.append(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")))
    for root in roots:
        if (path := root / "nvvm" / "libdevice" / "libdevice.10.bc").is_file():
            return path
    raise DeviceError(
        f"this kernel's maths functions need NVIDIA's libdevice: run `{INSTALL_LIBDEVICE}`, "
        "or set CUDA_HOME to a CUDA toolkit"
    )
