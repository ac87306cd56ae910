"""Command lines of two compilers for macOS 13 that run on Linux: an old Xcode's and a new one's.

Apple's frameworks are declared by the stand-in's headers, and libSystem by the ziglang package.
Both libc++ have Apple's annotations on, so that a feature which macOS 13 lacks is an error.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import ziglang

ROOT = Path(__file__).parents[2]
ZIG = Path(ziglang.__path__[0])
STANDIN_HEADERS = ROOT / "tests" / "standin" / "metal" / "include"
OLDEST_MACOS = 13
ARCHITECTURES = ("arm64", "x86_64")
SDKS = (13, 14, 15)

_PACKAGES = "clang-15 libc++-15-dev libc++abi-15-dev lld-15 llvm-15"
# A build of libc++ writes these to __config_site, which zig leaves out.
_NEW_LIBCXX_CONFIGURATION = {
    "ABI_VERSION": 1,
    "ABI_NAMESPACE": "__1",
    "HAS_VENDOR_AVAILABILITY_ANNOTATIONS": 1,
    "HAS_THREADS": 1,
    "HAS_MONOTONIC_CLOCK": 1,
    "HAS_FILESYSTEM": 1,
    "HAS_LOCALIZATION": 1,
    "HAS_UNICODE": 1,
    "HAS_WIDE_CHARACTERS": 1,
    "HAS_RANDOM_DEVICE": 1,
    "PSTL_BACKEND_SERIAL": 1,
    "HARDENING_MODE": "_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT": "_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
}
# The first keeps out Linux's __config_site, which turns the annotations off.
_OLD_LIBCXX_CONFIGURATION = ("__CONFIG_SITE", "ABI_VERSION=1", "ABI_NAMESPACE=__1")


def llvm_15(program: str) -> Path:
    found = shutil.which(f"{program}-15")
    if not found:
        sys.exit(f"{program}-15 is not installed. On Debian or Ubuntu: apt-get install {_PACKAGES}")
    return Path(found)


def sdk_flag(sdk: int) -> str:
    return f"-DSTANDIN_SDK={sdk}0000"


def _headers(*own: Path) -> list[str]:
    folders = (*own, ZIG / "lib" / "libc" / "include" / "any-darwin-any")
    return ["-nostdinc", f"-I{STANDIN_HEADERS}", *(f"-isystem{folder}" for folder in folders)]


def old_compiler() -> list[str]:
    """Clang 15 and libc++ 15, on which Xcode 14.3 is based."""
    clang = llvm_15("clang++")
    builtins = subprocess.check_output([clang, "-print-resource-dir"], text=True).strip()
    return [
        str(clang),
        # Apple's clang has modules off, and libSystem's <math.h> hides macros if they are on.
        *("-Xclang", "-fno-cxx-modules"),
        *(f"-D_LIBCPP_{setting}" for setting in _OLD_LIBCXX_CONFIGURATION),
        *("-stdlib=libc++", "-nostdinc++", "-Wno-unused-command-line-argument"),
        *_headers(clang.resolve().parents[1] / "include" / "c++" / "v1", Path(builtins, "include")),
    ]


def new_compiler() -> list[str]:
    """The clang and the libc++ in the ziglang package, which are as new as any Xcode's."""
    library = ZIG / "lib"
    return [
        *(str(ZIG / "zig"), "clang", "--driver-mode=g++"),
        *(f"-D_LIBCPP_{name}={value}" for name, value in _NEW_LIBCXX_CONFIGURATION.items()),
        *_headers(*(library / part / "include" for part in ("libcxx", "libcxxabi", ""))),
    ]
