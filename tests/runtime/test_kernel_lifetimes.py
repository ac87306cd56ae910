"""Kernels that nothing holds are unloaded, and those that plans or queued work hold are not."""

import gc
import os
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest

import numetal as nm
from numetal._compiler import cache
from numetal._compiler import library as portable_library
from numetal._expressions.dialects import builtin_kernel
from numetal._runtime import builtin
from numetal._runtime import library as _library

ADD = "constant int n [[function_constant(0)]]; kernel void add(device int* x) { *x += n; }"


def text(number):
    return f"kernel void k(device int* x) {{ *x = {number}; }}"


def loaded_images():
    gc.collect()
    lines = Path("/proc/self/maps").read_text().splitlines()
    paths = (line.split(maxsplit=5)[5] for line in lines if str(cache.directory()) in line)
    # Another process that shares the cache may replace a file that is mapped here.
    return {path.removesuffix(" (deleted)") for path in paths}


def test_old_specialisations_go_unless_they_are_held(device, monkeypatch):
    monkeypatch.setattr(_library, "KEPT_KERNELS", 2)
    add, x = nm.Library(ADD).add, nm.zeros(1, nm.int32)
    held, alive = add.specialize(n=1), {}
    for n in (1, 2, 3, 2, 4):
        add.specialize(n=n)(x, threads=1)
        alive[n] = weakref.ref(add.specialize(n=n))
    assert [n for n in alive if alive[n]()] == [1, 2, 4]
    assert add.specialize(n=1) is held
    add.specialize(n=3)(x, threads=1)
    pickle.loads(pickle.dumps(held))(x, threads=1)
    assert x.item() == 16


@pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="reads Linux's list of mappings")
@pytest.mark.portable
def test_a_dead_librarys_code_is_unloaded():
    x = nm.zeros(1, nm.int32, device="cpu")
    nm.Library(text(101), device="cpu").k(x, threads=1)
    assert x.item() == 101
    before = loaded_images()
    for number in (102, 103, 104):
        kernel = nm.Library(text(number), device="cpu").k
        kernel(x, threads=1)
        assert x.item() == number
    assert len(loaded_images() - before) == 1


def test_built_in_kernels_make_way_and_their_work_and_plans_go_on(sample_device):
    x = nm.arange(6, dtype=nm.float32)

    def work():
        return nm.cumsum(x * x)

    queued = [work(), work(), work()]
    first = builtin_kernel(sample_device, text(0), "k")
    kernel, library = weakref.ref(first), weakref.ref(first._library)
    del first
    for number in range(1, _library.KEPT_KERNELS + 1):  # None of these is compiled.
        builtin_kernel(sample_device, text(number), "k")
    assert kernel() is None and library() is None
    nm._core.forget_generated_kernels()
    builtin._background_library.cache_clear()
    gc.collect()
    for result in (*queued, work()):
        np.testing.assert_array_equal(result, [0, 1, 5, 14, 30, 55])
    assert builtin._background_library.cache_info().maxsize == _library.KEPT_KERNELS


@pytest.mark.portable
def test_only_the_latest_built_in_libraries_keep_their_compilers():
    sources = (builtin._library(text(number))._source for number in range(40))
    libraries = [
        portable_library.CompiledLibrary(source, "host", builtin=True) for source in sources
    ]
    compilers = [weakref.ref(library._compiler) for library in libraries]
    gc.collect()
    assert [bool(compiler()) for compiler in compilers] == [False] * 24 + [True] * 16
    assert libraries[0].build("k", {})["entry"]
