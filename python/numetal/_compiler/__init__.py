"""The portable front end: MSL to machine code for the CPU and CUDA drivers.

See docs/internals/compiler.md. The modules are imported only when the cache misses.
"""

from numetal._compiler import forks  # noqa: F401
from numetal._compiler.installation import available
from numetal._compiler.library import CompiledLibrary, load_library

__all__ = ["CompiledLibrary", "available", "load_library"]
