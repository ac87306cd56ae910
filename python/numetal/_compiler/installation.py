"""Where the compiler and the standard library are, and what identifies them."""

import functools
import hashlib
import importlib.util
import os
import sys
from pathlib import Path

from numetal._compiler.extras import INSTALL_COMPILER
from numetal._errors import DeviceError

_PACKAGE = Path(__file__).parent
STDLIB = (_PACKAGE.parent / "metal" / "stdlib").resolve()
INCLUDE = STDLIB.parent / "include"  # Headers that a source may include on every device.

ZIG_VERSION = "0.17"
REMEDY = f"Run `{INSTALL_COMPILER}`, and unset NUMETAL_ZIG or set it to a zig {ZIG_VERSION} binary"

_SYSTEM = "apple-macos13" if sys.platform == "darwin" else "linux-gnu"
# The features by which each level is recognised, highest first, as NumPy names them.
_X86_LEVELS = {
    "x86-64-v4": ("AVX512F", "AVX512BW", "AVX512CD", "AVX512DQ", "AVX512VL"),
    "x86-64-v3": ("AVX2", "FMA3", "F16C"),
    "x86-64-v2": ("SSE42", "POPCNT"),
    "x86-64": (),
}


@functools.cache
def _packaged_zig() -> str | None:
    spec = importlib.util.find_spec("ziglang")
    return os.path.join(os.path.dirname(spec.origin), "zig") if spec and spec.origin else None


def _chosen_zig() -> str | None:
    return os.environ.get("NUMETAL_ZIG") or _packaged_zig()


def available() -> bool:
    """Whether a compiler is installed or named. A wrong name is reported on first use."""
    return _chosen_zig() is not None


def zig() -> str:
    path = _chosen_zig()
    if path is None or not os.path.isfile(path):
        where = f"there is no zig binary at {path!r}" if path else "ziglang is not installed"
        raise DeviceError(f"cannot compile for the CPU or CUDA: {where}. {REMEDY}")
    return os.path.abspath(path)


@functools.cache
def host_flags() -> tuple[str, ...]:
    """Clang's flags for this machine. Never `native`, since other machines may share the cache."""
    if os.uname().machine != "x86_64":
        return cpu_flags("aarch64")
    from numpy._core._multiarray_umath import __cpu_features__ as features

    level = next(name for name, needs in _X86_LEVELS.items() if all(map(features.get, needs)))
    return cpu_flags(level)


def cpu_flags(target: str) -> tuple[str, ...]:
    """For "host", or another processor under this system: "aarch64", or a level of x86-64."""
    if target == "host":
        return host_flags()
    if target == "aarch64":
        return (f"--target=aarch64-{_SYSTEM}",)
    return (f"--target=x86_64-{_SYSTEM}", f"-march={target}")


def _digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@functools.cache
def stdlib_digest() -> str:
    return _digest([Path(folder, name) for folder, _, names in os.walk(STDLIB) for name in names])


@functools.cache
def front_end_digest() -> str:
    return _digest(list(_PACKAGE.rglob("*.py")))


def compiler_identity() -> tuple[str, int]:
    path = zig()
    return path, os.path.getsize(path)
