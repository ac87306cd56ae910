"""Which macOS SDK first declared a name, by the scans of each SDK in PyObjC's source packages.

A name is that of a class, function, constant or enum value, "@" and a protocol's, or an owner's
followed by a selector, as in "@MTLDevice -name". The oldest scan that is read is of SDK 13.3.
"""

import json
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mac_compilers import SDKS

# pip cannot download these off a Mac, because it runs their setup.py.
from unearth import PackageFinder

PACKAGES = [
    f"pyobjc-framework-{name}==11.1" for name in ("Cocoa", "Metal", "MetalPerformanceShaders")
]
_SCAN = re.compile(r".*/metadata/raw(?:\.(?:Core)?Foundation)?/arm64-(\d+)\.\d+\.fwinfo")
_PLAIN_SECTIONS = ("aliases", "enum", "enum_type", "externs", "functions", "literals", "structs")
# The scans hold all of these frameworks, so what they lack came later.
_SCANNED_PREFIXES = ("MTL", "MPS", "@MTL", "@MPS")
_AFTER_THE_SCANS = 26


def _scans() -> Iterator[tuple[int, dict]]:
    finder = PackageFinder(no_binary=[":all:"])
    for requirement in PACKAGES:
        package = finder.find_best_match(requirement).best
        if package is None:
            sys.exit(f"Cannot find the source of {requirement}. This check needs to reach PyPI")
        with tempfile.TemporaryDirectory() as folder:
            unpacked = finder.download_and_unpack(package.link, folder)
            for path in Path(unpacked).rglob("*.fwinfo"):
                if (found := _SCAN.fullmatch(str(path))) and int(found[1]) in SDKS:
                    text = re.sub(r"^//.*", "", path.read_text(), flags=re.M)
                    yield int(found[1]), json.loads(text)["definitions"]


class History:
    def __init__(self) -> None:
        self._names: dict[int, set[str]] = {sdk: set() for sdk in SDKS}
        self._parents: dict[str, set[str]] = defaultdict(set)
        for sdk, scan in _scans():
            self._names[sdk].update(*(scan.get(section, ()) for section in _PLAIN_SECTIONS))
            for mark, section in (("", "classes"), ("@", "formal_protocols")):
                for name, owner in scan[section].items():
                    self._add_owner(sdk, mark + name, owner)

    def _add_owner(self, sdk: int, name: str, owner: dict) -> None:
        self._names[sdk].add(name)
        for method in owner["methods"]:
            self._names[sdk].add(f"{name} {'-+'[method['class_method']]}{method['selector']}")
        protocols = [*owner.get("protocols", ()), *owner.get("implements", ())]
        self._parents[name].update(f"@{protocol}" for protocol in protocols)
        if owner.get("super"):
            self._parents[name].add(owner["super"])

    def _has(self, sdk: int, name: str) -> bool:
        owner, _, selector = name.partition(" ")
        parents = self._parents[owner] if selector else ()
        return name in self._names[sdk] or any(self._has(sdk, f"{p} {selector}") for p in parents)

    def first_sdk(self, name: str) -> int | None:
        """None if the scans cannot tell, as for IOKit and libSystem."""
        later = _AFTER_THE_SCANS if name.startswith(_SCANNED_PREFIXES) else None
        return next((sdk for sdk in SDKS if self._has(sdk, name)), later)
