"""Builds the stand-in for NVIDIA's libraries, and runs programs on a machine that has only them."""

import functools
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent
DRIVER = "libcuda.so.1"
IN_WHEEL = {13: "nvidia/cu13/lib/libcublas.so.13", 12: "nvidia/cublas/lib/libcublas.so.12"}
PRELUDE = "import numpy as np, numetal as nm, pytest\nfrom standin.cuda.control import *\n"


@functools.cache
def build(folder: Path) -> Path:
    if sys.platform != "linux" or not shutil.which("c++"):
        pytest.skip("the stand-in for NVIDIA's driver needs Linux and a C++ compiler")
    folder.mkdir()
    # A sanitizer's runtime would only slow the compiler down.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}

    def link(name: str, *inputs: str | Path) -> None:
        flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        command = ["c++", *flags, f"-Wl,-soname,{name}", "-o", folder / name, *inputs]
        subprocess.run(command, check=True, env=environment)

    link(DRIVER, SOURCES / "model.cpp", SOURCES / "libcuda.cpp")
    for major in IN_WHEEL:
        link(
            f"libcublas.so.{major}", f"-DMAJOR={major}", SOURCES / "libcublas.cpp", folder / DRIVER
        )
    return folder


class Machine:
    """`folder` is first on both the library path and Python's, and hides NVIDIA's real wheels."""

    def __init__(self, built: Path, folder: Path) -> None:
        self._built, self.folder = built, folder
        (folder / "nvidia").mkdir()
        (folder / "nvidia/__init__.py").touch()
        self.install(DRIVER)

    def install(self, place: str, lacking: str = "") -> None:
        path = self.folder / place
        path.parent.mkdir(parents=True, exist_ok=True)
        image = (self._built / path.name).read_bytes()
        if lacking:
            image = image.replace(f"{lacking}\0".encode(), f"{lacking[:-1]}?\0".encode())
        path.write_bytes(image)

    def start(self, program: str, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {"NUMETAL_DEVICE": "", "NUMETAL_STANDIN_GPUS": ""} | variables
        first = {"LD_LIBRARY_PATH": [self.folder], "PYTHONPATH": [self.folder, SOURCES.parents[1]]}
        for name, folders in first.items():
            environment[name] = ":".join(map(str, filter(None, [*folders, os.environ.get(name)])))
        command = [sys.executable, "-W", "error::RuntimeWarning", "-c", program]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    def run(self, program: str, **variables: str) -> str:
        """What it prints. It must not fail, misuse the driver, or give a warning unawares."""
        result = self.start(PRELUDE + textwrap.dedent(program), **variables)
        assert result.returncode == 0 and "CUDA misused" not in result.stderr, (
            result.stdout + result.stderr
        )
        return result.stdout
