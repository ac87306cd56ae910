"""Norms of vectors and matrices."""

from numetal import _functions, _registry  # noqa: F401

__all__ = _registry.fill(globals())
