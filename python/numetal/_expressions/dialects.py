"""Adapts the text of the built-in kernels to a device: its maths library, and its int64."""

import re

from numetal._arrays.dtypes import TABLE
from numetal._errors import DeviceError
from numetal._runtime.builtin import BuiltinKernel, kernel_of_text
from numetal._runtime.device import Device, has_int64, traits_of

_INT64_TYPES = "|".join(info.msl for info in TABLE.values() if info.capability == "int64")
_TYPE = re.compile(rf"\b(?:{_INT64_TYPES})\b")
_CAST = re.compile(rf"\b({_INT64_TYPES})\(")
_MATHS = re.compile(r'#include "elementwise/(?:real|complex)_math.metal"')


def for_device(text: str, device: Device) -> str:
    """A generated source, before its includes are inlined, as this device can compile it."""
    return _with_int64(_with_maths(text, device), device)


def _with_maths(text: str, device: Device) -> str:
    """The C library and NVIDIA's need none of the guards in special_values.metal. A CPU that
    imitates a Mac's GPU keeps them."""
    traits = traits_of(device)
    follows_c = traits.host_libraries or traits.target.startswith("sm_")
    return "#define MATHS_FOLLOWS_C\n" + text if follows_c and _MATHS.search(text) else text


def _with_int64(text: str, device: Device) -> str:
    """A GPU that has no 64-bit integers gets those of soft_int64.metal."""
    if not _TYPE.search(text) or has_int64(device):
        return text
    if "typedef long Index;" in text:
        raise DeviceError(
            f"{device.id} ({device.name}) has no 64-bit integers, so a call cannot reach across "
            "about 2**31 elements, or half that for a sort or a histogram; "
            "work on the array in parts, or use another device"
        )
    soft = _TYPE.sub(r"soft_\g<0>", _CAST.sub(r"convert<\1>(", text))
    return '#include "common/soft_int64.metal"\n' + soft


def builtin_kernel(device: Device, text: str, name: str) -> BuiltinKernel:
    """The includes of `text` are found in metal/kernels/. Kernels of one text share a library."""
    return kernel_of_text(for_device(text, device), name)
