"""The checker: runs each launch on the host, instrumented, wherever its arrays are."""

import contextlib
import functools
from collections.abc import Iterator

from numetal import _core
from numetal._registry import public
from numetal._runtime import kernel
from numetal._runtime.completion import Completion


@public
def check() -> contextlib.AbstractContextManager[None]:
    """Inside this block, a kernel launch that has a fault raises KernelFault.

    It finds out-of-bounds and misaligned accesses, races, reads of memory that nothing wrote, and
    divergent barriers. Only your own kernels are checked. They run on the CPU, wherever their
    arrays are, so launches are slower, and are complete when they return.

    Raises DeviceError if the CPU's compiler is not installed, or for a kernel of a .metallib.
    """
    return checking(builtins=False)


@contextlib.contextmanager
def checking(*, builtins: bool) -> Iterator[None]:
    """With `builtins`, the built-in kernels are checked too."""
    from numetal._checker.run import require_compiler

    require_compiler()
    token = kernel.interceptor.set(functools.partial(_intercept, builtins=builtins))
    _core.suspend_plans(True)
    if builtins:
        _core.launch_through_python(True)
    try:
        yield
    finally:
        if builtins:
            _core.launch_through_python(False)
        _core.suspend_plans(False)
        kernel.interceptor.reset(token)


def check_always() -> None:
    """Checks every raw launch of the process from now on."""
    kernel.default_interceptor = functools.partial(_intercept, builtins=False)
    _core.suspend_plans(True)


def _intercept(launch: kernel.Launch, *, builtins: bool) -> Completion:
    from numetal._checker.run import run_checked

    return run_checked(launch) if builtins or not launch.is_builtin else launch.run()
