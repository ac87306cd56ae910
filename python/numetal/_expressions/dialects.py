"""Adapts the text of the built-in kernels to a device: its maths, its float64 and its int64."""

import re

from numetal._arrays.dtypes import TABLE
from numetal._errors import DeviceError
from numetal._runtime.builtin import BuiltinKernel, kernel_of_text
from numetal._runtime.device import Device, has_int64, has_native_float64, traits_of


def _types_needing(capability: str) -> str:
    return "|".join(info.msl for info in TABLE.values() if info.capability == capability)


_DOUBLE = re.compile(rf"\b(?:{_types_needing('float64')})\b")
_TYPE = re.compile(rf"\b(?:{_types_needing('int64')})\b")
_CAST = re.compile(rf"\b({_types_needing('int64')})\(")
# For costs. An estimate: at an M4 Pro's published rates a software addition costs seven of a
# float's steps, and a maths function takes as long as several.
_SOFT_FLOAT64_SLOWDOWN = 32
_MATHS = re.compile(r'#include "elementwise/(?:real|complex)_math.metal"')


def for_device(text: str, device: Device) -> str:
    """A generated source, before its includes are inlined, as this device can compile it."""
    return _with_int64(_with_float64(_with_maths(text, device), device), device)


def _with_maths(text: str, device: Device) -> str:
    """The C library and NVIDIA's need none of the guards in special_values.metal. A CPU that
    imitates a Mac's GPU keeps them."""
    traits = traits_of(device)
    follows_c = traits.host_libraries or traits.target.startswith("sm_")
    return "#define MATHS_FOLLOWS_C\n" + text if follows_c and _MATHS.search(text) else text


def _with_float64(text: str, device: Device) -> str:
    if not _DOUBLE.search(text):
        return text
    require_float64(device)
    native = "#define NUMETAL_NATIVE_FLOAT64\n" if has_native_float64(device) else ""
    return f'{native}#include "common/float64.metal"\n{text}'


def require_types(text: str, device: Device) -> None:
    """Raises if MSL that names these types cannot run on the device."""
    if _DOUBLE.search(text):
        require_float64(device)


def require_float64(device: Device) -> None:
    if not has_int64(device):
        raise DeviceError(
            f"{device.id} ({device.name}) has no 64-bit integers, so it can store and copy float64 "
            "and complex128 but cannot compute with them; convert on the host, as in "
            "nm.asarray(a.to_numpy(), dtype=nm.float32), or use another device"
        )


def slowdown(text: str, device: Device) -> int:
    """How many times more an operation may cost, in MSL that names these types, than a float's."""
    is_soft = _DOUBLE.search(text) and not has_native_float64(device)
    return _SOFT_FLOAT64_SLOWDOWN if is_soft else 1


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
