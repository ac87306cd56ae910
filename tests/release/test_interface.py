"""Every call that a release accepted still binds, with the same defaults."""

import inspect
import json
from inspect import Parameter
from pathlib import Path

import pytest

import numetal as nm
from release import samples

RECORDS = sorted(Path(__file__).parent.glob("*/interface.json"))
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
# Their default became None, which means what it was unless `set_default_float` says otherwise.
FOLLOW_THE_DEFAULT_FLOAT = {
    "numetal.random.Generator.random": ["dtype"],
    "numetal.random.Generator.standard_normal": ["dtype"],
}
REFUSED_EVERY_CALL = {"numetal.Array", "numetal.ndarray"}


def parameters(text):
    scope = {}
    exec(f"def function{text}: pass", scope)
    return list(inspect.signature(scope["function"]).parameters.values())


def breaks(released, current):
    """The released parameters that a program can no longer pass, or omit, as it did."""
    old, new = parameters(released), parameters(current)
    if tuple(each.kind for each in old[-2:]) == VARIADIC:
        return []  # It passed everything on, to a function that has a record of its own.
    if new and old and old[0].name == new[0].name == "self":
        old, new = old[1:], new[1:]  # Python passes it, by position.
    positional = [each for each in new if each.kind in BY_POSITION]
    named = {each.name: each for each in new if each.kind in BY_NAME}
    kinds, broken, matched = {each.kind for each in new}, [], set()
    for position, was in enumerate(old):
        if was.kind in VARIADIC:
            broken += [was.name] * (was.kind not in kinds)
            continue
        found = set()
        if was.kind in BY_POSITION:
            found.add(positional[position] if position < len(positional) else None)
        if was.kind in BY_NAME:
            found.add(named.get(was.name))
        now = found.pop()
        if found or now is None or was.default not in (was.empty, now.default):
            broken.append(was.name)
        matched.add(now)
    added = [each for each in new if each not in matched and each.kind not in VARIADIC]
    return broken + [each.name for each in added if each.default is each.empty]


@pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.parent.name)
def test_released_names_and_arguments_remain(record):
    released, current = json.loads(record.read_text()), samples.interface()
    assert sorted(released.keys() - current.keys()) == []
    broken = {
        name: breaks(signature, current[name] or "()")
        for name, signature in released.items()
        if signature is not None and name not in REFUSED_EVERY_CALL
    }
    assert {name: names for name, names in broken.items() if names} == FOLLOW_THE_DEFAULT_FLOAT


def test_draws_are_still_float32_by_default():
    rng = nm.random.default_rng(0)
    assert rng.random(1).dtype == rng.standard_normal(1).dtype == nm.float32


@pytest.mark.parametrize(
    ("current", "broken"),
    [
        ("(y, /, axis=0, out=None, *, keep=False, more=1)", []),
        ("(x, /, axes=0, *, keep=False)", ["axis"]),
        ("(x, /, axis=1, *, keep=False)", ["axis"]),
        ("(x, /, out=None, axis=0, *, keep=False)", ["axis"]),
        ("(x, /, *, axis=0, keep=False)", ["axis"]),
        ("(x, /, axis=0)", ["keep"]),
        ("(x, /, axis=0, *, keep=False, more)", ["more"]),
    ],
)
def test_the_comparison_finds_each_kind_of_break(current, broken):
    assert breaks("(x, /, axis=0, *, keep=False)", current) == broken
