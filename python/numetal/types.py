"""The classes of what numetal's functions return, for annotations and pickles."""

from numetal import _functions, _registry  # noqa: F401

__all__ = _registry.fill(globals())
