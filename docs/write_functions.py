"""Writes guide/functions.md from the registrations. `make docs` runs it."""

import inspect
import re
from collections import defaultdict
from pathlib import Path

import numetal  # noqa: F401
from numetal._registry import SUBMODULES, Export, exports_of

PAGE = Path(__file__).parent / "guide" / "functions.md"
PREFIXES = {m: f"{m}.".removeprefix("numetal.") for m in SUBMODULES if m != "numetal.types"}
HEADINGS = {
    "creation": "Creation",
    "elementwise": "Elementwise",
    "manipulation": "Shapes, joining and indexing",
    "statistics": "Reductions and statistics",
    "ordering": "Sorting, searching and sets",
    "linalg": "Linear algebra",
    "fft": "Fourier transforms",
    "random": "Random numbers",
    "dtypes": "Dtypes",
}
OTHERS, VALUES = "Devices, kernels and errors", "Constants, and objects of NumPy's"
INTRODUCTION = """\
# Functions

Every public name. `help()` gives each one's arguments, and
[the differences from NumPy](numpy-differences.md) have a page of their own.

<!-- Written by `make docs`. To change a line, change the docstring. -->
"""


def heading_of(export: Export) -> str:
    if export.defined_in is None:
        return VALUES
    family = export.defined_in.removeprefix("numetal._functions.").partition(".")[0]
    return HEADINGS.get(family, OTHERS)


def summary(value: object) -> str:
    paragraph = " ".join((inspect.getdoc(value) or "").split("\n\n")[0].split())
    sentence = re.split(r"(?<=\.) (?=[A-Z`])", paragraph)[0]
    return sentence.replace("|", "\\|")


def page() -> str:
    sections: dict[str, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    for module, prefix in PREFIXES.items():
        for name, export in exports_of(module).items():
            key = export.value if export.defined_in else None
            sections[heading_of(export)][key].append(f"`{prefix}{name}`")
    lines = [INTRODUCTION]
    for heading in (*HEADINGS.values(), OTHERS):
        rows = [f"| {', '.join(names)} | {summary(v)} |" for v, names in sections[heading].items()]
        lines += [f"## {heading}\n", "| Name | Gives |", "|---|---|", *sorted(rows), ""]
    return "\n".join([*lines, f"## {VALUES}\n", ", ".join(sorted(sections[VALUES][None])), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
