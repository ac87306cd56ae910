"""Packs Python values into MSL's layout, refusing any that would change on the way."""

import dataclasses
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from numetal import _core
from numetal._compiler.types import Type
from numetal._runtime.arguments.layout import (
    KEEP_FLOAT64,
    RESOURCE_KINDS,
    dtype_of,
    innermost,
    logical_shape,
    msl_name,
    scalar_dtype,
    spelling,
)
from numetal._runtime.host_data import is_masked

# Called for each pointer, texture or sampler with its type, value, byte offset and name.
OnResource = Callable[[Type, Any, int, str], None]

# Each integer type's size in bytes, least value and greatest value.
_INTEGERS = {"bool": (1, 0, 1)} | {
    name: (np.dtype(name).itemsize, np.iinfo(name).min, np.iinfo(name).max)
    for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
}


class Refusal(Exception):
    """Why the value for a parameter or member does not fit. The caller adds the kernel's name."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"'{name}' {reason}")


def describe(value: object) -> str:
    if isinstance(value, np.ndarray | _core.ArrayBase):
        return f"an array of {value.dtype} with shape {value.shape}"
    text = repr(value)
    return text if len(text) <= 40 else f"a {type(value).__name__}"


def unmasked(value: Any, name: str) -> Any:
    """The value, or a plain ndarray for one of a subclass."""
    if is_masked(value):
        raise Refusal(
            name,
            "got an array with masked elements, but a kernel sees no mask; pass its "
            "filled(value), or its .data to use the values under the mask",
        )
    return np.asarray(value) if isinstance(value, np.ndarray) else value


def fields_of(value: Any) -> Mapping[str, Any] | None:
    """The members of a dict, dataclass, named tuple or NumPy record; None for anything else."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, np.void) and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    return None


def _is_sequence(value: object) -> bool:
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    return is_array or (isinstance(value, Sequence) and not isinstance(value, str))


def _depth(value: Any) -> float:
    """How deep sequences nest. An empty one is infinitely deep: zero elements of any type."""
    if not _is_sequence(value):
        return 0
    if isinstance(value, np.ndarray) and value.size:
        return value.ndim
    return 1 + _depth(value[0]) if len(value) else math.inf


def _rank(type: Type) -> int:
    if type["kind"] == "array":
        return 1 + _rank(type["element"])
    return len(logical_shape(type)) if type["kind"] == "numeric" else 0


def _record(type: Type, value: Any) -> Mapping[str, Any] | None:
    """The members of one struct. As in NumPy, a plain tuple gives them in order."""
    if type["kind"] != "structure":
        return None
    fields, members = fields_of(value), type["members"]
    in_order = fields is None and isinstance(value, tuple) and len(value) == len(members)
    if in_order and any(fields_of(item) is None for item in value):
        return {member["name"]: item for member, item in zip(members, value, strict=True)}
    return fields


def pack_elements(type: Type, value: Any, name: str, on_resource: OnResource) -> tuple[int, bytes]:
    """One element, or a sequence of them: their count and bytes."""
    if type["kind"] == "opaque" or isinstance(value, bytes | bytearray):
        return 1, _untyped_bytes(type, value, name)
    if _record(type, value) is None and _depth(value) > _rank(type):
        count = len(value)
        type = {"kind": "array", "element": type, "length": count, "size": count * type["size"]}
        return count, pack(type, value, name, on_resource)
    return 1, pack(type, value, name, on_resource)


def _untyped_bytes(type: Type, value: object, name: str) -> bytes:
    if isinstance(value, bytes | bytearray) and msl_name(type) in ("void", "char", "uchar"):
        return bytes(value)
    if isinstance(value, np.generic):
        return value.tobytes()
    raise _refusal(type, value, name, "pass an array or a NumPy scalar")


def pack(type: Type, value: Any, name: str, on_resource: OnResource) -> bytes:
    data = bytearray(type["size"])
    _Packer(data, on_resource).put(type, value, 0, name)
    return bytes(data)


