"""Writes the type stubs of the public modules into a folder, from the registrations in the source.

It reads the source as text, since a wheel is built where numetal cannot be imported.
"""

import ast
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "python"
SUBMODULES = runpy.run_path(str(SOURCE / "numetal" / "_registry.py"))["SUBMODULES"]
HEADER = "# Written by the build, from the registrations. See _registry.py.\n"
PRELUDE = "import math\n\nimport numpy as np\n\n"
ROOT_PRELUDE = """\
from numetal import types as types
from numetal._functions.elementwise.ufuncs import Ufunc

__version__: str
"""

Declaration = tuple[str, str, str]  # The public module, the name, and the stub's line for it.


def options_of(node: ast.expr) -> dict[str, ast.expr]:
    return {each.arg or "": each.value for each in getattr(node, "keywords", ())}


def is_use_of(name: str, node: ast.expr) -> bool:
    """Whether it is `name` or a call of it."""
    return ast.unparse(getattr(node, "func", node)) == name


def aliases(module: str, name: str, registration: ast.expr) -> Iterator[Declaration]:
    for alias in ast.literal_eval(options_of(registration).get("aliases", "()")):
        yield module, alias, f"{alias} = {name}"


def declarations(statement: ast.stmt, defined_in: str) -> Iterator[Declaration]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            for decorator in statement.decorator_list:
                if is_use_of("public", decorator):
                    module = ast.literal_eval(options_of(decorator).get("module", "'numetal'"))
                    yield module, name, f"from {defined_in} import {name} as {name}"
                    yield from aliases(module, name, decorator)
        case ast.Expr(value=ast.Call(args=args) as call) if is_use_of("public_values", call):
            module = ast.literal_eval(args[0]) if args else "numetal"
            for name, value in options_of(call).items():
                yield module, name, f"{name} = {ast.unparse(value)}"
        case ast.Expr(value=ast.Call(args=args) as call) if is_use_of("public_methods", call):
            owner, module, names = ast.unparse(args[0]), *map(ast.literal_eval, args[1:])
            for name in names.split():
                yield module, name, f"from {defined_in} import {owner}\n{name} = {owner}.{name}"
        case ast.AnnAssign(target=ast.Name("FORMULAS"), value=ast.Dict(keys, rows)):
            for key, row in zip(keys, rows, strict=True):
                name = ast.literal_eval(key or "")
                yield "numetal", name, f"{name}: Ufunc"
                yield from aliases("numetal", name, row)


def stubs() -> dict[str, str]:
    """The text of each, by its file's name."""
    lines = {
        module: {name: f"from {module} import {name} as {name}" for name in inside}
        for module, inside in SUBMODULES.items()
    }
    for path in sorted(SOURCE.rglob("*.py")):
        defined_in = ".".join(path.relative_to(SOURCE).with_suffix("").parts)
        for statement in ast.parse(path.read_bytes()).body:
            for module, name, line in declarations(statement, defined_in.removesuffix(".__init__")):
                lines[module][name] = line
    texts = {}
    for module, found in lines.items():
        prelude = PRELUDE + (ROOT_PRELUDE if module == "numetal" else "")
        body = "\n".join([*found.values(), f"__all__ = {sorted(found)}\n"])
        _, *parts = module.split(".") + ["__init__"] * bool(SUBMODULES[module])
        texts["/".join(parts) + ".pyi"] = HEADER + prelude + body
    return texts


if __name__ == "__main__":
    for file, text in stubs().items():
        path = Path(sys.argv[1], file)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
