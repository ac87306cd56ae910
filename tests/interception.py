"""Lets a test see, or replace, the launches of built-in kernels."""

from contextlib import contextmanager

from numetal import _core
from numetal._runtime.builtin import BuiltinKernel, Loaded


@contextmanager
def through_python():
    """Each call runs at once, with no plan, and launches its kernels from Python."""
    deferred = _core.set_deferring(False)
    _core.suspend_plans(True)
    _core.launch_through_python(True)
    try:
        yield
    finally:
        _core.launch_through_python(False)
        _core.suspend_plans(False)
        _core.set_deferring(deferred)


@contextmanager
def without_kernels(monkeypatch):
    """Each built-in kernel is written, but is neither compiled nor run."""
    with monkeypatch.context() as patch, through_python():
        patch.setattr(BuiltinKernel, "launch", lambda *args, **kwargs: None)
        patch.setattr(BuiltinKernel, "load", lambda *args: Loaded(None, [], True))
        _core.forget_generated_kernels()
        try:
            yield
        finally:
            _core.forget_generated_kernels()
