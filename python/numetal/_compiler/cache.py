"""The disk cache. An entry is a JSON record, and perhaps a file. Each carries its own digest.

Both are written under another name and then renamed, so processes never wait for each other. An
entry that does not match its digest is a miss.
"""

import contextlib
import functools
import hashlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from numetal._compiler import eviction

Record = dict[str, Any]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def key(*parts: object) -> str:
    return _digest(ascii(parts).encode())


def directory() -> Path:
    if chosen := os.environ.get("NUMETAL_CACHE_DIR"):
        return Path(os.path.abspath(chosen))
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(default), "numetal")


@functools.cache
def _temporary_directory(unwritable: Path) -> Path:
    """A directory that lasts as long as this process, for when the cache cannot be written."""
    import atexit
    import shutil
    import tempfile
    import warnings

    warnings.warn(
        f"cannot write to the kernel cache {unwritable}, so every run compiles afresh; "
        "set NUMETAL_CACHE_DIR to a writable directory",
        RuntimeWarning,
        stacklevel=2,
    )
    path, owner = tempfile.mkdtemp(prefix="numetal-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(path, ignore_errors=True)

    return Path(path)


def _is_intact(path: Path, data: bytes) -> bool:
    """Whether these contents match their digest, which also shows that we wrote them."""
    if path.suffix != ".record":
        return _digest(data) == path.stem
    digest, _, text = data.partition(b"\n")
    return digest == _digest(text).encode()


def _read(path: Path) -> bytes:
    with eviction.open_used(path) as file:
        data = file.read()
    if not _is_intact(path, data):
        raise OSError(f"{path} is damaged")
    return data


def fetch(key: str) -> Record | None:
    """The record, with the path of its file under "path". Load it before it can be evicted."""
    folder = directory()
    try:
        record = json.loads(_read(folder / f"{key}.record").partition(b"\n")[2])
        if "file" in record:
            _read(path := folder / record["file"])
            record["path"] = str(path)
    except OSError:
        return None
    return record


def keep(path: str) -> bool:
    """Counts as a use of a file that was fetched earlier. Returns whether it is still there."""
    try:
        with eviction.open_used(Path(path)):
            return True
    except OSError:
        return False


def _write(path: Path, data: bytes) -> None:
    partial = path.with_name(f"{path.name}.{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _store_in(folder: Path, key: str, record: Record, data: bytes, suffix: str) -> Record:
    # What is cached is native code, which nobody else should be able to replace.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if data:
        record = {**record, "file": _digest(data) + suffix}
        _write(folder / record["file"], data)
    text = json.dumps(record).encode()
    _write(folder / f"{key}.record", _digest(text).encode() + b"\n" + text)
    if eviction.is_due(len(data), len(text)):
        with contextlib.suppress(OSError):
            eviction.trim(folder, _is_intact)
    return {**record, "path": str(folder / record["file"])} if data else record


def store(key: str, record: Record, data: bytes = b"", suffix: str = "") -> Record:
    """Returns what `fetch` would."""
    try:
        return _store_in(directory(), key, record, data, suffix)
    except OSError:
        return _store_in(_temporary_directory(directory()), key, record, data, suffix)
