"""Writes guide/functions.md from the registrations. `make docs` runs it."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from numetal._functions.host.left_out import OMISSIONS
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
    "signals": "Signals and interpolation",
    "polynomials": "Polynomials",
    "random": "Random numbers",
    "host": "Files, printing, testing and the host fallback",
    "dtypes": "Dtypes",
}
# Modules that are in no family's folder.
FILED_UNDER = {"scalar_types": "dtypes", "flat": "manipulation", "raw_layouts": "creation"}
OTHERS, VALUES = "Devices, kernels and errors", "Constants, and objects of NumPy's"
INTRODUCTION = """\
# Functions

Every public name, then [what runs on the host](#what-runs-on-the-host) and
[what is left out](#what-is-left-out). `help()` gives each name's arguments, and
[the differences from NumPy](numpy-differences.md) have a page of their own.

<!-- Written by `make docs`. To change a line, change the docstring, the registration's `host=`, or
the table in _functions/host/left_out.py. -->
"""
ON_THE_HOST = """\
## What runs on the host

These functions do some or all of their work on the host, and wait for the device when they do.
[Some matrix products, and more on `cpu`](arrays.md#where-functions-run), go to NumPy too.

| Name | On the host |
|---|---|"""
LEFT_OUT = """\
## What is left out

Using one of these names raises an error that gives its row.
[`set_host_fallback(True)`](other-libraries.md#the-host-fallback) lets NumPy supply them instead.

| What | Names | Why | Instead |
|---|---|---|---|"""


def heading_of(export: Export) -> str:
    if export.defined_in is None:
        return VALUES
    family = export.defined_in.removeprefix("numetal._functions.").partition(".")[0]
    return HEADINGS.get(FILED_UNDER.get(family, family), OTHERS)


def summary(value: object) -> str:
    paragraph = " ".join((inspect.getdoc(value) or "").split("\n\n")[0].split())
    sentence = re.split(r"(?<=\.) (?=[A-Z`])", paragraph)[0]
    return sentence.replace("|", "\\|")


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def left_out() -> Iterator[str]:
    for what, why, remedy, names in OMISSIONS:
        listed = ", ".join(f"`{name}`" for name in sorted(names.split()))
        yield f"| {capitalised(what)} | {listed} | {capitalised(why)} | {remedy} |"


def page() -> str:
    sections: dict[str, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    on_host: dict[str, list[str]] = defaultdict(list)
    for module, prefix in PREFIXES.items():
        for name, export in exports_of(module).items():
            key = export.value if export.defined_in else None
            sections[heading_of(export)][key].append(f"`{prefix}{name}`")
            if export.host:
                on_host[export.host].append(f"`{prefix}{name}`")
    lines = [INTRODUCTION]
    for heading in (*HEADINGS.values(), OTHERS):
        rows = [f"| {', '.join(names)} | {summary(v)} |" for v, names in sections[heading].items()]
        lines += [f"## {heading}\n", "| Name | Gives |", "|---|---|", *sorted(rows), ""]
    lines += [f"## {VALUES}\n", ", ".join(sorted(sections[VALUES][None])), ""]
    rows = [f"| {', '.join(sorted(names))} | {work} |" for work, names in on_host.items()]
    return "\n".join([*lines, ON_THE_HOST, *sorted(rows), "", LEFT_OUT, *left_out(), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
