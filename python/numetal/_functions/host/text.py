"""Text files, strings and iterators, through NumPy's parsers.

NumPy parses in double precision. The result is then rounded to the default float, unless the caller
named a dtype.
"""

import codecs
import os
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import keeps_double, means_default_float
from numetal._functions.creation.arrays import device_like
from numetal._functions.host.transfer import IN_NUMPY, from_host, to_host
from numetal._registry import public
from numetal._runtime.device import Device, DeviceLike, resolve_device

# UTF-8, less the byte order mark with which Excel and Notepad start a file.
_UTF8 = "utf-8-sig"


def device_of(like: Any, device: DeviceLike) -> Device:
    return resolve_device(device_like(like, device))


def _codec(encoding: str | None) -> str:
    is_utf8 = encoding is None or (encoding != "bytes" and codecs.lookup(encoding).name == "utf-8")
    return _UTF8 if is_utf8 else str(encoding)


def _parsed(data: Any, dtype: Any, device: Device) -> Any:
    return from_host(data, device, doubles=keeps_double() or not means_default_float(dtype))


@public(host=IN_NUMPY)
def loadtxt(
    fname: Any,
    dtype: Any = float,
    comments: Any = "#",
    delimiter: Any = None,
    converters: Any = None,
    skiprows: int = 0,
    usecols: Any = None,
    unpack: bool = False,
    ndmin: Any = 0,
    encoding: str | None = None,
    max_rows: int | None = None,
    *,
    quotechar: str | None = None,
    like: Any = None,
    device: DeviceLike = None,
) -> Array:
    """The table of numbers in a text file, of the default float unless `dtype` is given.

    The options are NumPy's. A file is UTF-8, with or without a byte order mark, unless `encoding`
    names another. Strings and dates, which no device holds, stay in an ndarray.

    >>> nm.loadtxt(["x,y", "1,2.5"], delimiter=",", skiprows=1).tolist()
    [1.0, 2.5]
    """
    target = device_of(like, device)
    layout = comments, delimiter, converters, skiprows, to_host(usecols), unpack, ndmin
    data = np.loadtxt(fname, dtype, *layout, _codec(encoding), max_rows, quotechar=quotechar)
    return _parsed(data, dtype, target)


@public(host=IN_NUMPY)
def genfromtxt(
    fname: Any,
    dtype: Any = float,
    *args: Any,
    encoding: str | None = None,
    like: Any = None,
    device: DeviceLike = None,
    **options: Any,
) -> Array:
    """The table in a text file that may have gaps, which become NaN or `filling_values`.

    The options are NumPy's, and dtypes and encodings are as for `loadtxt`. With `usemask=True` the
    result is NumPy's masked array.
    """
    target = device_of(like, device)
    options["encoding"] = _codec(encoding)
    data = np.genfromtxt(fname, dtype, *to_host(args), **to_host(options))
    return _parsed(data, dtype, target)


@public(host=IN_NUMPY)
def fromregex(
    file: Any, regexp: Any, dtype: Any, encoding: str | None = None, *, device: DeviceLike = None
) -> Array:
    """A record for each match of `regexp` in a text file, with a field of `dtype` for each group.

    Encodings, and fields of strings, are as for `loadtxt`.
    """
    target = resolve_device(device)
    return from_host(np.fromregex(file, regexp, dtype, _codec(encoding)), target)


@public(host=IN_NUMPY)
def fromstring(
    string: str | bytes,
    dtype: Any = float,
    count: int = -1,
    *,
    sep: str = "",
    like: Any = None,
    device: DeviceLike = None,
) -> Array:
    """A vector of the numbers between each `sep`, of the default float unless `dtype` is given."""
    if not sep:
        raise ValueError("fromstring needs sep=, such as ' ' or ','; for raw bytes, use frombuffer")
    return _parsed(np.fromstring(string, dtype, count, sep=sep), dtype, device_of(like, device))


def fromfile_as_text(
    file: Any, dtype: Any, count: int, sep: str, offset: int, device: Device
) -> Array:
    if isinstance(file, str | bytes | os.PathLike):
        with open(file, "rb") as opened:
            # NumPy's fromfile takes no encoding.
            if opened.peek(len(codecs.BOM_UTF8)).startswith(codecs.BOM_UTF8):
                opened.seek(len(codecs.BOM_UTF8))
            return fromfile_as_text(opened, dtype, count, sep, offset, device)
    return _parsed(np.fromfile(file, dtype, count, sep, offset), dtype, device)


@public(host=IN_NUMPY)
def fromiter(
    iter: Any, dtype: Any, count: int = -1, *, like: Any = None, device: DeviceLike = None
) -> Array:
    """A vector of an iterable's values, or of the first `count`.

    Each value that is an Array waits for its device. `stack` joins Arrays without waiting.
    """
    target = device_of(like, device)
    return _parsed(np.fromiter(to_host(iter), dtype, count), dtype, target)


@public(host=IN_NUMPY)
def savetxt(
    fname: Any,
    X: Any,
    fmt: Any = "%.18e",
    delimiter: str = " ",
    newline: str = "\n",
    header: str = "",
    footer: str = "",
    comments: str = "# ",
    encoding: str | None = None,
) -> None:
    """Write a vector or a matrix to a text file, one row to a line."""
    np.savetxt(fname, to_host(X), fmt, delimiter, newline, header, footer, comments, encoding)
