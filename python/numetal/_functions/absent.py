"""What becomes of a name that NumPy has and numetal lacks."""

from typing import Any


def attribute(module: str, name: str) -> Any:
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
