"""The disk cache, and a compiler that is not there."""

import os
import shutil
import subprocess
import sys

import pytest

import numetal as nm
from compiler.support import library, output_of
from numetal._compiler import cache, toolchain

pytestmark = pytest.mark.portable

SOURCE = "kernel void k(device int* out) { *out = VALUE; }"
PROGRAM = """
import numetal as nm
out = nm.zeros(1, nm.int32)
nm.Library("kernel void k(device int* out) { *out = 6; }").k(out, threads=1)
print(out.item())
"""


def run(value, **options):
    with nm.device("cpu"):
        return output_of(library(SOURCE, defines={"VALUE": value}, **options).k, 1)


def start(folder):
    environment = {**os.environ, "NUMETAL_CACHE_DIR": str(folder), "NUMETAL_DEVICE": "cpu"}
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMETAL_CACHE_DIR", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


def test_a_warm_cache_starts_no_compiler(folder, monkeypatch):
    assert run(1) == [1]
    monkeypatch.setattr(toolchain, "run", lambda *_: pytest.fail("the compiler ran"))
    assert run(1) == [1]


def test_what_shapes_an_image_is_in_its_key(folder):
    value = "1 + IS_FAST\n"
    source = f"#ifdef __FAST_MATH__\n#define IS_FAST 1\n#else\n#define IS_FAST 0\n#endif\n{SOURCE}"
    with nm.device("cpu"):
        for defines, fast_math, expected in [("7", False, 7), (value, False, 1), (value, True, 2)]:
            lib = library(source, defines={"VALUE": defines.strip()}, fast_math=fast_math)
            assert output_of(lib.k, 1) == [expected]


def test_two_processes_fill_one_cache_and_damage_is_repaired(folder):
    assert [process.communicate()[0] for process in [start(folder), start(folder)]] == ["6\n"] * 2
    assert {path.suffix for path in folder.iterdir()} == {".record", ".pch", ".so"}
    for suffixes in ({".so", ".pch"}, {".record"}):
        for path in folder.iterdir():
            if path.suffix in suffixes:
                os.truncate(path, path.stat().st_size // 2)
        assert start(folder).communicate()[0] == "6\n"


@pytest.mark.parametrize("text", ["", "7", "[]", '{"file": 3}', '{"kernel_names": 1}'])
def test_a_record_with_other_contents_is_a_miss(folder, text):
    cache.store("key", {"kernel_names": []})
    assert cache.fetch("key") == {"kernel_names": []}
    (folder / "key.record").write_text(text)
    assert cache.fetch("key") is None


def test_a_cache_may_be_deleted_while_it_is_in_use(folder):
    assert run(1) == [1]
    shutil.rmtree(folder)
    assert run(2) == [2]


def test_an_unwritable_cache_warns_and_works(folder):
    folder.write_text("a file where the folder should be")
    with pytest.warns(RuntimeWarning, match="NUMETAL_CACHE_DIR"):
        assert run(3) == [3]


@pytest.mark.parametrize("exists", [False, True], ids=["missing", "not executable"])
def test_a_compiler_that_cannot_run_is_named(folder, tmp_path, monkeypatch, exists):
    with monkeypatch.context() as patch:
        patch.setenv("NUMETAL_ZIG", str(tmp_path / "zig"))
        if exists:
            (tmp_path / "zig").touch()
        with pytest.raises(nm.DeviceError, match=f"{tmp_path.name}/zig.*NUMETAL_ZIG"):
            run(4)
    assert run(4) == [4]
