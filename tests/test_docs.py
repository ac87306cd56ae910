"""The manual's samples run, and its links lead somewhere."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from machine import needs
from numetal._registry import SUBMODULES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def samples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", list(filter(samples, PAGES)), ids=lambda page: page.name)
def test_samples_run(page, tmp_path, monkeypatch):
    if any("simd_" in sample for sample in samples(page)):
        needs("SIMD reductions")
    if page.name == "argument-buffers.md":
        needs("argument buffers")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for sample in samples(page):
        exec(compile(sample, page.name, "exec"), namespace)


def test_links_lead_to_files_and_the_readme_lists_every_page():
    targets = {
        page: {
            (page.parent / target).resolve()
            for target in re.findall(r"\]\(([\w./-]+\.\w+)[)#]", page.read_text(encoding="utf-8"))
        }
        for page in PAGES
    }
    assert [path for paths in targets.values() for path in paths if not path.exists()] == []
    assert {page.resolve() for page in PAGES[1:]} <= targets[PAGES[0]]


def test_the_list_of_functions_names_only_what_exists():
    listing = runpy.run_path(ROOT / "docs" / "write_functions.py")

    def names(text):
        cells = re.findall(r"^(?:\| )?(`[^|\n]*`)(?: \||$)", text, re.M)
        return set(re.findall(r"`([\w.]+)`", "".join(cells)))

    public = {
        f"{module}.{name}".removeprefix("numetal.")
        for module in SUBMODULES.keys() - {"numetal.types"}
        for name in {*sys.modules[module].__all__} - {*SUBMODULES[module]}
    }
    assert names(listing["page"]()) == public
    assert {"sum", "linalg.norm"} <= names(listing["PAGE"].read_text(encoding="utf-8")) <= public


def test_the_paths_that_pages_name_exist():
    folders = ("python/numetal", "src", "metal", "tests", "benchmarks", "examples", "cmake", ".ci")
    paths = [f"/{path.relative_to(ROOT)}/" for each in folders for path in (ROOT / each).rglob("*")]
    known = "\n".join(paths)
    pattern = r"`((?:_\w+|src|metal|tests)/[\w./]*)`"
    named = {
        (page.name, path) for page in PAGES for path in re.findall(pattern, page.read_text("utf-8"))
    }
    assert ("architecture.md", "src/core/driver.h") in named
    assert (
        sorted((page, path) for page, path in named if f"/{path.rstrip('/')}/" not in known) == []
    )
