"""The one place where a function, a class or a value becomes public.

A registration exports the name, and makes NumPy's function of that name call ours when it is given
an Array. It also sets `__module__`, so that pickles and tracebacks name the public place, and the
private modules are free to move. The type stubs and the manual's list of functions are written from
the same registrations, by cmake/write_stubs.py and docs/write_functions.py.

`import numetal` loads only the modules that Array's methods need. The first name that they do not
register loads the rest of the catalogue.
"""

import functools
import importlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, NamedTuple, TypeVar, overload

Definition = TypeVar("Definition")

# The public modules, each with the names of those inside it.
SUBMODULES = {
    "numetal": ("emath", "fft", "lib", "linalg", "random", "testing"),
    "numetal.emath": (),
    "numetal.fft": (),
    "numetal.lib": ("stride_tricks",),
    "numetal.lib.stride_tricks": (),
    "numetal.linalg": (),
    "numetal.random": (),
    "numetal.testing": (),
    "numetal.types": (),
}


class Export(NamedTuple):
    value: Any
    defined_in: str | None  # A private module. None for a plain value.
    host: str | None = None  # What the host computes for it, if anything.


_exports: dict[str, dict[str, Export]] = defaultdict(dict)  # By public module, then by name.
_loads_begun = 0  # Over one if a load of the catalogue was interrupted, or threads met in it.


@overload
def public(definition: Definition, /) -> Definition: ...
@overload
def public(
    *, module: str = "numetal", aliases: tuple[str, ...] = (), host: str | None = None
) -> Callable[[Definition], Definition]: ...
def public(
    definition: Any = None, /, *, module: str = "numetal", aliases: Any = (), host: Any = None
) -> Any:
    """Decorates a function or a class, to export it from `module` under its name and `aliases`.

    `host` tells the manual which of its work leaves the device, as in "All of it, in LAPACK".
    """

    def register(definition: Any) -> Any:
        export = Export(definition, definition.__module__, host)
        for name in (definition.__name__, *aliases):
            _add(module, name, export)
        for member in vars(definition).values() if isinstance(definition, type) else ():
            if isinstance(member, FunctionType) and member.__module__ == export.defined_in:
                member.__module__ = module
        definition.__module__ = module
        return definition

    return register if definition is None else register(definition)


def public_values(module: str = "numetal", /, **values: object) -> None:
    """Exports constants, and objects of NumPy's. The stubs repeat each expression, so it may use
    only `math`, `np` and public names."""
    for name, value in values.items():
        _add(module, name, Export(value, None))


def _add(module: str, name: str, export: Export) -> None:
    # A module whose import was interrupted registers its names again.
    if name in _exports[module] and _loads_begun < 2:
        raise ValueError(f"{module}.{name} is registered twice; remove one, or rename it")
    _exports[module][name] = export


@functools.cache
def _load_catalogue() -> None:
    import pkgutil  # Here, since it takes milliseconds.

    global _loads_begun
    _loads_begun += 1
    package = importlib.import_module("numetal._functions")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)


def exports_of(module: str) -> Mapping[str, Export]:
    _load_catalogue()
    return _exports.get(module, {})


def find(module: str, name: str) -> Export | None:
    # Until a load has ended, a name may be that of a module which is only partly defined.
    early = None if _loads_begun else _exports.get(module, {}).get(name)
    return early or exports_of(module).get(name)


def serve(namespace: dict[str, Any], absent: Callable[[str, str], Any]) -> None:
    """Gives a public module its exports. `absent(module, name)` answers for any other name."""
    module = namespace["__name__"]

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return sorted([*exports_of(module), *SUBMODULES[module]])
        # Tools probe every module for private names, which is no reason to load anything.
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if (export := find(module, name)) is None:
            return absent(module, name)
        namespace[name] = export.value
        return export.value

    def __dir__() -> list[str]:
        return sorted({*namespace, *exports_of(module)} - {"__getattr__", "__dir__"})

    namespace.update({name: export.value for name, export in _exports[module].items()})
    namespace.update(__getattr__=__getattr__, __dir__=__dir__)
