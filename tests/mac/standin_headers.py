"""The declarations in the stand-in's headers, as clang's syntax tree has them."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator

from mac_compilers import SDKS, STANDIN_HEADERS, ZIG, sdk_flag

IMPORTS = "".join(f"#import <{f.parent.name}/{f.name}>\n" for f in STANDIN_HEADERS.glob("*/*.h"))


def clang(source: str, *flags: str) -> subprocess.CompletedProcess[str]:
    command = [ZIG / "zig", "clang", "-target", "arm64-apple-macos15", "-x", "objective-c++"]
    command += ["-std=c++20", "-fobjc-arc", "-ffreestanding", "-nostdinc", "-fsyntax-only"]
    command += ["-isystem", ZIG / "lib" / "include", "-I", STANDIN_HEADERS, *flags, "-"]
    return subprocess.run(command, input=source, text=True, capture_output=True)


def children(node: dict, kind: str) -> list[dict]:
    return [child for child in node.get("inner", []) if child.get("kind") == kind]


def _marks(node: dict) -> Iterator[dict]:
    if node.get("kind") == "AvailabilityAttr":
        yield node
    for child in node.get("inner", []):
        yield from _marks(child)


def declarations(sdk: int = SDKS[-1]) -> list[dict]:
    """Those at the top level. An AvailabilityAttr has the major version under "introduced"."""
    parsed = clang(IMPORTS, sdk_flag(sdk), "-Xclang", "-ast-dump=json")
    if parsed.returncode:
        sys.exit(parsed.stderr)
    tree = json.loads(parsed.stdout)
    # Only the textual dump has the versions.
    text = clang(IMPORTS, sdk_flag(sdk), "-Xclang", "-ast-dump").stdout
    versions = re.findall(r"-AvailabilityAttr .* macos (\d+)", text)
    for mark, version in zip(_marks(tree), versions, strict=True):
        mark["introduced"] = int(version)
    return [
        node
        for outer in tree["inner"]
        for node in (outer["inner"] if outer["kind"] == "LinkageSpecDecl" else [outer])
        if not node.get("isImplicit")
    ]
