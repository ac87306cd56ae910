"""The one place where a function, a class or a value becomes public.

A registration exports the name, and makes NumPy's function of that name call ours when it is given
an Array. It also sets `__module__`, so that pickles and tracebacks name the public place, and the
private modules are free to move. The type stubs and the manual's list of functions are written from
the same registrations, by cmake/write_stubs.py and docs/write_functions.py.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, NamedTuple, TypeVar, overload

Definition = TypeVar("Definition")


class Export(NamedTuple):
    value: Any
    defined_in: str | None  # A private module. None for a plain value.


_exports: dict[str, dict[str, Export]] = defaultdict(dict)  # By public module, then by name.


@overload
def public(definition: Definition, /) -> Definition: ...
@overload
def public(
    *, module: str = "numetal", aliases: tuple[str, ...] = ()
) -> Callable[[Definition], Definition]: ...
def public(definition: Any = None, /, *, module: str = "numetal", aliases: Any = ()) -> Any:
    """Decorates a function or a class, to export it from `module` under its name and `aliases`."""

    def register(definition: Any) -> Any:
        export = Export(definition, definition.__module__)
        for name in (definition.__name__, *aliases):
            _add(module, name, export)
        for member in vars(definition).values() if isinstance(definition, type) else ():
            if isinstance(member, FunctionType) and member.__module__ == export.defined_in:
                member.__module__ = module
        definition.__module__ = module
        return definition

    return register if definition is None else register(definition)


def public_values(**values: object) -> None:
    """Exports constants, and objects of NumPy's. The stubs repeat each expression, so it may use
    only `math`, `np` and public names."""
    for name, value in values.items():
        _add("numetal", name, Export(value, None))


def _add(module: str, name: str, export: Export) -> None:
    if name in _exports[module]:
        raise ValueError(f"{module}.{name} is registered twice; remove one, or rename it")
    _exports[module][name] = export


def exports_of(module: str) -> Mapping[str, Export]:
    return _exports.get(module, {})


def fill(namespace: dict[str, Any]) -> list[str]:
    """Puts a public module's exports among its globals. Returns its `__all__`."""
    exports = exports_of(namespace["__name__"])
    namespace.update({name: export.value for name, export in exports.items()})
    return sorted(exports)
