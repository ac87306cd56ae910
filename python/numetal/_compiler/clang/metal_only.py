"""Explains why a kernel that needs what only Metal has does not build. Its library still works.

The standard library's functions for such a feature call a marker, which metal_only.h declares.
LLVM refuses a call to one that is still there after optimisation.
"""

import re

from numetal._compiler.source.kernels import KernelFunction
from numetal._errors import CompileError

_MARKER = re.compile(r"__numetal::needs_(\w+)")
_CANNOT_RUN = "which numetal cannot run; launch it from your own Metal program"
_REASONS = {
    "function_tables": f"calls through a function table, {_CANNOT_RUN}",
    "graphics": (
        "calls a function that is only for graphics, such as dfdx or discard_fragment; move that "
        "work to a fragment function"
    ),
    "imageblocks": f"uses an imageblock, {_CANNOT_RUN}",
    "indirect_commands": f"encodes indirect commands, {_CANNOT_RUN}",
    "ray_tracing": f"uses ray tracing, {_CANNOT_RUN}",
    "stage_in": f"has a [[stage_in]] parameter, {_CANNOT_RUN}",
    "tiles": f"has an input of a render pass's tiles, {_CANNOT_RUN}",
}


def explain_metal_only(error: CompileError, kernel: KernelFunction) -> CompileError:
    """`error` came from finishing the kernel. It is returned as it is if it has another cause."""
    found = _MARKER.search(str(error))
    return kernel.token.error(f"kernel '{kernel.name}' {_REASONS[found[1]]}") if found else error
