"""Checks float64 at length: PYTHONPATH=tests python -m float64 --help"""

import argparse
import sys

import numpy as np

import numetal as nm
from float64.functions import FUNCTIONS, computed, errors
from float64.operations import OPERATIONS, divmod_mismatches, mismatches, operands

_BATCH = 2_000_000


def check_operations(count, rng):
    wrong = []
    for start in range(0, count, _BATCH):
        values = operands(rng, min(_BATCH, count - start))
        wrong += [line for name in OPERATIONS for line in mismatches(name, values)]
        wrong += divmod_mismatches(values)
    print(
        *wrong,
        f"{len(OPERATIONS)} operations and divmod, {count:,} operands each: {len(wrong)} wrong",
        sep="\n",
    )
    return not wrong


def check_functions(count, rng, native):
    worst = 0
    for name, (_, draw, _) in FUNCTIONS.items():
        if native and not hasattr(nm, name):
            continue
        arguments = draw(rng, count)
        results = np.array(getattr(nm, name)(*arguments)) if native else computed(name, *arguments)
        each = errors(name, arguments, results)
        print(f"{name:6} {each.max():.3f} ulp at {[x[each.argmax()].hex() for x in arguments]}")
        worst = np.maximum(worst, each.max())
    return worst <= 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Checks the software float64 on one device.")
    parser.add_argument("--operands", type=int, default=10**8, help="for each exact operation")
    parser.add_argument("--arguments", type=int, default=10**5, help="for each maths function")
    parser.add_argument("--native", action="store_true", help="check the device's ufuncs instead")
    parser.add_argument("--device", default="cpu:discrete")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    generator = np.random.default_rng(options.seed)
    with nm.device(options.device):
        passed = [
            not options.operands or check_operations(options.operands, generator),
            not options.arguments or check_functions(options.arguments, generator, options.native),
        ]
    sys.exit(not all(passed))
