"""The arrays that these tests' lines name."""

import numpy as np

from arrays.support import RECORD

OPERANDS = {
    "s": np.array(2.5, "f4"),
    "v": np.float32([3, -1, 2.5, 0, 7]),
    "m": np.arange(12, dtype="f4").reshape(3, 4) ** 2,
    "t": np.arange(24).reshape(2, 3, 4) * 7 % 11,
    "d": np.array([0.1, 1e-300, 3]),
    "z": np.complex64([1 + 2j, -3j, 0.5]),
    "i": np.array([2, 0, -1, 2]),
    "b": np.array([True, False, True, True, False]),
    "u": np.uint8([[0, 1, 128, 255, 2], [37, 0, 0, 64, 200]]),
    "e": np.zeros((0, 3), "f4"),
    "r": np.arange(5).astype(RECORD),
}
