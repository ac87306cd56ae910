"""Starts the compiler's processes, from any thread.

A short run of clang spends a third of its time before it reads its input. One built-in kernel is
compiled by much the same commands as the last. So each of those is started a step early, and gets
ready on another core.
"""

import contextlib
import os
import subprocess
from collections.abc import Hashable, Iterator
from contextvars import ContextVar

from numetal._compiler import forks, installation

Command = tuple[str, ...]
Process = subprocess.Popen[bytes]

# Clang adds the directories in these to its search path, whatever -nostdinc says.
_INCLUDE_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")

# By kind of build: the commands of the last one, and those that the one before it ran too.
_history: dict[Hashable, tuple[list[Command], list[Command]]] = {}


class _Build:
    """The processes of one build."""

    def __init__(self, expected: list[Command]) -> None:
        self.ran: list[Command] = []
        self.ready: dict[Command, Process] = {}
        self._expected = expected

    def take(self, command: Command, foreseeable: bool) -> Process | None:
        if foreseeable:
            self.ran.append(command)
        # It may have failed for want of a file that exists by now.
        is_ready = command in self.ready and self.ready[command].poll() is None
        return self.ready.pop(command) if is_ready else None

    def start_next(self) -> None:
        for command in self._expected:
            if command not in self.ran and command not in self.ready:
                with contextlib.suppress(OSError):  # `run` will report it.
                    self.ready[command] = _start(command)
                return


_build: ContextVar[_Build | None] = ContextVar("build", default=None)


def _end_input(process: Process) -> None:
    with forks.lock:
        if process.stdin:
            forks.open_inputs.discard(process.stdin)
            process.stdin.close()
            process.stdin = None  # Or `communicate` would try to flush it.


def _start(command: Command) -> Process:
    environment = None
    if any(name in os.environ for name in _INCLUDE_VARIABLES):
        environment = {k: v for k, v in os.environ.items() if k not in _INCLUDE_VARIABLES}
    pipe, folder = subprocess.PIPE, installation.STDLIB
    with forks.lock:
        process = subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=environment
        )
        forks.open_inputs.update(filter(None, [process.stdin]))
    return process


def _stop(process: Process) -> None:
    with process:
        process.kill()
        _end_input(process)


def run(
    command: Command, data: bytes, timeout: float | None = None, foreseeable: bool = False
) -> subprocess.CompletedProcess[bytes]:
    """The program must read all of `data` before it writes much. Only a command that is
    `foreseeable` may be started early."""
    build = _build.get()
    process = (build and build.take(command, foreseeable)) or _start(command)
    try:
        with contextlib.suppress(BrokenPipeError):  # Its status tells why.
            rest = memoryview(data)
            while rest and process.stdin:
                rest = rest[process.stdin.write(rest) :]
        _end_input(process)
        if build:
            build.start_next()
        output, log = process.communicate(timeout=timeout)
    finally:
        _stop(process)
    return subprocess.CompletedProcess(command, process.returncode, output, log)


@contextlib.contextmanager
def starting_early(kind: Hashable) -> Iterator[None]:
    """Around one build. It is expected to run what the last two of its kind both did."""
    last, usual = _history.get(kind, ([], []))
    build = _Build(usual)
    outer = _build.set(build)
    try:
        yield
        _history[kind] = build.ran, [each for each in build.ran if each in (last or build.ran)]
    finally:
        _build.reset(outer)
        for process in build.ready.values():
            _stop(process)
