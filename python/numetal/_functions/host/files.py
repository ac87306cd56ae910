"""Binary files and buffers, through NumPy's readers and writers. A stored dtype is kept."""

from collections.abc import Iterator, Mapping
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import keeps_double, means_default_float
from numetal._functions.host.text import device_of, fromfile_as_text
from numetal._functions.host.transfer import fits_device, from_host, to_host
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.caller import warn_caller
from numetal._runtime.device import Device, DeviceLike, resolve_device, traits_of

if TYPE_CHECKING:
    from zipfile import ZipFile


@public(module="numetal.types")
class NpzFile(Mapping[str, Any]):
    """The arrays of an .npz file by name, as `load` returns them.

    Each is read and copied to the device when it is looked up. `files` lists the names, and
    `f.name` is another way to look one up. Call `close()`, or use a `with` statement.
    """

    def __init__(self, archive: np.lib.npyio.NpzFile, device: Device) -> None:
        self._archive, self._device = archive, device
        self.files: list[str] = archive.files

    def __getitem__(self, name: str) -> Any:
        return from_host(self._archive[name], self._device)

    def __contains__(self, name: object) -> bool:
        return name in self._archive  # Mapping's would read the array.

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __enter__(self) -> "NpzFile":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return repr(self._archive)

    @property
    def f(self) -> "_Members":
        """The arrays as attributes."""
        return _Members(self)

    @property
    def zip(self) -> "ZipFile | None":
        """The ZipFile that holds the arrays, or None once it is closed."""
        return self._archive.zip

    @property
    def fid(self) -> IO[str] | None:
        """The open file, if `load` opened it."""
        return self._archive.fid

    def close(self) -> None:
        """Close the file."""
        self._archive.close()


class _Members:
    def __init__(self, archive: NpzFile) -> None:
        self._archive = archive

    def __getattr__(self, name: str) -> Any:
        if name not in self._archive:
            raise AttributeError(f"the archive has no {name!r}, only {self._archive.files}")
        return self._archive[name]

    def __dir__(self) -> list[str]:
        return self._archive.files


@public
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
    if isinstance(data, np.lib.npyio.NpzFile):
        return NpzFile(data, target)
    return from_host(data, target) if isinstance(data, np.ndarray) else data


@public
def save(file: Any, arr: Any, allow_pickle: bool = True) -> None:
    """Write an array to an .npy file, which NumPy reads too."""
    np.save(file, to_host(arr), allow_pickle)


@public
def savez(file: Any, *args: Any, **kwds: Any) -> None:
    """Write several arrays to an .npz file, under their keywords or as arr_0, arr_1 and so on."""
    np.savez(file, *to_host(args), **to_host(kwds))


@public
def savez_compressed(file: Any, *args: Any, **kwds: Any) -> None:
    """Write several arrays to a compressed .npz file, named as for `savez`."""
    np.savez_compressed(file, *to_host(args), **to_host(kwds))


def _warn_if_size_is_unsaid(name: str, dtype: Any) -> None:
    """Raw bytes do not say their dtype, and the program may have written them as our default."""
    if means_default_float(dtype) and not keeps_double():
        warn_caller(
            f"{name} reads these bytes as {np.dtype(dtype)}, as NumPy does, but numetal's default "
            "float is float32; pass the dtype that they were written with"
        )


@public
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
    _warn_if_size_is_unsaid("fromfile", dtype)
    return from_host(np.fromfile(file, dtype, count, offset=offset), target)


@public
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
    _warn_if_size_is_unsaid("frombuffer", dtype)
    data = np.frombuffer(
        buffer.numpy() if isinstance(buffer, Array) else buffer, dtype, count, offset
    )
    if fits_device(data) and data.dtype.isnative and data.flags.writeable and data.size:
        if (shared := memory.viewed_by(target, data)) is not None:
            return shared
        if traits_of(target).wraps_host_memory:
            return memory.adopt(target, data)
    return from_host(data, target)
