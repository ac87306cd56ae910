"""MSL types as NumPy sees them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from numetal._compiler.types import Type

_MSL_SCALARS = {
    "bool": "bool",
    "int8": "char",
    "uint8": "uchar",
    "int16": "short",
    "uint16": "ushort",
    "int32": "int",
    "uint32": "uint",
    "int64": "long",
    "uint64": "ulong",
    "float16": "half",
    "bfloat16": "bfloat",
    "float32": "float",
    "float64": "nm::float64",
}
RESOURCE_KINDS = ("pointer", "texture", "sampler")
KEEP_FLOAT64 = "or to keep its precision, include <numetal/float64.h> and declare"


def recognize_float64(type: Type) -> Type:
    """The type with each nm::float64 in it as a number, where reflection shows a struct.

    Metal gives no struct's name, so it is known by its one member.
    """
    if "element" in type:
        return {**type, "element": recognize_float64(type["element"])}
    if type["kind"] != "structure":
        return type
    members = type["members"]
    if [m["name"] for m in members] == ["numetal_float64"] and msl_name(
        members[0]["type"]
    ) == "ulong":
        return {**members[0]["type"], "scalar": "float64"}
    return {**type, "members": [{**m, "type": recognize_float64(m["type"])} for m in members]}


def innermost(type: Type) -> Type:
    """The element of an array of any rank, or else the type itself."""
    return innermost(type["element"]) if type["kind"] == "array" else type


def scalar_dtype(type: Type) -> np.dtype:
    if type["scalar"] == "bfloat16":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(type["scalar"])


def logical_shape(type: Type) -> tuple[int, ...]:
    """The shape of a scalar's, vector's or matrix's values, without padding."""
    if type["columns"] > 1:
        return type["columns"], type["rows"]
    return (type["rows"],) if type["rows"] > 1 else ()


def _stored_shape(type: Type) -> tuple[int, ...]:
    shape = logical_shape(type)
    lanes = type["size"] // (type["columns"] * scalar_dtype(type).itemsize)
    return (*shape[:-1], lanes) if shape else ()


def dtype_of(type: Type, *, as_member: bool = False) -> np.dtype:
    """The dtype with the type's exact layout. Resources are 8-byte handles."""
    match type["kind"]:
        case "numeric":
            # In a struct, a 3-vector's fourth lane is the struct's padding.
            vector_member = as_member and type["columns"] == 1
            shape = logical_shape(type) if vector_member else _stored_shape(type)
            return np.dtype((scalar_dtype(type), shape))
        case "array":
            element = dtype_of(type["element"])
            return np.dtype((element.base, (type["length"], *element.shape)))
        case "structure":
            members = type["members"]
            return np.dtype(
                {
                    "names": [m["name"] or f"_unnamed{i}" for i, m in enumerate(members)],
                    "formats": [dtype_of(m["type"], as_member=True) for m in members],
                    "offsets": [m["offset"] for m in members],
                    "itemsize": type["size"],
                }
            )
        case "opaque":
            return np.dtype(np.uint8)
    return np.dtype(np.uint64)


def msl_name(type: Type) -> str:
    match type["kind"]:
        case "numeric":
            shape = logical_shape(type)
            packed = shape and type["alignment"] < type["size"] // type["columns"]
            name = _MSL_SCALARS[type["scalar"]] + "x".join(map(str, shape))
            return f"packed_{name}" if packed else name
        case "array":
            return f"array<{msl_name(type['element'])}, {type['length']}>"
        case "structure":
            members = "".join(f" {msl_name(m['type'])} {m['name']};" for m in type["members"])
            return f"struct {{{members} }}"
        case "pointer":
            return f"{'const ' * (type['access'] == 'read')}{msl_name(type['element'])}*"
        case "texture":
            kind = type["texture_kind"].replace("other", "")
            return f"texture{kind}<{_MSL_SCALARS[type['scalar']]}, access::{type['access']}>"
        case "opaque":
            return "void"
    return "sampler"


def resources_in(type: Type) -> Iterator[Type]:
    """The pointers, textures and samplers that make a type an argument buffer."""
    if type["kind"] in RESOURCE_KINDS:
        yield type
    elif type["kind"] == "array":
        yield from resources_in(type["element"])
    elif type["kind"] == "structure":
        for member in type["members"]:
            yield from resources_in(member["type"])


def writes_through(type: Type) -> bool:
    """Whether a kernel can write something that an argument buffer of this type refers to."""
    return any(
        resource["access"] != "read"
        or ("element" in resource and writes_through(resource["element"]))
        for resource in resources_in(type)
    )


def mismatch(type: Type, array: Any, name: str) -> str | None:
    """Why an array cannot stand for elements of this type, with the remedy. None if it can."""
    dtype = array.dtype
    if type["kind"] == "opaque" or (type["kind"] == "numeric" and msl_name(type) == "char"):
        return None
    if dtype.names is not None:
        return _record_mismatch(type, dtype, name)
    declared = type
    # Metal reports an atomic as a struct of one member, so any such struct counts as its member.
    while type["kind"] == "structure" and len(type["members"]) == 1:
        if type["members"][0]["type"]["size"] != type["size"]:
            break
        type = type["members"][0]["type"]

    wanted = dtype_of(type)
    if wanted.base.names is not None:
        remedy = _fill_records(declared, name)
        if dtype == np.uint8 and not dtype_of(declared).shape:
            remedy += ", or if these are the records' bytes, view them as that dtype"
        elif _holds_parts_of(dtype_of(declared), dtype):
            remedy += ", or if they are the real and imaginary parts, view the array as that dtype"
        return f"takes {msl_name(type)}, but got an array of {dtype}; {remedy}"
    if dtype != wanted.base:
        return (
            f"takes {msl_name(type)}, whose dtype is {wanted.base}, but got an array of "
            f"{dtype}{'' if dtype.isnative else ', which is big-endian'}; "
            + _conversion(dtype, wanted.base)
        )
    return _shape_mismatch(type, wanted.shape, array.shape)


