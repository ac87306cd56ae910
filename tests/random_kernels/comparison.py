"""Compares each build of a kernel with the model, and so with its unoptimised build."""

import functools
import itertools
import traceback
from typing import NamedTuple

import numpy as np

import numetal as nm
from random_kernels import values
from random_kernels.builds import REFERENCE, Batch
from random_kernels.generator import BATCH, generate
from random_kernels.program import source
from random_kernels.reduction import reduce


class Outcome(NamedTuple):
    # "agreed", "built" (it cannot run here), "fell back" (LLVM crashed), "differed" or "failed".
    verdict: str
    detail: str = ""


def _number(x):
    return f"{x} ({values.bits(x):#x})"


def _difference(program, results):
    for name, expected in program.expected().items():
        wrong = np.argwhere(~values.same(results[name], expected))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            inputs = [each for each in program.buffers() if not each.is_output]
            return (
                f"{name}{list(at)} is {_number(results[name][at])}, not {_number(expected[at])}; "
                f"{len(wrong)} of {expected.size} differ. That thread's inputs: "
                + ", ".join(f"{each.name} = {each.initial[at[0]].tolist()}" for each in inputs)
            )


def _described(error):
    return f"{error!r:.1500}\n" + "".join(traceback.format_tb(error.__traceback__)[-2:])


def judge(program, target, batch=None):
    try:
        results, crashes = (batch or Batch([program])).run(program, target)
    except Exception as error:
        if isinstance(error, nm.DeviceError):  # A lost context would fail all that follow.
            raise
        # One kernel's error may have stopped the whole batch.
        return judge(program, target) if batch else Outcome("failed", _described(error))
    if results is not None and (difference := _difference(program, results)):
        return Outcome("differed", difference)
    if crashes:
        return Outcome("fell back", "LLVM crashed, and the kernel was built more plainly")
    return Outcome("built" if results is None else "agreed")


def explain(program, target, outcome, seconds):
    """The report on a bad outcome, with the kernel as small as that many seconds make it."""

    def fails_alike(candidate):
        found = judge(candidate, target)
        is_same_error = found.verdict != "failed" or found.detail[:24] == outcome.detail[:24]
        return found.verdict == outcome.verdict and is_same_error

    if (smaller := reduce(program, fails_alike, seconds)) is not program:
        program, outcome = smaller, judge(smaller, target)
    return (
        f"Seed {program.seed} {outcome.verdict} on {target}: {outcome.detail}\n"
        f"Its unoptimised build {judge(program, REFERENCE).verdict}, by the model. It has "
        f"{program.threads} threads in groups of {program.group_size}.\n{source([program])}"
    )


def checks(seeds, targets):
    """For each seed and target: the program, the target, and a function that gives the outcome."""
    for _, together in itertools.groupby(seeds, lambda seed: seed // BATCH):
        programs = [generate(seed) for seed in together]
        batch = Batch(programs)
        for program, target in itertools.product(programs, targets):
            yield program, target, functools.partial(judge, program, target, batch)
