"""Checks the SDK guards and the availability marks in the stand-in's headers.

A name must be hidden from each SDK that lacks it, and marked with no earlier macOS than its own.
"""

import re
from collections.abc import Iterator

from mac_compilers import OLDEST_MACOS, SDKS
from sdk_history import History
from standin_headers import children, declarations

# Later names for values that macOS 13 has.
_RENAMED = re.compile(r"MTLBindingAccess\w+|MTLPipelineOptionBindingInfo")


def _marked(*nodes: dict) -> int:
    marks = (mark for node in nodes for mark in children(node, "AvailabilityAttr"))
    return max([OLDEST_MACOS, *(mark["introduced"] for mark in marks)])


def _names(sdk: int) -> Iterator[tuple[str, int | None]]:
    """Each name that this SDK shows, and the macOS that it is marked with. A type needs none."""
    for node in declarations(sdk):
        kind, name = node["kind"], node.get("name")
        if kind in ("ObjCInterfaceDecl", "ObjCProtocolDecl") and "inner" in node:
            owner = ("@" if kind == "ObjCProtocolDecl" else "") + name
            yield owner, _marked(node)
            for method in children(node, "ObjCMethodDecl"):
                yield f"{owner} {'+-'[method['instance']]}{method['name']}", _marked(node, method)
        elif kind in ("FunctionDecl", "VarDecl"):
            yield name, _marked(node)
        elif kind in ("EnumDecl", "CXXRecordDecl"):
            if name and "inner" in node:
                yield name, None
            for value in children(node, "EnumConstantDecl"):
                is_renamed = _RENAMED.fullmatch(value["name"])
                yield value["name"], None if is_renamed else _marked(node, value)


def version_faults(history: History) -> list[str]:
    faults, firsts = [], {}
    for sdk in SDKS:
        for name, marked in _names(sdk):
            first = firsts[name] = history.first_sdk(name)
            if first and first > sdk:
                faults.append(f"{name}: SDK {sdk} lacks it; test __MAC_OS_X_VERSION_MAX_ALLOWED")
            if first and marked and first > marked:
                faults.append(f"{name}: it came with macOS {first}; mark it API_AVAILABLE")
    undated = [name for name, first in firsts.items() if first is None]
    print(f"Dated {len(firsts) - len(undated)} names. The scans lack:", ", ".join(undated))
    return list(dict.fromkeys(faults))
