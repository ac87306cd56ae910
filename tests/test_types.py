"""What type checkers, editors and help() show of the public API."""

import ast
import inspect
import pydoc
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_overloads

import pytest

import numetal as nm
from numetal._arrays import methods
from numetal._registry import SUBMODULES, exports_of

PACKAGE = Path(nm.__file__).parent
MODULES = {name: sys.modules[name] for name in SUBMODULES}
PROGRAM = """
from typing import Any, assert_type
import numpy as np
import numetal as nm
from numetal import Array

a = nm.asarray([1.0], dtype=nm.float32)
assert_type(a, Array)
assert_type(a + a, Array)
assert_type(2 * a, Array)
assert_type(a @ a, Array)
assert_type(-a, Array)
assert_type(a < 1, Array)
assert_type(a[0], Array)
assert_type(a.T, Array)
assert_type(a.real, Array)
assert_type(nm.sqrt(a), Array)
assert_type(nm.add(a, 1, out=a), Array)
assert_type(a.sum(), Array)
assert_type(a.astype(int), Array)
assert_type(a.reshape(1), Array)
assert_type(nm.amax(a), Array)
assert_type(nm.add.reduce(a), Array)
assert_type(nm.clip(a, 0, 1), Array)
assert_type(nm.where(a > 0, a, 0), Array)
assert_type(nm.linalg.norm(a), Array)
assert_type(nm.random.default_rng(0).normal(size=3), Array)
assert_type(nm.unique_counts(a), nm.types.UniqueCountsResult)
assert_type(nm.random.default_rng(0).choice(a), Array)
assert_type(nm.random.default_rng(0).integers(6), Array)
assert_type(nm.linspace(0, 1, 5), Array)
assert_type(nm.linspace(0, 1, retstep=True), tuple[Array, Any])
assert_type(nm.unique(a, axis=0), Array)
assert_type(nm.unique(a, True), tuple[Array, ...])
assert_type(nm.unique(a, return_inverse=True), tuple[Array, ...])
assert_type(nm.unique(a, return_counts=True), tuple[Array, ...])
assert_type(nm.unique(a, return_counts=a.size > 1), Array | tuple[Array, ...])
assert_type(nm.atleast_1d(a), Array)
assert_type(nm.atleast_2d(a), Array)
assert_type(nm.atleast_3d(a), Array)
assert_type(nm.atleast_2d(a, a), tuple[Array, ...])
assert_type(divmod(a, 2), tuple[Array, Array])
assert_type(a.shape, tuple[int, ...])
assert_type(nm.pi, float)
assert_type(nm.Library("").any_name(a, threads=1), nm.Completion)
host: np.ndarray = a.numpy()
a += 1

@nm.fuse
def scaled(x: Array, factor: float) -> Array:
    return x * factor

assert_type(scaled(a, 2), Array)

nm.sum(a, axes=0)  # refused
a.sum(axis="first")  # refused
scaled(a)  # refused
nm.as_array(a)  # refused
a.summ()  # refused
"""


def test_mypy_sees_arrays_and_refuses_wrong_calls(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    (tmp_path / "program.py").write_text(PROGRAM)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(PACKAGE.parent))
    report, *_ = mypy.run(["--follow-imports=silent", "program.py"])
    refused = {n for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# refused")}
    assert set(map(int, re.findall(r"program.py:(\d+): error", report))) == refused, report


def public_functions():
    """Each function and method, with the module that defines it."""
    for module in MODULES.values():
        for value, defined_in, _ in exports_of(module.__name__).values():
            members = [value]
            if isinstance(value, type):
                members = [each for name, each in inspect.getmembers(value) if name[0] != "_"]
            for member in members if defined_in else ():
                if inspect.isfunction(function := inspect.unwrap(member)):
                    yield function, defined_in


def test_no_public_function_returns_any():
    returned = {}
    for function, defined_in in public_functions():
        # Overloads are filed under the defining module, which `@public` has since replaced.
        key = SimpleNamespace(__module__=defined_in, __qualname__=function.__qualname__)
        forms = get_overloads(key) or [function]
        returned[function.__qualname__] = [
            each.__annotations__.get("return", Any) for each in forms
        ]
    assert {"sum", "sqrt", "norm", "Generator.choice", "Array.reshape"} <= set(returned)
    untyped = {name for name, types in returned.items() if Any in types or "Any" in types}
    assert untyped == {"Array.item", "Array.tolist"}  # Python's values, of a type set by the dtype.


@pytest.mark.parametrize("name", MODULES)
def test_the_stubs_export_what_the_modules_do(name):
    *_, exports = ast.parse(Path(MODULES[name].__file__ + "i").read_text()).body
    assert ast.literal_eval(exports.value) == sorted(MODULES[name].__all__)


def arguments(function):
    _, *parameters = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, each.default) for each in parameters]


@pytest.mark.parametrize("base", [methods.Operators, methods.ArrayMethods])
def test_the_stub_of_the_methods_matches_them(base):
    stub = {}
    text = (PACKAGE / "_arrays" / "methods.pyi").read_text()
    exec("from __future__ import annotations\n" + text, stub)

    def described(owner):
        return {
            name: bool(member.fset) if isinstance(member, property) else arguments(member)
            for name, member in vars(owner).items()
            if callable(member) or isinstance(member, property)
        }

    assert described(stub[base.__name__]) == described(base) != {}


def test_help_shows_real_signatures():
    a = nm.ones(2)
    for function, start in [
        (a.sum, "sum(axis: "),
        (nm.sum, "sum(a: Any, axis: "),
        (nm.sqrt, "sqrt(x: Any, /, out: "),
        (nm.add.outer, "outer(a: Any, b: Any, /"),
        (a.__add__, "__add__(other: "),
    ]:
        text = pydoc.render_doc(function, renderer=pydoc.plaintext)
        assert start in re.sub(r"\n +", " ", text).replace("( ", "("), text


def test_nothing_shows_the_decorator():
    shown = [pydoc.render_doc(module, renderer=pydoc.plaintext) for module in MODULES.values()]
    for function in (nm.sum, nm.add, nm.ones(2).sum, nm.Array.__add__):
        shown += [repr(function), repr(type(function)), pydoc.render_doc(function)]
        with pytest.raises(AttributeError) as error:
            _ = function.absent
        shown.append(str(error.value))
    assert "The arithmetic mean" in shown[0]
    assert not re.search("planned", "".join(shown), re.IGNORECASE)
