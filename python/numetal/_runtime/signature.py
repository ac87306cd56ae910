"""A kernel's parameters and function constants, as users see them."""

from dataclasses import dataclass

import numpy as np

from numetal._compiler.types import Binding, ConstantSlot
from numetal._registry import public
from numetal._runtime.arguments.layout import dtype_of, msl_name, scalar_dtype, writes_through


@public(module="numetal.types")
@dataclass(frozen=True)
class Parameter:
    """One parameter of a kernel, from `Kernel.parameters`.

    `kind` is "buffer", "threadgroup", "texture" or "sampler", and `index` is its slot among that
    kind. `dtype` is that of one element, or None for a sampler. `type_name` is its type in MSL.
    """

    name: str
    kind: str
    index: int
    dtype: np.dtype | None
    writable: bool
    type_name: str


@public(module="numetal.types")
@dataclass(frozen=True)
class FunctionConstant:
    """A function constant that a kernel uses, from `Kernel.constants`.

    If it is `required`, `Kernel.specialize` must set it before the kernel can run.
    """

    name: str
    index: int
    dtype: np.dtype
    required: bool
    type_name: str


def parameter_from(binding: Binding) -> Parameter:
    kind, type = binding["kind"], binding["type"]
    writable = binding["access"] != "read" or (kind == "buffer" and writes_through(type))
    dtype, type_name = None, msl_name(type)
    if kind == "buffer":
        dtype = dtype_of(type)
    elif kind == "texture":
        dtype = scalar_dtype(type)
    elif kind == "threadgroup":
        # Metal tells only the size of its elements.
        size = max(type["size"], 1)
        dtype, type_name = np.dtype((np.void, size)), f"elements of {size} bytes"
    return Parameter(binding["name"], kind, binding["index"], dtype, writable, type_name)


def constant_from(constant: ConstantSlot) -> FunctionConstant:
    type = constant["type"]
    dtype = dtype_of(type, as_member=True)
    return FunctionConstant(
        constant["name"], constant["index"], dtype, constant["required"], msl_name(type)
    )
