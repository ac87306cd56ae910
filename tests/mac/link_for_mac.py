"""Runs CMake's Apple branch for both Mac architectures, and checks what the extension imports.

    python tests/mac/link_for_mac.py [ARCHITECTURE...]

The linker is given a stub of each library, written from a list of its symbols that is not ours.
It must find every import but Python's in a library that CMake names. A Mac's own linker does not
insist on that, since an extension is linked with `-undefined dynamic_lookup`. An import that
macOS 13 lacks must be weak, or the extension would not load there. Needs npm.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import apple_metadata
import pybind11
from mac_compilers import ARCHITECTURES, OLDEST_MACOS, ROOT, ZIG, llvm_15, new_compiler
from sdk_history import History

BUILD = ROOT / "build" / "mac"
SYSROOT = BUILD / "stubs"

_IMPORT = re.compile(
    r"\(undefined\) (weak )?external (\S+) \((?:from (?:\S*/)?(\S+)|dynamically.*)\)"
)
_CLASS_PREFIXES = ("_OBJC_CLASS_$_", "_OBJC_METACLASS_$_", "_OBJC_EHTYPE_$_")
# No header declares these. Clang emits them, choosing by the oldest macOS to run on.
_EMITTED_BY_CLANG = re.compile(
    r"_+objc_\w+|_OBJC_EHTYPE_id|_OBJC_(?:META)?CLASS_\$_NSObject"  # In libobjc.
    r"|___CFConstantStringClassReference"  # Foundation passes it on.
    r"|___isPlatformVersionAtLeast"  # In the runtime that Xcode links statically.
)
_PYTHON = re.compile(r"__?Py\w+")


def output(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def write_stub(path: str, symbols: Iterable[str]) -> None:
    targets = json.dumps([f"{each}-macos" for each in ARCHITECTURES])
    stub = SYSROOT / f"{path}.tbd"
    stub.parent.mkdir(parents=True, exist_ok=True)
    stub.write_text(
        f"--- !tapi-tbd\ntbd-version: 4\ntargets: {targets}\ninstall-name: /{path}\n"
        f"exports:\n  - targets: {targets}\n    symbols: {json.dumps(sorted(symbols))}\n...\n"
    )


def write_stubs(apple: apple_metadata.Metadata) -> None:
    for name in apple.frameworks:
        plain = apple.declared(name, "function") | apple.declared(name, "const")
        classes = [p + each for each in apple.declared(name, "class") for p in _CLASS_PREFIXES]
        path = f"System/Library/Frameworks/{name}.framework/{name}"
        write_stub(path, [*(f"_{each}" for each in plain), *classes])

    system = (ZIG / "lib" / "libc" / "darwin" / "libSystem.tbd").read_text()
    symbols = set(re.findall(r"(?<=[\s'])_[\w$]+|dyld_stub_binder", system))
    write_stub("usr/lib/libSystem", symbols)
    write_stub("usr/lib/libobjc", ["_objc_msgSend"])
    # Of the libc++ that are at hand, this is the nearest to that of macOS 13.
    folder = llvm_15("llvm-nm").resolve().parents[1] / "lib"
    libraries = (folder / "libc++.so.1", folder / "libc++abi.so.1")
    exports = output(llvm_15("llvm-nm"), "-Dj", "--defined-only", *libraries)
    write_stub("usr/lib/libc++", {f"_{name}" for name in re.findall(r"^_\w+$", exports, re.M)})


def link(architecture: str) -> Path:
    """The extension, unoptimised. The oldest macOS is CMakeLists.txt's to say."""
    folder = BUILD / architecture
    folder.mkdir(parents=True, exist_ok=True)
    compiler = folder / "clang++"
    command = [*new_compiler(), f"--target={architecture}-apple-darwin"]
    compiler.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    compiler.chmod(0o755)
    linking = f"-fuse-ld=lld --ld-path={llvm_15('ld64.lld')}"
    settings = {
        "CMAKE_SYSTEM_NAME": "Darwin",
        "CMAKE_OSX_ARCHITECTURES": architecture,
        "CMAKE_OSX_SYSROOT": SYSROOT,
        "CMAKE_CXX_COMPILER": compiler,
        "CMAKE_OBJCXX_COMPILER": compiler,
        "CMAKE_CXX_FLAGS": "-Wunguarded-availability",
        "CMAKE_OBJCXX_FLAGS": "-Wunguarded-availability",
        "CMAKE_EXE_LINKER_FLAGS": linking,
        "CMAKE_MODULE_LINKER_FLAGS": linking,
        "CMAKE_AR": llvm_15("llvm-ar"),
        "CMAKE_RANLIB": llvm_15("llvm-ranlib"),
        "CMAKE_INSTALL_NAME_TOOL": llvm_15("llvm-install-name-tool"),
        "NUMETAL_WERROR": "ON",
        "Python_EXECUTABLE": sys.executable,
        "pybind11_DIR": pybind11.get_cmake_dir(),
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    output("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *options)
    # Ninja does not know that the stubs are inputs.
    for stale in folder.glob("_core*.so"):
        stale.unlink()
    output("cmake", "--build", folder, "--", "-k", "0")
    return next(folder.glob("_core*.so"))


def faults(extension: Path, history: History) -> Iterator[str]:
    symbols = output(llvm_15("llvm-nm"), "-m", extension)
    if not re.search(r"__text\) external _PyInit__core$", symbols, re.M):
        yield "it does not export PyInit__core"
    if f" minos {OLDEST_MACOS}.0\n" not in output(llvm_15("llvm-otool"), "-l", extension):
        yield f"it is not built for macOS {OLDEST_MACOS}.0"

    imports = _IMPORT.findall(symbols)
    if not any(library == "Metal" for _, _, library in imports):
        yield "it imports nothing from Metal"
    for weak, symbol, library in imports:
        name = symbol.rpartition("$")[2].removeprefix("_")
        if not (library or _PYTHON.fullmatch(symbol) or _EMITTED_BY_CLANG.fullmatch(symbol)):
            yield f"no library that it links has {symbol}; name the framework in cmake/metal.cmake"
        elif not weak and (first := history.first_sdk(name) or 0) > OLDEST_MACOS:
            yield f"{name} came with macOS {first}, and is not weak; mark it API_AVAILABLE"
    counts = Counter(library for _, _, library in imports if library)
    print(
        f"{extension.parent.name} imports",
        ", ".join(f"{count} from {library}" for library, count in sorted(counts.items())),
        f"and, weakly, {[symbol for weak, symbol, _ in imports if weak]}",
    )


def main() -> None:
    write_stubs(apple_metadata.download())
    history = History()
    found = [
        f"The extension for {architecture}: {fault}"
        for architecture in sys.argv[1:] or ARCHITECTURES
        for fault in faults(link(architecture), history)
    ]
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
