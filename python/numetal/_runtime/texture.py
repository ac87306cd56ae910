"""Textures and samplers."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numetal import _core
from numetal._errors import ArgumentError
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.device import Device, resolve_device
from numetal._runtime.host_data import plain_array

if TYPE_CHECKING:
    from numetal._arrays.array import Array

# In the order of the enums in src/core/memory/formats.h.
_ENCODINGS = ("unorm", "uint", "sint", "float")
_ADDRESS_MODES = ("clamp_to_edge", "clamp_to_zero", "repeat", "mirrored_repeat")
# Metal's limit for each axis, in NumPy's order.
_LIMITS = {
    "1d": {"width": 16384},
    "2d": {"height": 16384, "width": 16384},
    "2d_array": {"layers": 2048, "height": 16384, "width": 16384},
    "3d": {"depth": 2048, "height": 2048, "width": 2048},
}
_BLIT_ALIGNMENT = 16  # A blit starts on a whole pixel, and the largest pixel has 16 bytes.


class _Format(NamedTuple):
    encoding: str
    channels: int
    bits: int

    @property
    def dtype(self) -> np.dtype:
        stored = {"sint": "int", "float": "float"}.get(self.encoding, "uint")
        return np.dtype(f"{stored}{self.bits}")


_FORMATS = {
    f"{channels}{bits}{encoding}": _Format(encoding, len(channels), bits)
    for channels in ("r", "rg", "rgba")
    for encoding, widths in zip(
        _ENCODINGS, ((8, 16), (8, 16, 32), (8, 16, 32), (16, 32)), strict=True
    )
    for bits in widths
} | {"bgra8unorm": _Format("unorm", 4, 8)}

_ADD_ALPHA = (
    "Metal has no three-channel format, so add alpha, for example with "
    "np.insert(np.asarray(rgb), 3, opaque, axis=-1), where opaque is 255 for 8 bits or 1 for "
    "floats, and use an rgba format"
)


def _format_named(name: str) -> _Format:
    if isinstance(name, str) and name in _FORMATS:
        return _FORMATS[name]
    if isinstance(name, str) and name.replace("rgb", "rgba") in _FORMATS:
        raise ArgumentError(f"there is no format {name!r}: {_ADD_ALPHA}")
    raise ArgumentError(f"there is no format {name!r}; choose from {', '.join(_FORMATS)}")


def _checked_axes(shape: Any, kind: str) -> dict[str, int]:
    if not isinstance(kind, str) or kind not in _LIMITS:
        raise ArgumentError(f"a texture's kind is one of {', '.join(_LIMITS)}, not {kind!r}")
    limits = _LIMITS[kind]
    extents = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if len(extents) != len(limits):
        raise ArgumentError(
            f"a {kind} texture's shape is ({', '.join(limits)}), without channels, but got "
            f"{extents}; change the shape or kind="
        )
    for (axis, limit), extent in zip(limits.items(), extents, strict=True):
        if not isinstance(extent, int | np.integer) or not 1 <= extent <= limit:
            raise ArgumentError(
                f"a {kind} texture's {axis} is an int from 1 to {limit}, but got {extent!r}; "
                "split larger images into tiles, or use an Array"
            )
    return dict(zip(limits, map(int, extents), strict=True))


@public
class Texture:
    """An image on a device, for a kernel's texture parameter. It starts as zeros.

    `kind` is "1d", "2d", "2d_array" or "3d". `shape` is in NumPy's order, without channels:
    (width,), (height, width), (layers, height, width) or (depth, height, width). `format` is "r",
    "rg" or "rgba", then the bits and the encoding, as in "rgba8unorm", "r16uint" or "rg32float"; or
    it is "bgra8unorm". `device` defaults to the current one, and `storage` to what suits it.

    Raises ArgumentError for an unknown format or kind, or a shape outside Metal's limits.

    >>> texture = nm.Texture((2, 3), "rgba8unorm")
    >>> texture.extent
    (3, 2, 1)
    >>> texture.numpy().shape
    (2, 3, 4)
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        format: str,
        *,
        kind: str = "2d",
        device: Device | str | None = None,
        storage: str | None = None,
    ) -> None:
        self._allocate(shape, format, kind, resolve_device(device), storage)
        self._native.copy_from(memory.zeros(self.device, self._pixels, self.dtype, "private"))

    @classmethod
    def from_array(
        cls,
        array: "np.ndarray | Array",
        format: str,
        *,
        kind: str = "2d",
        device: Device | str | None = None,
        storage: str | None = None,
    ) -> "Texture":
        """A texture that holds a copy of `array`, by default on an Array's own device.

        The array has the format's stored dtype, such as uint8 for "rgba8unorm". Its last axis is
        the channels, unless the format has only one. Otherwise this raises ArgumentError.
        """
        if isinstance(array, _core.ArrayBase):
            device = device or array.device
        else:
            array = plain_array(array)
        has_channels = _format_named(format).channels > 1 or _is_rgb(array, kind)
        texture = cls.__new__(cls)
        shape = array.shape[:-1] if has_channels else array.shape
        texture._allocate(shape, format, kind, resolve_device(device), storage)
        texture.write(array)
        return texture

    @property
    def extent(self) -> tuple[int, int, int]:
        """(width, height, depth), for `threads=`. Layers are not depth."""
        return self._axes["width"], self._axes.get("height", 1), self._axes.get("depth", 1)

    @property
    def layers(self) -> int:
        """The number of images in a "2d_array", and 1 for any other kind."""
        return self._axes.get("layers", 1)

    @property
    def shape(self) -> tuple[int, ...]:
        """Its size in NumPy's order, without channels."""
        return tuple(self._axes.values())

    @property
    def format(self) -> str:
        return self._format

    @property
    def kind(self) -> str:
        return self._kind

    @property
    def dtype(self) -> np.dtype:
        """The dtype of its stored values."""
        return _FORMATS[self._format].dtype

    @property
    def device(self) -> Device:
        return self._device

    @property
    def storage(self) -> str:
        """Its storage mode: "shared", "managed" or "private". It may differ from that asked for."""
        return self._native.storage

    def write(self, array: "np.ndarray | Array") -> None:
        """Replace all of its stored values.

        Raises ArgumentError unless `array` has the shape and dtype that `numpy()` returns, and is
        an ndarray or is on the texture's device.
        """
        if not isinstance(array, _core.ArrayBase):
            array = plain_array(array)
            array = array.astype(array.dtype.newbyteorder("="), copy=False)
        self._check_pixels(array)
        if isinstance(array, np.ndarray):
            self._native.upload(np.ascontiguousarray(array))
            return
        if array.device is not self.device:
            raise ArgumentError(
                f"the array is on {array.device.id} and the texture on {self.device.id}; move the "
                f"array with to_device('{self.device.id}')"
            )
        blittable = memory.is_contiguous(array) and memory.offset(array) % _BLIT_ALIGNMENT == 0
        self._native.copy_from(array if blittable else array.copy())

    def numpy(self) -> np.ndarray:
        """A copy of its stored values, with a last axis if it has several channels. It waits."""
        pixels = np.empty(self._pixels, self.dtype)
        self._native.download(pixels)
        return pixels

    def to_array(self) -> "Array":
        """As `numpy()`, but an Array, which is copied without leaving the device."""
        pixels = memory.empty(self.device, self._pixels, self.dtype)
        self._native.copy_to(pixels)
        return pixels

    def to_device(self, device: Device | str) -> "Texture":
        """This texture if it is on that device, or else a copy there."""
        if resolve_device(device) is self.device:
            return self
        return Texture.from_array(self.numpy(), self.format, kind=self.kind, device=device)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Texture cannot be pickled; pickle its numpy() instead")

    def __repr__(self) -> str:
        return f"<Texture {self.kind} {self.shape} {self.format} on {self.device.id}>"

    def _allocate(
        self, shape: Any, format: str, kind: str, device: Device, storage: str | None
    ) -> None:
        encoding, channels, bits = _format_named(format)
        self._axes = _checked_axes(shape, kind)
        self._format, self._kind, self._device = format, kind, device
        self._pixels = (*self.shape, channels) if channels > 1 else self.shape
        pixel_format = _ENCODINGS.index(encoding), channels, bits, format.startswith("bgra")
        storage = memory.as_storage(storage)
        self._native = _core.Texture(
            device._native, kind, *pixel_format, self.extent, self.layers, storage
        )

    def _check_pixels(self, array: Any) -> None:
        if array.shape not in (self._pixels, (*self._pixels, 1)):
            remedy = _ADD_ALPHA if _is_rgb(array, self.kind) else "reshape it, or change the format"
            raise ArgumentError(
                f"this {self.format} texture takes shape {self._pixels}, but got {array.shape}; "
                + remedy
            )
        if array.dtype != self.dtype:
            scale = " after scaling to its full range" if "unorm" in self.format else ""
            raise ArgumentError(
                f"{self.format} stores {self.dtype}, but got an array of {array.dtype}; convert it "
                f"with astype(nm.{self.dtype}){scale}, or change the format"
            )


