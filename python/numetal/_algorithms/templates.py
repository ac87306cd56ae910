"""Instantiates the templates in metal/kernels/.

A size that both a launcher and its template need is defined in Python alone, and reaches the
template as a setting. The template has a `static_assert` for what it assumes of the value. A struct
of arguments is written on both sides, so `BuiltinKernel.load` compares the two sizes.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from numetal import _core
from numetal._arrays.dtypes import FLOAT32, INT32, INT64, stored_type
from numetal._arrays.strides import INT32_REACH
from numetal._expressions.dialects import builtin_kernel
from numetal._runtime.builtin import BuiltinKernel
from numetal._runtime.device import Device
from numetal._runtime.grids import GROUP_SIZE


@dataclass(frozen=True)
class Templates:
    """The templates for a device, with one choice of their `Index` type."""

    device: Device
    index: np.dtype

    @classmethod
    def reaching(cls, device: Device, *sizes: int) -> "Templates":
        """The templates whose `Index` is the narrowest type that holds each of `sizes`."""
        return cls(device, INT32 if max(sizes) < INT32_REACH else INT64)

    def kernel(self, file: str, name: str, preamble: str = "", **settings: object) -> BuiltinKernel:
        """A kernel of `file`. A dtype setting becomes a typedef, and any other a macro.

        Every template is also given `Index` and `GROUP_SIZE`.
        """
        lines = ['#include "common/types.metal"', preamble]
        for key, value in {"Index": self.index, "GROUP_SIZE": GROUP_SIZE, **settings}.items():
            if isinstance(value, np.dtype):
                lines.append(f"typedef {stored_type(value)} {key};")
            else:
                lines.append(f"#define {key} {int(value) if isinstance(value, bool) else value}")
        return builtin_kernel(self.device, "\n".join([*lines, f'#include "{file}"\n']), name)

    def pack(
        self, indices: Iterable[int], *floats: float, real: np.dtype = FLOAT32
    ) -> _core.Packed:
        """A struct of Index members, followed by floats of the dtype `real`."""
        values = list(indices)
        code = self.index.char
        return _core.Packed(
            struct.pack(f"{len(values)}{code}{len(floats)}{real.char}0{code}", *values, *floats)
        )
