"""Runs the program of a seed, and if it fails, shrinks it to a script that shows why."""

import collections
import contextlib
import math
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numetal as nm
from deferred.modes import switches
from differential import steps
from differential.comparison import NAME, PRELUDE, Comparison, Mismatch, quietly
from differential.writer import NoStep, Writer

STEPS = 60
_MOST_VALUES = 12
_LONG_WAIT = 3  # In lines.
_NOT_STEPS = ("programs", "skipped", "refused", "long pending")
# Work then stays queued until something waits for it, so a missing wait shows every time.
_STOP_TIMER = "nm.device()._native.set_timer(False)"


@contextlib.contextmanager
def _timer_restored():
    try:
        yield
    finally:
        nm.device()._native.set_timer(True)
        nm.device().synchronize()


def _next_line(writer, kinds):
    names = writer.comparison.names
    while True:
        (kind,) = writer.choices(list(kinds), list(kinds.values()))
        if not 3 <= len(names) <= _MOST_VALUES:
            kind = steps.create if len(names) < 3 else steps.drop
        with contextlib.suppress(NoStep), quietly():
            return kind.__name__, kind(writer)


@_timer_restored()
def run_seed(seed, theme, comparison, tally):
    """Raises Mismatch. `tally` counts the steps that ran, by kind."""
    writer = Writer(seed, theme, comparison)
    # Each program leans on some kinds and lacks others, which reaches further than an even mix.
    kinds = {kind: weight * writer.choice([0, 1, 1, 3]) for kind, weight in steps.KINDS.items()}
    if theme.chains:
        kinds |= {kind: weight * writer.choice([1, 2]) for kind, weight in steps.CHAINS.items()}
    if writer.chance(0.75):
        comparison.run(_STOP_TIMER)
    for _ in range(STEPS):
        name, line = _next_line(writer, kinds)
        tally[name if comparison.run(line) else "skipped"] += 1
    for line in steps.ending(writer):
        comparison.run(line)
    tally["refused"] += comparison.refusals
    tally["long pending"] += sum(lines >= _LONG_WAIT for lines in comparison.waits.values())


def steps_in(tally):
    return tally.total() - sum(tally[key] for key in _NOT_STEPS)


@_timer_restored()
def replay(lines, mode=None):
    """How the lines fail, or None."""
    comparison = Comparison(mode)
    try:
        for line in lines:
            with contextlib.suppress(NameError):  # Shrinking took what the line needs.
                comparison.run(line)
    except Mismatch as mismatch:
        return mismatch
    return None


def on_device(device_id, function, *args):
    with nm.device(device_id):
        return function(*args)


def in_new_process(device_id, function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(on_device, device_id, function, *args).result()


def shrink(lines, mismatch, attempt):
    """Leaves out ever shorter runs of lines, while the rest fail in the same way."""
    size = len(lines)
    while size:
        size, before = (size + 1) // 2, len(lines)
        for start in reversed(range(0, len(lines), size)):
            fewer = lines[:start] + lines[start + size :]
            if _is_whole(fewer) and (found := attempt(fewer)) and found.kind == mismatch.kind:
                lines, mismatch = fewer, found
        if size == 1 and len(lines) == before:
            break
    return lines, mismatch


def _is_whole(lines):
    made = {line.partition(" = ")[0] for line in lines}
    return all(name in made for line in lines for name in NAME.findall(line))


def report(seed, lines, mismatch, mode, *, alone=True):
    """A script. With `alone`, one that is known to fail in a process of its own, if any does."""
    device_id = nm.device().id

    def afresh(lines):
        return in_new_process(device_id, replay, lines, mode)

    fewer, found = shrink(lines, mismatch, lambda lines: replay(lines, mode))
    note = ""
    # This process keeps the plans and the pool that earlier lines left.
    if alone and not afresh(fewer):
        if afresh(lines):
            _, found = shrink(lines, mismatch, afresh)
        else:
            note = "# It passes alone: it needs the programs before it, or another timing.\n"
    body = "".join(f"    {line}\n" for line in found.lines)
    title = f"# Seed {seed} on {device_id}: {mismatch.kind}\n"
    prelude = PRELUDE + (switches(mode) if mode else "")
    return f"{title}{note}{prelude}\nwith nm.device({device_id!r}):\n{body}"


def run_seeds(seeds, theme, most_failures=1, deadline=math.inf, mode=None, *, alone=True):
    """The tally of steps, and a script for each failure."""
    tally, scripts = collections.Counter(), []
    for seed in seeds:
        comparison = Comparison(mode)
        tally["programs"] += 1
        try:
            run_seed(seed, theme, comparison, tally)
        except Mismatch as mismatch:
            scripts.append(report(seed, comparison.lines, mismatch, mode, alone=alone))
        if len(scripts) == most_failures or time.time() > deadline:
            break
    return tally, scripts
