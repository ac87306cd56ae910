"""Every public name has a docstring, and the examples in them are true."""

import doctest
import inspect

import numpy as np
import pytest

import numetal as nm
from numetal._registry import SUBMODULES, exports_of

DEFINED = {
    f"{module}.{export.value.__name__}": export.value
    for module in SUBMODULES
    for export in exports_of(module).values()
    if export.defined_in
}


def members_of(owner):
    """Its methods and properties, except those written in C."""
    return {
        f"{owner.__module__}.{owner.__name__}.{name}": member
        for name, member in inspect.getmembers(owner)
        if (not name.startswith("_") or name in ("__call__", "__getitem__", "__setitem__"))
        and (isinstance(member, property) or inspect.isfunction(inspect.unwrap(member)))
    }


def examples():
    """doctest's finder goes by `__module__`, which `@public` changes, so this collects them."""
    everything = dict(DEFINED)
    for value in DEFINED.values():
        everything |= members_of(value) if isinstance(value, type) else {}
    del everything["numetal.benchmark"]  # Its example prints a time.
    names = {}  # By docstring, since a method may share a function's.
    for name, value in everything.items():
        if ">>>" in (value.__doc__ or ""):
            names.setdefault(value.__doc__, name)
    assert {"numetal.sum", "numetal.Array.item", "numetal.random.Generator.random"} <= {
        *names.values()
    }
    return [pytest.param(name, text, id=name) for text, name in names.items()]


@pytest.mark.parametrize(("name", "text"), examples())
def test_the_example_prints_what_it_shows(name, text):
    test = doctest.DocTestParser().get_doctest(text, {"nm": nm, "np": np}, name, None, 0)
    report = []
    results = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert results.attempted and not results.failed, "".join(report)


def test_every_public_name_has_a_docstring():
    required = DEFINED | members_of(nm.Array) | members_of(nm.random.Generator)
    assert {"numetal.sqrt", "numetal.Array.T", "numetal.Array.sum"} <= set(required)
    # A dataclass or a named tuple without a docstring is given its signature as one.
    missing = [
        name
        for name, value in required.items()
        if not value.__doc__
        or (isinstance(value, type) and value.__doc__.startswith(f"{value.__name__}("))
    ]
    assert missing == []
