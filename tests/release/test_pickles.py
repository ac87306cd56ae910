"""What each release pickled opens whole, and so does what this tree pickles."""

import functools
import inspect
import io
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import numetal as nm
from release import samples

RECORDS = sorted(Path(__file__).parent.glob("*/objects.pickle"))
# What the first release drew from the generator in `samples.objects`, once it was pickled.
DRAWS = [614, 375, 293, 998]


@functools.cache
def pickles_of(record):
    if record is None:
        return {name: pickle.dumps(value) for name, value in samples.objects().items()}
    return pickle.loads(record.read_bytes())


@pytest.fixture(params=[*RECORDS, None], ids=lambda path: path.parent.name if path else "this tree")
def opened(request):
    return lambda name: pickle.loads(pickles_of(request.param)[name])


def stored_by(kernel):
    out = np.ones(1, np.int32)
    kernel(out, threads=1)
    return out[0]


def test_arrays(opened):
    array, single, records = map(opened, ["array", "0-d array", "records"])
    assert (array.tolist(), array.dtype) == ([[1, 4], [2, 5], [3, 6]], np.int16)
    assert array.storage == "private"
    alias = single
    single += 1
    assert (alias.shape, alias.dtype, alias.item()) == ((), np.float32, 3.5)
    assert (records.dtype, records.tolist()) == (samples.RECORD, [(1, 0.5), (2, 1.5)])
    assert opened("bound method")() == 6


def test_libraries_and_kernels(opened):
    library = opened("library")
    assert (list(library), stored_by(library.store)) == (["advance", "store"], 7)
    assert stored_by(opened("kernel")) == 7
    assert stored_by(opened("specialized kernel")) == 3


def test_a_generator_goes_on_where_it_stopped(opened):
    generator = opened("generator")
    assert type(generator) is nm.random.Generator
    assert generator.integers(1000, size=4).tolist() == DRAWS


def test_results_of_unique(opened):
    fields = {"values": [1, 3], "indices": [1, 0], "inverse_indices": [1, 0, 1], "counts": [1, 2]}
    for name in ("unique_all", "unique_counts", "unique_inverse"):
        result = opened(name)
        assert type(result) is type(getattr(nm, name)([1]))
        for field, array in result._asdict().items():
            assert array.tolist() == fields[field]


def test_descriptions(opened):
    for name, fresh in samples.results().items():
        assert type(opened(name)) is type(fresh)
    assert opened("finfo") == nm.finfo(nm.float16)
    assert opened("parameter") == samples.results()["parameter"]
    assert (opened("constant").name, opened("event").name) == ("pace", "store")
    assert "store" in str(opened("profile"))
    assert opened("sampler") == nm.Sampler("linear", "repeat")
    assert opened("threadgroup memory") == nm.ThreadgroupMemory(8)
    assert opened("namespace info").default_device() is nm.device()
    assert opened("fault").findings[0].line == 3
    assert repr(opened("error")) == repr(nm.ArgumentError("it does not fit"))


@pytest.mark.portable
def test_a_device(opened):
    device = opened("device")
    assert device is nm.device(device.id)


def test_functions_are_the_current_ones(opened):
    functions, current = opened("functions"), samples.functions()
    assert functions.pop("numetal.isscalar")(1)  # The first release's was NumPy's own.
    assert [name for name, value in functions.items() if value is not current[name]] == []
    assert len(functions) > 200
    add_at, *methods = opened("methods")
    assert methods == samples.objects()["methods"][1:]
    counts = nm.zeros(2, nm.int32)
    add_at(counts, [1, 1], 1)
    assert counts.tolist() == [0, 2]


@pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.parent.name)
def test_a_pickle_imports_numetal_by_itself(record):
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).counts.tolist())"
    given = pickles_of(record)["unique_counts"]
    result = subprocess.run([sys.executable, "-c", program], input=given, capture_output=True)
    assert result.stdout == b"[1, 2]\n", result.stderr


def test_new_pickles_name_only_public_places():
    named = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    methods = [nm.add.reduce, nm.add.outer]
    methods += [each for _, each in inspect.getmembers(nm.Array) if hasattr(each, "__wrapped__")]
    methods += [
        each
        for name, each in inspect.getmembers(nm.Array, inspect.isfunction)
        if not re.match("_[a-z]", name)
    ]
    assert nm.Array.__repr__ in methods and nm.Array.__add__ in methods and nm.Array.sum in methods
    for value in [*samples.objects().values(), *methods]:
        Watcher(io.BytesIO(pickle.dumps(value))).load()
    ours = {(module, name) for module, name in named if module.startswith("numetal")}
    assert ("numetal", "Array") in ours
    public = {"numetal", "numetal.linalg", "numetal.random", "numetal.types"}
    assert {module for module, _ in ours} == public
    assert [
        name for module, name in ours if name.split(".")[0] not in sys.modules[module].__all__
    ] == []
    assert [name for _, name in ours if re.search(r"\._[a-z]", name)] == []
