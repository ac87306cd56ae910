"""Runs lines of Python on numetal and on its model, and compares what they leave.

Only the host's values are compared, after every line. So an Array is read when the program reads
it, and otherwise only when a result has leeway: the model then takes numetal's bits.

That read would end a result's wait. So given a mode, each line also runs on an eager twin, and the
model takes the twin's bits. The pending result must turn out to have the same.
"""

import collections
import contextlib
import copy
import re
import types
import warnings

import ml_dtypes
import numpy as np

import numetal as nm
from deferred.modes import running
from differential.differences import Leeway, Unspecified, real_parts
from differential.model import Model, ModelArray, plain
from machine import flushes, lost
from numetal._runtime import memory

PRELUDE = "import copy, pickle\nimport ml_dtypes, numpy as np, numetal as nm\n"
# Arrays are a1, a2, ..., and the host's values h1, h2, ...
NAME = re.compile(r"\b[ah]\d+\b")
_REFUSALS = (TypeError, ValueError, IndexError, OverflowError)


class Mismatch(Exception):
    """`lines` are the program so far, as Python that fails at its end. `kind` sorts failures."""

    def __init__(self, kind, lines):
        super().__init__(kind, lines)
        self.kind, self.lines = kind, lines


def quietly():
    """For NumPy's floating-point warnings, and numetal's about live views."""
    return warnings.catch_warnings(action="ignore", category=RuntimeWarning)


class Comparison:
    def __init__(self, mode=None):
        self._model, self._mode = Model(), mode
        self.actual = {}
        exec(PRELUDE, self.actual)
        # A pickle is a copy.
        pickle = types.SimpleNamespace(dumps=copy.copy, loads=lambda value: value)
        self.expected = self.actual | {"nm": self._model, "pickle": pickle}
        self.lines, self._script = [], []
        self._twin = dict(self.actual) if mode not in (None, "eager") else None
        self.refusals = 0
        # For each Array, the number of lines that have left it pending.
        self.waits = collections.Counter()

    @property
    def names(self):
        return [name for name in self.expected if NAME.fullmatch(name)]

    def run(self, line):
        """False if the line has no certain answer, and so did not run."""
        with quietly(), running(self._mode) if self._mode else contextlib.nullcontext():
            self._model.leeway = None
            code = compile(line, "<step>", "exec")
            try:
                exec(code, self.expected)
                refusal = None
            except Unspecified:
                return False
            except _REFUSALS as error:
                refusal = f"{type(error).__name__}: {error}".splitlines()[0]
            self.lines.append(line)
            self._run_on_numetal(line, code, refusal)
            if self._twin:
                with running("eager"), contextlib.suppress(*_REFUSALS if refusal else ()):
                    exec(code, self._twin)
            if self._model.leeway and not refusal:
                self._settle(_destination(line), self._model.leeway)
            for name in self.names:
                self._compare(name)
        return True

    def _fail(self, kind, *ending):
        raise Mismatch(kind, [*self._script, *ending])

    def _run_on_numetal(self, line, code, refusal):
        guarded = ["try:", f"    {line}", f"except ({', '.join(e.__name__ for e in _REFUSALS)}):"]
        try:
            exec(code, self.actual)
        except Exception as error:
            if not refusal or not isinstance(error, _REFUSALS) or isinstance(error, nm.Error):
                self._fail(f"raises {type(error).__name__}", f"{line}  # {error}".splitlines()[0])
            self._script += [*guarded, "    pass"]
            self.refusals += 1
            return
        if refusal:
            complaint = f"    raise AssertionError({'NumPy raises ' + refusal!r})"
            self._fail("does not raise", *guarded, "    pass", "else:", complaint)
        self._script.append(line)

    def _compare_types(self, name):
        want, got = self.expected[name], self.actual[name]
        kind = nm.Array if isinstance(want, ModelArray) else np.ndarray
        want = plain(want)
        if not isinstance(got, kind) or (got.shape, got.dtype) != (want.shape, want.dtype):
            wanted = kind.__name__, want.shape, str(want.dtype)
            found = f"type({name}).__name__, {name}.shape, str({name}.dtype)"
            self._fail("wrong type", f"assert ({found}) == {wanted}, ({found})")

    def _compare(self, name):
        want, got = self.expected[name], self.actual[name]
        if not isinstance(want, ModelArray | np.ndarray):
            if repr(got) != repr(want):
                self._fail("wrong value", f"assert repr({name}) == {repr(want)!r}  # {got!r}")
            return
        self._compare_types(name)
        if isinstance(want, ModelArray):
            self.waits[name] += memory.is_pending(got)
            return
        if got.flags.writeable != want.flags.writeable:
            self._fail("wrong type", f"assert {name}.flags.writeable == {want.flags.writeable}")
        if self._twin and got.tobytes() == want.tobytes() != self._twin[name].tobytes():
            self._fail("eager calls differ", f"print({name})  # Another with NUMETAL_DEFER=0.")
        if got.tobytes() != want.tobytes():
            place = _first(_bits(got) != _bits(want))
            self._fail(
                "wrong value",
                f"# At {place} NumPy has {want[place]}, and numetal {got[place]}.",
                f"assert {name}[{place} + (...,)].tobytes().hex() == "
                f"{_bits(want)[place].tobytes().hex()!r}",
            )

    def _settle(self, name, leeway):
        self._compare_types(name)
        value = self.expected[name]
        want = np.asarray(plain(value))
        got = np.array((self._twin or self.actual)[name])
        self._require_within(name, leeway, got, want, "NumPy")
        if self._twin and _may_vary(got):
            eager, got = got, np.array(self.actual[name])
            self._require_within(name, Leeway(), got, eager, "an eager call")
            if got.tobytes() != eager.tobytes():
                self._twin = None  # A view as integers would show that they have parted.
        if not self._twin or _may_vary(got):
            self._script.append(f"np.array({name})")
        if isinstance(value, ModelArray) and np.isscalar(value.data):
            value.data = got[()]
        else:
            bits = _bits(want)
            bits.flags.writeable = True  # A line can write a part of a broadcast view.
            bits[...] = _bits(got)

    def _require_within(self, name, leeway, got, want, peer):
        if (wrong := ~_within(leeway, got, want)).any():
            place = _first(wrong)
            self._fail(
                "wrong value",
                f"seen = np.array({name})",
                f"# At {place} {peer} has {want[place]}, and numetal {got[place]}.",
                f"assert seen[{place} + (...,)].tobytes().hex() != "
                f"{_bits(got)[place].tobytes().hex()!r}",
            )


