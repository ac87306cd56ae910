"""Metal's rules on a kernel's built-in inputs and argument buffers, which need their types."""

import itertools
from collections.abc import Iterable, Iterator

from numetal._compiler.reflection.debug_types import holds_resources, id_count
from numetal._compiler.source.kernels import DeclaredParameter
from numetal._compiler.source.tokens import Token
from numetal._compiler.types import Type

_PER_AXIS = {
    "dispatch_threads_per_threadgroup",
    "grid_origin",
    "grid_size",
    "thread_position_in_grid",
    "thread_position_in_threadgroup",
    "threadgroup_position_in_grid",
    "threadgroups_per_grid",
    "threads_per_grid",
    "threads_per_threadgroup",
}


def check_parameters(
    typed: Iterable[tuple[DeclaredParameter, Type]], members_with_ids: list[Token]
) -> None:
    """Each type is that of the parameter, or of what it points to."""
    first_per_axis: tuple[DeclaredParameter, int] | None = None
    for parameter, type_ in typed:
        if parameter.input is None:
            _check_argument_buffer(parameter, type_, members_with_ids)
            continue
        axes = _axes(parameter, type_)
        if parameter.input in _PER_AXIS:
            first, first_axes = first_per_axis = first_per_axis or (parameter, axes)
            if axes != first_axes:
                raise parameter.token.error(
                    f"'{first.name}' and '{parameter.name}' must both be scalars, or vectors with "
                    "the same number of components"
                )


def _axes(parameter: DeclaredParameter, type_: Type) -> int:
    per_axis = parameter.input in _PER_AXIS
    is_unsigned = type_["kind"] == "numeric" and type_["scalar"] in ("uint16", "uint32")
    if not is_unsigned or type_["rows"] > (3 if per_axis else 1):
        vectors = ", or a vector of two or three of them" if per_axis else ""
        raise parameter.token.error(
            f"the type of '{parameter.name}' is not valid for attribute '{parameter.input}': it "
            f"must be uint or ushort{vectors}"
        )
    return type_["rows"]


def _structures(type_: Type) -> Iterator[Type]:
    """The structs in this type, itself included, but none behind a pointer."""
    if type_["kind"] == "array":
        yield from _structures(type_["element"])
    elif type_["kind"] == "structure":
        yield type_
        for member in type_["members"]:
            yield from _structures(member["type"])


def _check_argument_buffer(
    parameter: DeclaredParameter, type_: Type, members_with_ids: list[Token]
) -> None:
    for structure in _structures(type_):
        for before, after in itertools.pairwise(structure["members"]):
            if before["offset"] + before["type"]["size"] > after["offset"]:
                if holds_resources(type_):
                    raise parameter.token.error(
                        f"'{parameter.name}' is an argument buffer, which cannot hold a union"
                    )
            elif "id" in after and after["id"] < before["id"] + id_count(before["type"]):
                token = next(
                    (t for t in members_with_ids if t.text == after["name"]), parameter.token
                )
                raise token.error(
                    f"the id of '{after['name']}' must be above those that '{before['name']}' takes"
                )
