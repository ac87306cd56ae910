"""Random numbers, drawn on the device. The stream is the same on every device, and not NumPy's."""

from numetal import _registry
from numetal._functions import absent as _absent

_registry.serve(globals(), _absent.attribute)
