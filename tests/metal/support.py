import os
import subprocess
import sys
from pathlib import Path

import pytest

import numetal as nm
from standin.metal import control

TESTS = Path(__file__).parents[1]
HEADER = "#include <metal_stdlib>\nusing namespace metal;\n"
NAMES = {
    "apple": "Stand-in Apple M1",
    "discrete": "Stand-in AMD Radeon Pro",
    "integrated": "Stand-in Intel Graphics",
    "paravirtual": "Stand-in Apple Paravirtual device",
}

needs_standin = pytest.mark.skipif(not control.built(), reason="the stand-in is not built in")


def gpu(model):
    """One of the stand-in's GPUs, with nothing queued."""
    for device in nm.devices():
        if device.name == NAMES[model]:
            device._has_int64  # noqa: B018  The probe runs now, and not inside a test.
            device.synchronize()
            return device
    pytest.skip(f"NUMETAL_STANDIN_GPUS leaves out {model}")


def run_python(*arguments, gpus, **variables):
    """Runs Python in a process whose metal:0 is the first of these GPUs."""
    path = os.pathsep.join([str(Path(nm.__file__).parents[1]), str(TESTS)])
    environment = {**os.environ, "NUMETAL_STANDIN_GPUS": gpus, "PYTHONPATH": path, **variables}
    for name in {"NUMETAL_DEVICE", "NUMETAL_TEST_DEVICES"} - set(variables):
        environment.pop(name, None)
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=500)
