"""Checks a few seeds for the long run, in a process that a wrong kernel may kill or hang.

Before and after each check, it prints a line of JSON.
"""

import faulthandler
import json
import sys
import time

from random_kernels.comparison import checks, explain

_HUNG_SECONDS = 120


def work(start, stop, targets, deadline, reduce_seconds):
    explained = set()
    for program, target, check in checks(range(start, stop), targets):
        if time.time() > deadline and target == targets[0]:
            return
        faulthandler.dump_traceback_later(_HUNG_SECONDS + reduce_seconds, exit=True)
        _say(program.seed, target, None, "")
        outcome, report = check(), ""
        if outcome.detail:
            # The next target's fault is most likely the same.
            seconds = (
                0 if program.seed in explained else min(reduce_seconds, deadline - time.time())
            )
            report = explain(program, target, outcome, seconds)
            explained.add(program.seed)
        _say(program.seed, target, outcome.verdict, report)


def _say(*fields):
    print(json.dumps(fields), flush=True)


if __name__ == "__main__":
    work(*json.loads(sys.argv[1]))
