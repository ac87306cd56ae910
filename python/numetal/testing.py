"""NumPy's assertions, for Arrays."""

from numetal import _registry
from numetal._functions import absent as _absent

_registry.serve(globals(), _absent.attribute)
