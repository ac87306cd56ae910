"""The disk cache keeps to its size, and deletes nothing that is in use or is not its own."""

import fcntl
import os
import time
from pathlib import Path

import pytest

import numetal as nm
from compiler.support import library, output_of
from numetal._compiler import cache, eviction, toolchain

pytestmark = pytest.mark.portable

ENTRY_BYTES = 4 * 4096  # A record of one block, and a file of three.


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A trim leaves room for seven entries. So small a cache is trimmed at every store."""
    monkeypatch.setenv("NUMETAL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(eviction, "MAX_BYTES", 8 * ENTRY_BYTES)
    return tmp_path


def store(number):
    return Path(cache.store(cache.key(number), {}, b"%10000d" % number, ".so")["path"])


def an_hour_passes(folder):
    for path in folder.iterdir():
        earlier = path.lstat().st_mtime - 3600
        os.utime(path, (earlier, earlier), follow_symlinks=False)


def fill(folder, numbers):
    for number in numbers:
        store(number)
        an_hour_passes(folder)


def kept(numbers):
    return [number for number in numbers if cache.fetch(cache.key(number))]


def test_the_least_recently_used_entries_go(folder):
    fill(folder, range(7))
    assert kept([0, 2]) == [0, 2]
    an_hour_passes(folder)
    fill(folder, range(7, 10))
    assert kept(range(10)) == [0, 2, 5, 6, 7, 8, 9]
    assert len(list(folder.iterdir())) == 14


def test_what_may_be_about_to_be_loaded_stays(folder):
    paths = [store(number) for number in range(12)]
    assert all(path.exists() for path in paths)
    an_hour_passes(folder)
    assert cache.keep(str(paths[0]))
    store(12)
    assert paths[0].exists() and not cache.keep(str(paths[1]))


def test_an_entry_that_is_used_during_a_trim_stays(folder, monkeypatch):
    fill(folder, range(7))
    is_intact, used = cache._is_intact, []

    def used_meanwhile(path, data):
        if not used:
            used.append(path)
            assert cache.keep(str(path))
        return is_intact(path, data)

    monkeypatch.setattr(cache, "_is_intact", used_meanwhile)
    store(7)
    assert used[0].exists() and len(list(folder.iterdir())) < 16


def test_a_reader_and_a_deleter_exclude_each_other_without_waiting(folder):
    first = store(0)
    an_hour_passes(folder)
    with first.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        fill(folder, range(1, 12))
        assert first.exists()
        fcntl.flock(file, fcntl.LOCK_EX)
        assert not cache.keep(str(first))


def test_only_our_own_files_are_deleted(folder):
    ours = store(0)
    theirs = [folder / name for name in ("notes.txt", "a.so", "b.partial")]
    theirs += [folder / f"{'0' * 32}{suffix}" for suffix in (".so", ".record", ".h")]
    for path in theirs:
        path.write_bytes(b"x" * ENTRY_BYTES)
    (folder / f"{'1' * 32}.so").mkdir()
    (copy := folder / f"{'1' * 32}.so" / ours.name).write_bytes(ours.read_bytes())
    (link := ours.with_suffix(".ptx")).symlink_to(copy)
    an_hour_passes(folder)
    fill(folder, range(1, 12))
    assert all(path.exists() for path in (*theirs, copy, link))
    assert kept(range(12)) == [5, 6, 7, 8, 9, 10, 11]


def test_what_a_killed_writer_left_is_deleted_when_it_is_old(folder, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(Path, "replace", lambda *_: None)
        killed.setattr(Path, "unlink", lambda *_: None)
        store(0)
    store(1)
    assert len(list(folder.glob("*.partial"))) == 2
    an_hour_passes(folder)
    store(2)
    assert not list(folder.glob("*.partial"))


def test_a_large_cache_is_listed_rarely(folder, monkeypatch):
    monkeypatch.setattr(eviction, "MAX_BYTES", 1 << 30)
    assert 50 < sum(eviction.is_due(1 << 18) for _ in range(6400)) < 170  # 100 are expected.


def test_kernels_and_headers_are_evicted_and_come_back(folder, monkeypatch):
    monkeypatch.setattr(toolchain, "_preludes", {})
    source = "#define FOUR 4\nkernel void k(device int* out) { *out = FOUR; }"
    with nm.device("cpu"):
        loaded = library(source).k
        assert output_of(loaded, 1) == [4]
        assert {path.suffix for path in folder.iterdir()} == {".record", ".so", ".pch", ".h"}
        compiled = list(folder.iterdir())
        an_hour_passes(folder)
        fill(folder, range(7))
        assert not any(path.exists() for path in compiled)
        assert output_of(loaded, 1) == output_of(library(source).k, 1) == [4]

        # A header that this process already knows of is used by each compile.
        an_hour_passes(folder)
        library(source + "// another")
        assert next(folder.glob("*.pch")).stat().st_mtime > time.time() - 600
