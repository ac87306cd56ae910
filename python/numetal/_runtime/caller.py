"""Warnings that point at the user's line, however deep in numetal and NumPy they arise."""

import sys
import warnings
from types import FrameType


def warn_caller(message: str, category: type[Warning] = RuntimeWarning) -> None:
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("numetal", "numpy"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
