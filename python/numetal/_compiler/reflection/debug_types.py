"""Reads types, as Metal's reflection would give them, from a module's debug information."""

import re
from typing import Literal

from numetal._compiler.ir.module import Module
from numetal._compiler.types import Access, Member, Type

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
_NODE = re.compile(r"!\d+|null")
_ALIASES = {"typedef", "const_type", "volatile_type", "restrict_type", "enumeration_type"}
_POINTERS = {"pointer_type", "reference_type"}
# By the values of TextureKind and of metal::access, in textures/texture.h.
_TEXTURE_KINDS: dict[int, Literal["1d", "2d", "2d_array", "3d"]]
_TEXTURE_KINDS = {0: "1d", 1: "2d", 2: "2d_array", 3: "3d"}
_TEXTURE_ACCESS: list[Access] = ["read", "read", "write", "read_write"]
_WIDENED_TEXELS = {"int16": "int32", "uint16": "uint32"}
_HANDLE_BYTES = 8  # Of a pointer, a texture or a sampler.

Node = dict[str, str]


def holds_resources(type_: Type) -> bool:
    if type_["kind"] == "array":
        return holds_resources(type_["element"])
    members = type_.get("members", ())
    is_resource = type_["kind"] in ("pointer", "texture", "sampler")
    return is_resource or any(holds_resources(member["type"]) for member in members)


def id_count(type_: Type) -> int:
    """How many of an argument buffer's ids a member of this type takes."""
    if type_["kind"] == "array":
        return type_["length"] * id_count(type_["element"])
    ends, end = [1], 0
    for member in type_.get("members", ()):
        end = member.get("id", end) + id_count(member["type"])
        ends.append(end)
    return max(ends)


