"""Binary files and buffers, through NumPy's readers and writers. A stored dtype is kept."""

from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from numetal._arrays.array import Array
from numetal._functions.host.text import device_of, fromfile_as_text
from numetal._functions.host.transfer import IN_NUMPY, fits_device, from_host, to_host
from numetal._functions.raw_layouts import dtype_of_bytes
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.device import Device, DeviceLike, resolve_device, traits_of


class _Archive(NpzFile):
    """An .npz file whose arrays are copied to a device as they are looked up."""

    _device: Device

    @classmethod
    def convert(cls, archive: Any, device: Device) -> "_Archive":
        # In place, since the object owns the open file, and closes it when it is collected.
        archive.__class__, archive._device = cls, device  # noqa: SLF001
        return archive

    def __getitem__(self, key: str, /) -> Any:
        return from_host(super().__getitem__(key), self._device)


@public(host=IN_NUMPY)
def load(
    file: Any,
    mmap_mode: Any = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: Any = "ASCII",
    *,
    device: DeviceLike = None,
    **options: Any,
) -> Array | NpzFile:
    """The array in an .npy file, or a mapping of those in an .npz file, in their stored dtypes.

    What no device can hold, such as strings, stays an ndarray. With `mmap_mode`, an .npy file stays
    on the disk as NumPy's memmap, and any function takes slices of that.
    """
    target = resolve_device(device)
    data = np.load(file, mmap_mode, allow_pickle, fix_imports, encoding, **options)
    if isinstance(data, NpzFile):
        return _Archive.convert(data, target)
    return from_host(data, target) if isinstance(data, np.ndarray) else data


@public(host=IN_NUMPY)
def save(file: Any, arr: Any, allow_pickle: bool = True) -> None:
    """Write an array to an .npy file, which NumPy reads too."""
    np.save(file, to_host(arr), allow_pickle)


@public(host=IN_NUMPY)
def savez(file: Any, *args: Any, **kwds: Any) -> None:
    """Write several arrays to an .npz file, under their keywords or as arr_0, arr_1 and so on."""
    np.savez(file, *to_host(args), **to_host(kwds))


@public(host=IN_NUMPY)
def savez_compressed(file: Any, *args: Any, **kwds: Any) -> None:
    """Write several arrays to a compressed .npz file, named as for `savez`."""
    np.savez_compressed(file, *to_host(args), **to_host(kwds))


@public(host=IN_NUMPY)
def fromfile(
    file: Any,
    dtype: Any = float,
    count: int = -1,
    sep: str = "",
    offset: int = 0,
    *,
    like: Any = None,
    device: DeviceLike = None,
) -> Array:
    """A vector of a file's raw bytes, or of its numbers as text if `sep` separates them.

    Raw bytes are float64 unless `dtype` is given, under either default float, with a warning under
    float32. Text has the default float.
    """
    target = device_of(like, device)
    if sep:
        return fromfile_as_text(file, dtype, count, sep, offset, target)
    dtype = dtype_of_bytes("fromfile", dtype)
    return from_host(np.fromfile(file, dtype, count, offset=offset), target)


@public(host=IN_NUMPY)
def frombuffer(
    buffer: Any,
    dtype: Any = float,
    count: int = -1,
    offset: int = 0,
    *,
    like: Any = None,
    device: DeviceLike = None,
) -> Array:
    """A vector of a buffer's bytes, which are float64 unless `dtype` is given, as for `fromfile`.

    It shares a writable buffer's memory if the device can use host memory. Otherwise it is a copy.
    """
    target = device_of(like, device)
    dtype = dtype_of_bytes("frombuffer", dtype)
    data = np.frombuffer(
        buffer.numpy() if isinstance(buffer, Array) else buffer, dtype, count, offset
    )
    if fits_device(data) and data.dtype.isnative and data.flags.writeable and data.size:
        if (shared := memory.viewed_by(target, data)) is not None:
            return shared
        if traits_of(target).wraps_host_memory:
            return memory.adopt(target, data)
    return from_host(data, target)
