"""Random numbers, drawn on the device. The stream is the same on every device, and not NumPy's."""

from numetal import _functions, _registry  # noqa: F401

__all__ = _registry.fill(globals())