def _is_rgb(array: Any, kind: str) -> bool:
    return array.ndim == len(_LIMITS.get(str(kind), ())) + 1 and array.shape[-1] == 3


@public
@dataclass(frozen=True)
class Sampler:
    """The argument for a kernel's `sampler` parameter. One Sampler serves every device.

    `filter` is "nearest" or "linear". `address` says what lies outside the texture:
    "clamp_to_edge", "clamp_to_zero", "repeat" or "mirrored_repeat". Coordinates run from 0 to 1 if
    `normalized`, and otherwise count pixels, which only the two clamping modes allow.

    Raises ArgumentError for any other value.
    """

    filter: str = "nearest"
    address: str = "clamp_to_edge"
    normalized: bool = True

    def __post_init__(self) -> None:
        if self.filter not in ("nearest", "linear"):
            raise ArgumentError(f"filter is 'nearest' or 'linear', not {self.filter!r}")
        if self.address not in _ADDRESS_MODES:
            raise ArgumentError(
                f"address is one of {', '.join(_ADDRESS_MODES)}, not {self.address!r}"
            )
        if not self.normalized and not self.address.startswith("clamp"):
            raise ArgumentError(
                f"Metal allows {self.address} only with normalised coordinates; use "
                "normalized=True, or a clamping address mode"
            )

    def _native_on(self, device: Device) -> _core.Sampler:
        return _native_sampler(self, device)


@functools.cache
def _native_sampler(sampler: Sampler, device: Device) -> _core.Sampler:
    address = _ADDRESS_MODES.index(sampler.address)
    return _core.Sampler(
        device._native, sampler.filter == "linear", address, bool(sampler.normalized)
    )
