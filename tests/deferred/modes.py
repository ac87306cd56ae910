"""The three ways in which the same calls may run."""

from contextlib import contextmanager

from numetal import _core

# Whether calls are put off, and whether a graph's kernel is compiled the first time that it is
# wanted. Without that, a small graph runs call by call until it has recurred.
MODES = {"eager": (False, False), "deferred": (True, False), "fused": (True, True)}


@contextmanager
def running(mode):
    defers, at_once = MODES[mode]
    defers, at_once = _core.set_deferring(defers), _core.set_compiling_at_once(at_once)
    try:
        yield
    finally:
        _core.set_deferring(defers)
        _core.set_compiling_at_once(at_once)


def switches(mode):
    """The lines that put a script in a mode."""
    return "nm._core.set_deferring({})\nnm._core.set_compiling_at_once({})\n".format(*MODES[mode])
