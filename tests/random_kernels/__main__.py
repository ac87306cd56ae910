"""Builds random kernels for each target, and compares those that can run with NumPy's results."""

import argparse
import collections
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from random_kernels.builds import PROCESSORS, REFERENCE, device_for
from random_kernels.generator import BATCH, generate
from random_kernels.program import source

VERDICTS = ("agreed", "built", "fell back", "differed", "failed", "died")


def _seeds(text):
    start, colon, stop = text.partition(":")
    return range(int(start), int(stop) if colon else int(start) + 1)


def _options():
    parser = argparse.ArgumentParser("python -m random_kernels", description=__doc__)
    parser.add_argument("--seeds", type=_seeds, default="0:1000000", help="N, or START:STOP")
    parser.add_argument(
        "--targets",
        type=lambda text: text.split(","),
        default=f"{REFERENCE},avx512,avx2,arm64,ptx",
        help=f"some of {REFERENCE}, {', '.join(PROCESSORS)} and cuda:N, with commas between",
    )
    parser.add_argument("--seconds", type=float, default=600, help="start no kernel after this")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--reduce", type=float, default=60, help="seconds to shrink a failure for")
    options = parser.parse_args()
    for target in options.targets:
        try:
            device_for(target)
        except Exception as error:
            parser.error(f"{target!r} is neither a target nor a device: {error}")
    return options


class LongRun:
    def __init__(self, options):
        self._options, self._deadline = options, time.time() + options.seconds
        self._next, self._lock = options.seeds.start, threading.Lock()
        self.counts = collections.Counter()

    def _take(self):
        with self._lock:
            start = self._next
            self._next = min((start // BATCH + 2) * BATCH, self._options.seeds.stop)
            return start, self._next

    def _note(self, target, verdict, report):
        with self._lock:
            self.counts[target, verdict] += 1
            if report:
                print(report, flush=True)

    def _in_a_process(self, start, stop):
        """Returns the first seed that is still to do."""
        job = [start, stop, self._options.targets, self._deadline, self._options.reduce]
        command = [sys.executable, "-m", "random_kernels.worker", json.dumps(job)]
        seed, target, verdict = start, self._options.targets[0], "none begun"
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
            for line in worker.stdout:
                seed, target, verdict, report = json.loads(line)
                if verdict:
                    self._note(target, verdict, report)
        if not worker.returncode:
            return stop
        if verdict:
            self._note(target, "died", f"A process died between checks of seeds {start}:{stop}")
            return stop
        report = f"Seed {seed} died on {target}, with status {worker.returncode}\n"
        self._note(target, "died", report + source([generate(seed)]))
        return seed + 1

    def work(self):
        start = stop = 0
        while time.time() < self._deadline:
            if start == stop:
                start, stop = self._take()
            if start >= stop:
                return
            start = self._in_a_process(start, stop)


def main():
    options = _options()
    run = LongRun(options)
    with ThreadPoolExecutor(options.processes) as pool:
        for each in [pool.submit(run.work) for _ in range(options.processes)]:
            each.result()
    rows = [(each, *(run.counts[each, v] for v in VERDICTS)) for each in options.targets]
    for name, *cells in [("target", *VERDICTS), *rows]:
        print(f"{name:12}" + "".join(f"{cell:>11}" for cell in cells))
    return any(verdict in ("differed", "failed", "died") for _, verdict in run.counts)


if __name__ == "__main__":
    sys.exit(main())
