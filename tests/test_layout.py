"""The rules of the tree that no linter holds."""

import ast
import collections
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MODULES = {path: ast.parse(path.read_bytes()) for path in ROOT.glob("python/numetal/**/*.py")}


def nodes_of(kind):
    found = [(path, n) for path, tree in MODULES.items() for n in ast.walk(tree) if type(n) is kind]
    assert found
    return found


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_no_folder_is_crowded():
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    files = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    sizes = collections.Counter(str(Path(f).parent) for f in files if (ROOT / f).exists())
    assert "src/core" in sizes
    assert {folder: size for folder, size in sizes.items() if size > 22} == {}


def test_no_two_classes_share_a_name():
    names = collections.Counter(node.name.lstrip("_") for _, node in nodes_of(ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_module_imports_a_private_name_of_another():
    private = [
        f"{path.name}: {node.module}.{alias.name}"
        for path, node in nodes_of(ast.ImportFrom)
        for alias in node.names
        if node.module.startswith("numetal.") and alias.name.startswith("_")
    ]
    assert private == []


def test_the_catalogue_holds_no_msl():
    imported = {
        alias.name
        for path, node in nodes_of(ast.ImportFrom)
        for alias in node.names
        if "_functions" in path.parts
    }
    assert "deliver" in imported
    assert imported & {"Call", "Templates", "builtin_kernel"} == set()
