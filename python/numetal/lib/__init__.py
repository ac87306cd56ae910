"""The parts of `numpy.lib` that programs use."""

from numetal import _registry
from numetal._functions import absent as _absent
from numetal.lib import stride_tricks  # noqa: F401

_registry.serve(globals(), _absent.attribute)
