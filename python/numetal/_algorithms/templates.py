"""Instantiating the templates in metal/kernels/, and sizing their launches."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from numetal import _core
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, INT32, INT64, stored_type
from numetal._arrays.strides import INT32_REACH
from numetal._runtime import memory
from numetal._runtime.builtin import BuiltinKernel, Grid, builtin_kernel
from numetal._runtime.device import Device, traits_of

FIRST = 0  # The `first` of a divisible grid's layout, until the core cuts the grid.
_GROUPS_PER_UNIT = 8
_SERIAL_THREADS_PER_UNIT = 4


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


def full_load(device: Device) -> int:
    """How many groups keep a device busy; or threads, if it wants serial ones."""
    traits = traits_of(device)
    per_unit = _SERIAL_THREADS_PER_UNIT if traits.serial_threads else _GROUPS_PER_UNIT
    return per_unit * traits.compute_units


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def power_of_two_above(n: int) -> int:
    """The least power of two that is at least `n`."""
    return 1 << max(n - 1, 0).bit_length()


def literal(device: Device, values: np.ndarray) -> Array:
    """A small constant as an Array. Unlike an upload, this can be part of a launch plan."""
    array = memory.empty(device, values.shape, values.dtype)
    if values.size:
        kernel = builtin_kernel(device, '#include "common/literal.metal"\n', "write_literal")
        grid = Grid(values.nbytes, 2, divisible=False)
        kernel.launch(grid, [_core.Packed(values.tobytes())], [array], [])
    return array


def host_values(array: Array) -> np.ndarray:
    """An operand for one of the host's libraries. NumPy's sorts would tell true bytes apart."""
    values = (
        memory.download(array) if array.storage == "private" else memory.host_view(array, False)
    )
    return values.view(np.uint8) != 0 if array.dtype == BOOL else values
