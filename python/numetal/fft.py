"""Discrete Fourier transforms of any length, along any axes."""

from numetal import _registry
from numetal._functions import absent as _absent

_registry.serve(globals(), _absent.attribute)
