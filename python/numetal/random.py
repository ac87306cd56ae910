"""Random numbers, drawn on the device. The stream is the same on every device, and not NumPy's."""

from numetal._functions.random.generator import Generator, default_rng

__all__ = ["Generator", "default_rng"]
