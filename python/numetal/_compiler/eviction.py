"""Keeps the disk cache within its size, by deleting the files that were least recently used.

A file's modification time is that of its last use. `open_used` sets it and `_delete` reads it,
both under a non-blocking lock on the file. So a file that was opened stays at its path for
GRACE_SECONDS, which leaves time to load it. Once it is loaded, deleting it does no harm.
"""

import contextlib
import fcntl
import os
import random
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

# Both are estimates. The first trades disk space against compiling again. The second need only be
# far longer than the time between fetching a file and loading it.
MAX_BYTES = 1 << 30
GRACE_SECONDS = 600

# Listing a full cache is slow, so it is done once for each 64th of MAX_BYTES written, on average.
# Each write triggers it at random, so that processes need no shared counter. A trim frees eight
# 64ths, so the cache is unlikely to overflow before the next one. Neither value is tuned.
_TRIMS_FOR_EACH_FILL = 64
_FULLNESS_AFTER_TRIM = 7 / 8
_BLOCK_BYTES = 4096  # The usual block size of APFS and ext4.
_ENTRY = re.compile(r"[0-9a-f]{32}\.(?:record|so|ptx|pch|h)")
_ABANDONED = re.compile(rf"{_ENTRY.pattern}\.[0-9a-f]{{16}}\.partial")


@contextlib.contextmanager
def open_used(path: Path) -> Iterator[BinaryIO]:
    """Raises OSError if the file is missing, or is being deleted."""
    with path.open("rb") as file:
        _lock(file, fcntl.LOCK_SH)
        with contextlib.suppress(OSError):  # The cache may be read-only.
            os.utime(file.fileno())
        if not os.fstat(file.fileno()).st_nlink:
            raise FileNotFoundError(path)
        yield file


def _lock(file: BinaryIO, kind: int) -> None:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:  # Some file systems have no locks. Rely on the times alone.
        pass


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES


def is_due(*sizes_written: int) -> bool:
    share = sum(map(_on_disk, sizes_written)) / MAX_BYTES
    return random.SystemRandom().random() < share * _TRIMS_FOR_EACH_FILL


def trim(folder: Path, is_ours: Callable[[Path, bytes], bool]) -> None:
    """The folder may hold a user's files too, so `is_ours` must approve each deletion."""
    files = []
    with os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):  # Another process may have deleted it.
                if _ENTRY.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                    status = entry.stat()
                    files.append((status.st_mtime, _on_disk(status.st_size), entry.name))
                elif _ABANDONED.fullmatch(entry.name) and _is_idle(entry.stat().st_mtime):
                    os.unlink(entry)
    excess = sum(size for _, size, _ in files) - MAX_BYTES * _FULLNESS_AFTER_TRIM
    for last_use, size, name in sorted(files):
        if excess <= 0 or not _is_idle(last_use):
            break
        try:
            _delete(folder / name, is_ours)
        except BlockingIOError:
            continue
        except OSError:  # Another process deleted it first, or it is another user's.
            pass
        excess -= size


def _is_idle(last_use: float) -> bool:
    return last_use < time.time() - GRACE_SECONDS


def _delete(path: Path, is_ours: Callable[[Path, bytes], bool]) -> None:
    """Raises BlockingIOError if it has been used since the folder was listed."""
    with path.open("rb") as file:
        if is_ours(path, file.read()):
            _lock(file, fcntl.LOCK_EX)
            if not _is_idle(path.stat().st_mtime):
                raise BlockingIOError
            path.unlink()
