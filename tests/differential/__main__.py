"""The long form: PYTHONPATH=tests python -m differential --seeds 0:10000 --processes 4"""

import argparse
import collections
import itertools
import math
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

os.environ.setdefault("NUMETAL_STANDIN_GPUS", "all")
os.environ.setdefault("PYTHONFAULTHANDLER", "1")

from deferred.modes import MODES
from differential.programs import in_new_process, run_seeds, steps_in
from differential.themes import QUICK, QUICK_CHAINS, SEEDS_PER_THEME, theme_of


def seed_range(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def main():
    parser = argparse.ArgumentParser(description="Compare random programs with NumPy.")
    parser.add_argument("--seeds", type=seed_range, required=True, help="FIRST:END, or one seed")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="use the quick form's theme")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no program later")
    parser.add_argument(
        "--mode", choices=MODES, help="write chains of calls, which must have eager calls' bits"
    )
    options = parser.parse_args()
    deadline = time.time() + options.seconds

    def run_block(seeds):
        if time.time() > deadline:
            return None
        theme = QUICK if options.quick else theme_of(seeds[0])
        if options.mode:
            theme = QUICK_CHAINS if options.quick else theme._replace(chains=True)
        arguments = seeds, theme, 3, deadline, options.mode
        try:
            return in_new_process(options.device, run_seeds, *arguments)
        except BrokenProcessPool:
            return {}, [f"# One of seeds {seeds[0]}:{seeds[-1] + 1} killed its process.\n"]

    blocks = itertools.groupby(options.seeds, lambda seed: seed // SEEDS_PER_THEME)
    total, failures = collections.Counter(), 0
    with ThreadPoolExecutor(options.processes) as pool:
        running = {pool.submit(run_block, seeds := list(block)): seeds[0] for _, block in blocks}
        for done in as_completed(running):
            if done.result() is None:
                continue
            tally, scripts = done.result()
            total.update(tally)
            failures += len(scripts)
            progress = f"{total['programs']} programs, {steps_in(total)} steps, {failures} failures"
            print(*scripts, f"# Done from {running[done]}. So far {progress}", sep="\n", flush=True)
    print("#", dict(total.most_common()))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
