"""Compiles src/ as Xcode 14.3 would, and the Metal driver as it would see each SDK since.

    python tests/mac/check_old_xcode.py [FILE_OR_FOLDER...]

Warnings are errors. No header is precompiled, so each file must include what it uses.
"""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pybind11
from mac_compilers import ARCHITECTURES, OLDEST_MACOS, ROOT, SDKS, old_compiler, sdk_flag

FLAGS = [
    *("-std=gnu++20", "-fsyntax-only", "-Wall", "-Wextra", "-Wunguarded-availability", "-Werror"),
    *("-DNUMETAL_METAL", f"-I{ROOT / 'src'}"),
    *(f"-isystem{folder}" for folder in (sysconfig.get_path("include"), pybind11.get_include())),
]


def variants(source: Path) -> Iterator[list[str]]:
    arm, intel = (f"--target={each}-apple-macos{OLDEST_MACOS}.0" for each in ARCHITECTURES)
    if source.suffix == ".cpp":
        yield [str(source), arm]
        return
    for sdk in SDKS:
        yield [str(source), arm, "-fobjc-arc", sdk_flag(sdk)]
    # BOOL is another type there.
    yield [str(source), intel, "-fobjc-arc", sdk_flag(OLDEST_MACOS)]


def main() -> None:
    places = [Path(name) for name in sys.argv[1:]] or [ROOT / "src"]
    files = [file for place in places for file in (place, *place.rglob("*"))]
    sources = sorted(file for file in files if file.suffix in (".cpp", ".mm"))
    if not sources:
        sys.exit("Found no .cpp or .mm file to compile")
    command = old_compiler() + FLAGS

    def complaint(variant: list[str]) -> str:
        done = subprocess.run(command + variant, capture_output=True, text=True)
        return f"{' '.join(variant)}\n{done.stderr}" if done.returncode else ""

    runs = [variant for source in sources for variant in variants(source)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if complaints := list(filter(None, pool.map(complaint, runs))):
            sys.exit("\n".join(complaints))
    print(f"Clang 15 and libc++ 15 accept {len(sources)} files, in {len(runs)} runs")


if __name__ == "__main__":
    main()