def _may_vary(values):
    """Whether fusing may change their bits: a NaN's, or those of a subnormal that is flushed."""
    is_bfloat = values.dtype == ml_dtypes.bfloat16
    parts = real_parts(values.astype(np.float32) if is_bfloat else values)
    return bool(parts.size) and (np.isnan(parts) | lost(parts)).any()


def _destination(line):
    """The value that a line writes: its `out=`, or else the first that it names."""
    return NAME.search(line.partition("out=")[2] or line)[0]


def _bits(array):
    return array.view(f"V{array.itemsize}")


def _first(wrong):
    return tuple(np.argwhere(wrong)[0].tolist())


def _within(leeway, got, want):
    if want.dtype == bool:
        return (got.view(np.uint8) != 0) == (want.view(np.uint8) != 0)
    if want.dtype == ml_dtypes.bfloat16:
        got, want = got.astype(np.float32), want.astype(np.float32)
    if want.dtype.kind not in "fc":
        return got == want
    floor = np.finfo(want.dtype).tiny if flushes(want.real.dtype) or leeway.relative_error else 0
    error = np.nan_to_num(abs(want).astype(float), posinf=0) * leeway.relative_error
    parts = 2 if want.dtype.kind == "c" else 1
    x, y = (real_parts(each).reshape(parts, *want.shape).astype(float) for each in (got, want))
    same = (x == y) & (leeway.zero_signs | (np.signbit(x) == np.signbit(y)))
    tiny = (abs(x) < floor) & (abs(y) < floor) & (x != y)
    return (same | tiny | (np.isnan(x) & np.isnan(y)) | (abs(x - y) < error)).all(axis=0)
