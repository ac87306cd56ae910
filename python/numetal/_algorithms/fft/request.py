"""What a caller asks of one axis."""

import math
from typing import Literal, NamedTuple

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import COMPLEX64, info_of
from numetal._arrays.strides import Shape

Function = Literal["fft", "ifft", "rfft", "irfft"]
Norm = Literal["backward", "ortho", "forward"]


class Request(NamedTuple):
    """The arguments of NumPy's `function`. The axis counts from the first."""

    function: Function
    n: int
    axis: int
    norm: Norm

    @property
    def is_inverse(self) -> bool:
        return self.function in ("ifft", "irfft")

    @property
    def scale(self) -> float:
        if self.norm == "ortho":
            return 1 / math.sqrt(self.n)
        return 1 / self.n if self.is_inverse == (self.norm == "backward") else 1.0

    def result_shape(self, shape: Shape) -> Shape:
        count = self.n // 2 + 1 if self.function == "rfft" else self.n
        return (*shape[: self.axis], count, *shape[self.axis + 1 :])

    def result_dtype(self, x: Array) -> np.dtype:
        is_real = self.function == "irfft"
        return info_of(x.dtype).real if is_real else np.promote_types(x.dtype, COMPLEX64)
