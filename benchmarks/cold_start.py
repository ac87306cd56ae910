"""A short script's first run, when every kernel has to be compiled."""

import os
import subprocess
import sys
import tempfile

from numetal._benchmark.libraries import OURS

from . import everyday_calls
from .bench import Bench, Row
from .harness import Result


def thirty_calls(bench: Bench) -> Result:
    """In a fresh interpreter, once: the time is mostly that of over a hundred runs of clang."""
    with tempfile.TemporaryDirectory() as cache:
        caches = dict.fromkeys(["NUMETAL_CACHE_DIR", "CUDA_CACHE_PATH"], cache)
        environment = os.environ | caches | {"NUMETAL_DEVICE": bench.device.id}
        command = [sys.executable, everyday_calls.__file__]
        seconds = subprocess.check_output(command, env=environment)
    return Result({OURS: float(seconds)})


ROWS: dict[str, Row] = {"thirty calls, cold cache": thirty_calls}