def _conversion(given: np.dtype, wanted: np.dtype) -> str:
    """The remedy for an array of the wrong numbers."""
    name = spelling(wanted)
    if given.kind == "c" and wanted in (np.float32, np.float64):
        pair = f"nm.complex{16 * wanted.itemsize}"
        return f"pass its real and imaginary parts with astype({pair}).view({name})"
    remedy = f"convert it with astype({name})"
    if given == np.uint8 or (given == np.uint64 and wanted == np.float64):
        return f"{remedy}, or if these are the values' bytes, use view({name})"
    if given == np.float64:
        return f"{remedy}, {KEEP_FLOAT64} the parameter `device nm::float64*`"
    return remedy


def _holds_parts_of(record: np.dtype, number: np.dtype) -> bool:
    """Whether the record is laid out as that complex number is."""
    if number.kind != "c" or record.names is None or record.itemsize != number.itemsize:
        return False
    return [record[name] for name in record.names] == [np.zeros(0, number).real.dtype] * 2


def spelling(scalar: np.dtype) -> str:
    return f"{'ml_dtypes' if scalar.name == 'bfloat16' else 'nm'}.{scalar}"


def _element_dtype(type: Type, name: str) -> str:
    """Python code that gives the type's dtype, for an error message. `Kernel.dtype` takes only a
    parameter's name, so for a member of an argument buffer the dtype is spelt out."""
    return f"kernel.dtype({name!r})" if name.isidentifier() else f"np.dtype({dtype_of(type)})"


def _fill_records(type: Type, name: str) -> str:
    """The remedy for wrong records. It suggests neither `astype`, which pairs fields by position,
    nor `view`, which does not move their bytes."""
    return f"make np.zeros(count, {_element_dtype(type, name)}) and assign each field by name"


def _shape_mismatch(type: Type, wanted: tuple[int, ...], shape: tuple[int, ...]) -> str | None:
    count = math.prod(wanted)
    if count == 1 or shape[-len(wanted) :] == wanted or shape[-1:] == (count,) or shape == (0,):
        return None
    number = innermost(type)
    # A flat array gives no sign of whether its author left room for the fourth lane.
    padded = _stored_shape(number) != logical_shape(number)
    if len(shape) == 1 and shape[0] % count == 0 and not padded:
        return None
    remedy = "reshape it"
    if padded:
        remedy = f"pad it to last axes of {wanted}"
        if number["columns"] == 1:
            remedy = f"declare packed_{msl_name(number)} in the kernel, or {remedy}"
    return (
        f"takes {msl_name(type)}, which fills {type['size']} bytes and so needs last axes of "
        f"{wanted}, but got shape {shape}; {remedy}"
    )


def _record_mismatch(type: Type, dtype: np.dtype, name: str) -> str | None:
    if dtype == dtype_of(type):
        return None
    wanted = dtype_of(type).base
    if wanted.names:
        remedy = _fill_records(type, name)
    else:
        remedy = f"pass a field, or several stacked, as a contiguous array of {wanted}"
    if dtype.itemsize != type["size"]:
        return (
            f"takes {msl_name(type)} of {type['size']} bytes, but got records of "
            f"{dtype.itemsize} bytes, {dtype}; {remedy}"
        )
    present = list(_host_scalars(dtype, np.zeros(1, int)))
    for path, scalar, offsets in _msl_scalars(type, "", np.zeros(1, int)):
        available = [found for kind, found in present if kind == scalar]
        absent = offsets[~np.isin(offsets, np.concatenate(available) if available else [])]
        if absent.size:
            return (
                f"takes {msl_name(type)}, whose member '{path.lstrip('.')}' is {scalar} at byte "
                f"{absent[0]}, but got records of {dtype}; {remedy}"
            )
    return None


def _repeated(offsets: np.ndarray, count: int, stride: int) -> np.ndarray:
    return (offsets[:, None] + stride * np.arange(count)).ravel()


def _host_scalars(dtype: np.dtype, offsets: np.ndarray) -> Iterator[tuple[np.dtype, np.ndarray]]:
    offsets = _repeated(offsets, math.prod(dtype.shape), dtype.base.itemsize)
    if dtype.base.fields is None:
        yield dtype.base, offsets
        return
    for field, offset, *_ in dtype.base.fields.values():
        yield from _host_scalars(field, offsets + offset)


def _msl_scalars(
    type: Type, name: str, offsets: np.ndarray
) -> Iterator[tuple[str, np.dtype, np.ndarray]]:
    if type["kind"] == "numeric":
        scalar = scalar_dtype(type)
        columns = _repeated(offsets, type["columns"], type["size"] // type["columns"])
        yield name, scalar, _repeated(columns, type["rows"], scalar.itemsize)
    elif type["kind"] == "array":
        element = type["element"]
        yield from _msl_scalars(element, name, _repeated(offsets, type["length"], element["size"]))
    else:
        for member in type["members"]:
            path = f"{name}.{member['name']}"
            yield from _msl_scalars(member["type"], path, offsets + member["offset"])