class DebugTypes:
    def __init__(self, module: Module, member_ids: dict[tuple[str, int], int]) -> None:
        """`member_ids` are the values of [[id]], by the member's name and line."""
        self._module, self._member_ids = module, member_ids
        self._in_progress: set[str] = set()
        self._nodes: dict[str, Node] = {}

    def _node(self, reference: str) -> Node:
        if reference not in self._nodes:
            self._nodes[reference] = self._parsed(reference)
        return self._nodes[reference]

    def _parsed(self, reference: str) -> Node:
        if reference == "null":
            return {"tag": "void"}
        fields = dict(_FIELD.findall(self._module.metadata[int(reference[1:])]))
        tag = fields.get("tag", "base_type").removeprefix("DW_TAG_")
        return {**fields, "tag": tag, "name": fields.get("name", "").strip('"'), "id": reference}

    def _list(self, node: Node, field: str) -> list[Node]:
        if field not in node:
            return []
        return [self._node(r) for r in _NODE.findall(self._module.metadata[int(node[field][1:])])]

    def _base(self, node: Node) -> Node:
        return self._node(node.get("baseType", "null"))

    def _resolve(self, node: Node) -> tuple[Node, bool]:
        """The type under typedefs and qualifiers, and whether it is const."""
        is_const = False
        while node["tag"] in _ALIASES:
            is_const |= node["tag"] == "const_type"
            node = self._base(node)
        if node["tag"] == "array_type":
            is_const |= self._resolve(self._base(node))[1]
        return node, is_const

    def _returned_pointee(self, function: str) -> Node:
        header = self._module.symbols[function].partition("\n")[0]
        subprogram = self._node(re.findall(r"!dbg (!\d+)", header)[0])
        result = self._list(self._node(subprogram["type"]), "types")[0]
        return self._resolve(self._base(self._resolve(result)[0]))[0]

    def constant(self, describer: str) -> Type:
        return self._type(self._returned_pointee(describer))

    def parameters(self, describer: str) -> list[tuple[Type, int]]:
        """Each parameter's pointer to its pointee (or to itself), and its address space."""
        described = []
        for node in self._list(self._returned_pointee(describer), "types")[1:]:
            pointer, space = (member["type"] for member in self._type(node)["members"])
            # `described` in entry.h gives the address space as an array's length, plus one.
            described.append((pointer, space["length"] - 1))
        return described

    def _type(self, node: Node) -> Type:
        node, _ = self._resolve(node)
        tag, size = node["tag"], int(node.get("size", 0)) // 8
        if tag == "base_type" and "encoding" in node:
            return _numeric(_scalar(node, size), size, size)
        if tag in _POINTERS:
            pointee, is_const = self._resolve(self._base(node))
            pointer = Type(kind="pointer", size=_HANDLE_BYTES, alignment=_HANDLE_BYTES)
            pointer["access"] = "read" if is_const else "read_write"
            pointer["element"] = self._type(pointee)
            return pointer
        if tag == "array_type":
            return self._array(node, size)
        if "elements" in node and node["id"] not in self._in_progress:
            self._in_progress.add(node["id"])
            found = self._library_type(node, size) or self._structure(node, size)
            self._in_progress.remove(node["id"])
            return found
        # Void, an incomplete class, or a class that is reached through a pointer inside itself.
        return Type(kind="opaque", size=0, alignment=1)

    def _array(self, node: Node, size: int) -> Type:
        element = self._type(self._base(node))
        counts = [max(int(bound.get("count", 0)), 0) for bound in self._list(node, "elements")]
        if "DIFlagVector" in node.get("flags", ""):
            return _numeric(element["scalar"], size, size, counts[0])
        for count in reversed(counts):
            element = _array_of(element, count)
        return element

    def _library_type(self, node: Node, size: int) -> Type | None:
        if self._node(node.get("scope", "null")).get("name") not in ("metal", "__numetal"):
            return None
        name, arguments = node["name"].partition("<")[0], self._list(node, "templateParams")
        if name in ("described", "parameter"):  # Of entry.h. Their arguments are read as members.
            return None
        types = [
            self._type(self._node(a["type"])) for a in arguments if "value" not in a and "type" in a
        ]
        numbers = [_number(a["value"]) for a in arguments if " " in a.get("value", "")]
        alignment = int(node.get("align", 0)) // 8
        if name == "vector":
            return _numeric(types[0]["scalar"], size, alignment or types[0]["size"], numbers[0])
        if name == "matrix":
            columns, rows = numbers[:2]
            return _numeric(types[0]["scalar"], size, size // columns, rows, columns)
        if name == "atomic":
            return {**types[0], "atomic": True}
        if name == "array":
            return {**_array_of(types[0], numbers[0]), "array_class": True}
        if name == "sampler":
            return Type(kind="sampler", size=size, alignment=size)
        if name == "texture":
            texture = Type(kind="texture", size=size, alignment=size)
            texture["scalar"] = _WIDENED_TEXELS.get(types[0]["scalar"], types[0]["scalar"])
            texture["texture_kind"] = _TEXTURE_KINDS.get(numbers[0], "other")
            texture["access"] = _TEXTURE_ACCESS[numbers[1]]
            return texture
        if "texture" in name or name.startswith("depth"):
            return self._type(self._base(self._list(node, "elements")[0]))
        return None

    def _structure(self, node: Node, size: int) -> Type:
        members: list[Member] = []
        alignment, ids = 1, {}
        for field in self._list(node, "elements"):
            flags = field.get("flags", "")
            if field["tag"] not in ("member", "inheritance") or "DIFlagStaticMember" in flags:
                continue
            offset, type_ = int(field.get("offset", 0)) // 8, self._type(self._base(field))
            alignment = max(alignment, type_["alignment"], int(field.get("align", 0)) // 8)
            if "DIFlagBitField" in flags:
                continue
            if field["name"]:
                members.append(Member(name=field["name"], offset=offset, type=type_))
                ids[field["name"]] = self._member_ids.get(
                    (field["name"], int(field.get("line", 0)))
                )
            else:  # A base class, or an anonymous struct or union.
                members += [{**m, "offset": offset + m["offset"]} for m in type_.get("members", ())]
        alignment = max(alignment, int(node.get("align", 0)) // 8)
        is_packed = size % alignment or any(m["offset"] % m["type"]["alignment"] for m in members)
        members.sort(key=lambda member: member["offset"])
        structure = Type(kind="structure", size=size, alignment=1 if is_packed else alignment)
        structure["members"] = members
        if holds_resources(structure) or any(value is not None for value in ids.values()):
            following = 0
            for member in members:
                given = ids.get(member["name"])
                member["id"] = following if given is None else given
                following = member["id"] + id_count(member["type"])
        return structure


def _number(value: str) -> int:
    word = value.split()[-1]
    return int(word == "true") if word.isalpha() else int(word)


def _scalar(node: Node, size: int) -> str:
    encoding = node["encoding"].removeprefix("DW_ATE_")
    if encoding == "boolean":
        return "bool"
    if encoding == "float":
        return "bfloat16" if node["name"] == "__bf16" else f"float{8 * size}"
    return f"{'int' if encoding.startswith('signed') else 'uint'}{8 * size}"


def _numeric(scalar: str, size: int, alignment: int, rows: int = 1, columns: int = 1) -> Type:
    return Type(
        kind="numeric", size=size, alignment=alignment, scalar=scalar, rows=rows, columns=columns
    )


def _array_of(element: Type, length: int) -> Type:
    size, alignment = element["size"] * length, element["alignment"]
    return Type(kind="array", size=size, alignment=alignment, length=length, element=element)
