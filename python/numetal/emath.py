"""Roots, logarithms and inverse functions that turn complex where a real answer would be NaN."""

from numetal import _registry
from numetal._functions import absent as _absent

_registry.serve(globals(), _absent.attribute)
