"""Norms of vectors and matrices."""

from numetal._functions.linalg.norms import norm

__all__ = ["norm"]
