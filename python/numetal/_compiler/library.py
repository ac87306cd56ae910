"""A library of kernels, answered from the cache where possible."""

import collections
import functools
import math
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from numetal._compiler import cache, installation
from numetal._compiler.optimization import Optimization
from numetal._compiler.types import ConstantSlot, Image, Source
from numetal._errors import CompileError

if TYPE_CHECKING:
    from numetal._compiler.compiler import Compiler

# A crash of the compiler may have been a passing fault of the machine. So the less optimised build
# that replaced it expires, and the full one is tried again. A day is an estimate.
_FALLBACK_SECONDS = 24 * 3600
# A Compiler holds about 0.7 MB for a built-in library, far more than its kernels do. So only the
# latest built-in libraries keep theirs, and the others preprocess again. The count is an estimate.
_KEPT_COMPILERS = 16
_with_compilers: collections.deque["CompiledLibrary"] = collections.deque()


class CompiledLibrary:
    """`target` is as for `target.find_target`. Kernels are built at `optimization` or below."""

    def __init__(
        self,
        source: Source,
        target: str,
        builtin: bool,
        optimization: Optimization = Optimization.FULL,
    ) -> None:
        self._source, self._target, self._builtin = source, target, builtin
        self._optimization = optimization
        self._key = cache.key(
            source,
            installation.host_flags() if target == "host" else target,
            builtin,
            installation.compiler_identity(),
            installation.stdlib_digest(),
            installation.front_end_digest(),
        )
        self._target_macros = False
        record = cache.fetch(self._key) or cache.store(self._key, self._summarize())
        self._target_macros = record.get("target_macros", False)
        self.kernel_names: list[str] = record["kernel_names"]
        self.warnings: list[str] = record["warnings"]
        self._has_constants: bool = record["has_constants"]

    def _summarize(self) -> cache.Record:
        """A user's source that fails with a GPU's macros may still compile with the target's."""
        from numetal._compiler.source import predefined

        try:
            return self._compiler.summarize()
        except CompileError as error:
            macros = (
                [] if self._builtin else predefined.differing_macros(self._source, self._target)
            )
            if not macros:
                raise
            self._target_macros = True
            vars(self).pop("_compiler", None)
            try:
                record = self._compiler.summarize()
            except CompileError:
                raise error from None
            warnings = [predefined.other_branch_warning(macros, error), *record["warnings"]]
            return record | {"warnings": warnings, "target_macros": True}

    @functools.cached_property
    def _compiler(self) -> "Compiler":
        from numetal._compiler.compiler import Compiler

        if self._builtin:
            _with_compilers.append(self)
            if len(_with_compilers) > _KEPT_COMPILERS:
                vars(_with_compilers.popleft()).pop("_compiler", None)
        return Compiler(self._source, self._target, self._builtin, self._target_macros)

    def constants(self, name: str) -> list[ConstantSlot]:
        """The function constants that the kernel uses, by index."""
        if not self._has_constants:
            return []
        key = cache.key(self._key, "constants", name)
        record = cache.fetch(key) or cache.store(key, {"constants": self._compiler.constants(name)})
        return record["constants"]

    def build(self, name: str, constants: dict[int, bytes], *, checked: bool = False) -> Image:
        """One kernel as machine code. The image works for every SIMD width."""
        level = self._optimization
        key = cache.key(self._key, "image", name, sorted(constants.items()), checked, level.name)
        record = cache.fetch(key)
        if record is None or record.get("expires", math.inf) < time.time():
            values = [
                (c, constants[c["index"]]) for c in self.constants(name) if c["index"] in constants
            ]
            record, data, suffix = self._compiler.build(name, values, checked, level)
            if record["properties"]["compiler_crashes"]:
                record["expires"] = time.time() + _FALLBACK_SECONDS
            record = cache.store(key, record, data, suffix)
        return Image(
            path=record["path"],
            entry=record["entry"],
            signature=record["signature"],
            properties=record["properties"],
            checks=record["checks"],
        )


def load_library(source: Source, target: str, *, builtin: bool = False) -> CompiledLibrary:
    """Raises CompileError now, unless the source is `builtin`: that is compiled by `build`."""
    if builtin and (folder := os.environ.get("NUMETAL_BUILTIN_TEXTS")):
        _save_for_checking(source, Path(folder))
    return CompiledLibrary(source, target, builtin)


def _save_for_checking(source: Source, folder: Path) -> None:
    """Built-in sources are not checked as they compile. CI checks the texts that are saved here."""
    text = "".join(f"#define {name} {value}\n" for name, value in source.defines) + source.text
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{cache.key(text)}.metal").write_text(text, encoding="utf-8")