class _Packer:
    def __init__(self, data: bytearray, on_resource: OnResource) -> None:
        self._data = data
        self._on_resource = on_resource

    def put(self, type: Type, value: Any, offset: int, name: str) -> None:
        kind, value = type["kind"], unmasked(value, name)
        if kind in RESOURCE_KINDS:
            self._on_resource(type, value, offset, name)
        elif isinstance(value, _core.ArrayBase) and kind != "structure":
            raise _refusal(type, value, name, "this is a plain value, so pass its tolist()")
        elif isinstance(value, np.ndarray) and (remedy := _wrong_precision(type, value)):
            raise _refusal(type, value, name, remedy)
        elif kind == "numeric":
            self._put_numbers(type, value, offset, name)
        elif kind == "structure":
            self._put_struct(type, value, offset, name)
        else:
            self._put_array(type, value, offset, name)

    def _put_array(self, type: Type, value: Any, offset: int, name: str) -> None:
        element = type["element"]
        if not _is_sequence(value) or len(value) != type["length"]:
            raise _refusal(type, value, name, f"pass a sequence of {type['length']}")
        for index, item in enumerate(value):
            self.put(element, item, offset + index * element["size"], f"{name}[{index}]")

    def _put_struct(self, type: Type, value: Any, offset: int, name: str) -> None:
        fields = _record(type, value)
        if fields is None:
            raise _refusal(type, value, name, "pass a dict or dataclass with those members")
        expected = [member["name"] for member in type["members"]]
        if fields.keys() != set(expected):
            faults = [f"lacks '{key}'" for key in expected if key not in fields]
            faults += [f"has the unknown field {key!r}" for key in fields if key not in expected]
            raise Refusal(name, f"{' and '.join(faults)}; give exactly {', '.join(expected)}")
        for member in type["members"]:
            key = member["name"]
            self.put(member["type"], fields[key], offset + member["offset"], f"{name}.{key}")

    def _put_numbers(self, type: Type, value: Any, offset: int, name: str) -> None:
        shape = logical_shape(type)
        # Records made from kernel.dtype() carry the padding lane too.
        if isinstance(value, np.ndarray) and shape and value.shape == dtype_of(type).shape:
            value = value[..., : shape[-1]]
        if not _has_shape(value, shape):
            raise _refusal(type, value, name, f"pass numbers of shape {shape}")
        columns = value if len(shape) == 2 else [value if shape else [value]]
        for index, column in enumerate(columns):
            data = b"".join([_number_bytes(type, number, name) for number in column])
            start = offset + index * type["size"] // type["columns"]
            self._data[start : start + len(data)] = data


def _refusal(type: Type, value: object, name: str, remedy: str) -> Refusal:
    return Refusal(name, f"takes {msl_name(type)}, but got {describe(value)}; {remedy}")


def _wrong_precision(type: Type, array: np.ndarray) -> str | None:
    """The remedy if only one of the two is float64. Other arrays are converted by value."""
    number = innermost(type)
    if number["kind"] != "numeric" or array.ndim == 0:
        return None
    remedy = f"convert it with astype({spelling(scalar_dtype(number))})"
    if number["scalar"] == "float64":
        return None if array.dtype.type is np.float64 else remedy
    return (
        f"{remedy}, {KEEP_FLOAT64} a buffer of nm::float64" if array.dtype == np.float64 else None
    )


def _has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    if not shape:
        return True
    if not _is_sequence(value) or len(value) != shape[0]:
        return False
    return len(shape) == 1 or all(_has_shape(item, shape[1:]) for item in value)


def _number_bytes(type: Type, number: Any, name: str) -> bytes:
    scalar, number = type["scalar"], unmasked(number, name)
    is_numpy_scalar = isinstance(number, np.generic | np.ndarray) and number.ndim == 0
    plain = number.item() if is_numpy_scalar else number
    if not isinstance(plain, int | float):
        raise _refusal(type, number, name, "pass a number")
    if scalar in _INTEGERS:
        size, low, high = _INTEGERS[scalar]
        if not isinstance(plain, int):
            raise _refusal(type, number, name, "pass an integer")
        if not low <= plain <= high:
            raise _refusal(type, number, name, f"its range is {low} to {high}")
        return plain.to_bytes(size, "little", signed=low < 0)
    if scalar == "float64":
        return _float64_bytes(type, number, plain, name)
    try:
        if scalar != "bfloat16":
            return struct.pack("<f" if scalar == "float32" else "<e", float(plain))
        rounded = scalar_dtype(type).type(float(plain))
        if math.isinf(rounded) == math.isinf(plain):
            return rounded.tobytes()
    except OverflowError:
        pass
    raise _refusal(type, number, name, f"that overflows {scalar}")


def _float64_bytes(type: Type, number: Any, plain: float, name: str) -> bytes:
    # A narrower float has most likely lost the digits that the kernel was written to keep.
    if isinstance(plain, float) and np.asarray(number).dtype.type is not np.float64:
        raise _refusal(type, number, name, "pass a Python float, or widen this with float()")
    try:
        rounded = float(plain)
    except OverflowError:
        raise _refusal(type, number, name, "that overflows float64") from None
    if isinstance(plain, int) and rounded != plain:
        raise _refusal(type, number, name, "float64 cannot hold it exactly; round it with float()")
    return struct.pack("<d", rounded)
