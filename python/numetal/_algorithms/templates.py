"""Instantiating the templates in metal/kernels/."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from numetal import _core
from numetal._arrays.dtypes import INT32, INT64, stored_type
from numetal._arrays.strides import INT32_REACH
from numetal._expressions.dialects import builtin_kernel
from numetal._runtime.builtin import BuiltinKernel
from numetal._runtime.device import Device


@dataclass(frozen=True)
class Templates:
    """The templates for a device, with one choice of their `Index` type."""

    device: Device
    index: np.dtype

    @classmethod
    def reaching(cls, device: Device, *sizes: int) -> "Templates":
        """Those that can count to each of `sizes`."""
        return cls(device, INT32 if max(sizes) < INT32_REACH else INT64)

    def kernel(self, file: str, name: str, preamble: str = "", **settings: object) -> BuiltinKernel:
        """A kernel of `file`. A dtype setting becomes a typedef, and any other a macro."""
        lines = ['#include "common/types.metal"', preamble]
        for key, value in {"Index": self.index, **settings}.items():
            if isinstance(value, np.dtype):
                lines.append(f"typedef {stored_type(value)} {key};")
            else:
                lines.append(f"#define {key} {int(value) if isinstance(value, bool) else value}")
        return builtin_kernel(self.device, "\n".join([*lines, f'#include "{file}"\n']), name)

    def pack(self, indices: Iterable[int], *floats: float) -> _core.Packed:
        """A struct of Index members followed by floats."""
        values = list(indices)
        code = self.index.char
        return _core.Packed(
            struct.pack(f"{len(values)}{code}{len(floats)}f0{code}", *values, *floats)
        )
