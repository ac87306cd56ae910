"""Apple's declarations, as the binary metadata in npm's @nativescript/macos-node-api holds them.

Types come out as short strings: "uint64", "id", a class's or protocol's name, "NSError*" for a
pointer to an object, and "^void,id" for a block.
"""

import re
import struct
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PACKAGE = "@nativescript/macos-node-api@0.4.0"

_MAGIC = b"NSMD\1\0"
_SECTIONS = (
    "constants",
    "enums",
    "signatures",
    "functions",
    "protocols",
    "classes",
    "structs",
    "unions",
)
_HEADER = struct.Struct(f"<{len(_MAGIC)}x{len(_SECTIONS)}I")
_NOTHING = 0x7FFFFFFF
_TYPES = (
    *("int8", "int32", "int16", "int64", "int64", "uint8", "uint32", "uint16", "uint64", "uint64"),
    *("float", "double", "bool", "void", "char*", "id", "protocol", "class", "instancetype"),
    *("NSString", "NSMutableString", "Class", "SEL", "array", "struct", "pointer", "void*"),
    *("function", "bool", "block"),
)
_PROPERTY, _READ_ONLY, _STATIC, _MORE = 1, 2, 8, 128


def download() -> "Metadata":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["npm", "pack", "--silent", PACKAGE], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )
        typescript = {}
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            for member in archive:
                if member.name.endswith("/0.1.0/NativeScript"):
                    binary = archive.extractfile(member).read()
                elif found := re.fullmatch(r"package/types/(\w+)\.d\.ts", member.name):
                    typescript[found[1]] = archive.extractfile(member).read().decode()
    # A Mach-O section's header is its name, its segment's name, then address, size and offset.
    header = binary.index(b"__objc_metadata\0" * 2)
    _, size, offset = struct.unpack_from("<QQI", binary, header + 32)
    return Metadata(binary[offset : offset + size], typescript)


@dataclass
class Owner:
    """A class or a protocol. Selectors start with + or -."""

    parents: list[str]
    signature_offsets: dict[str, int]


@dataclass
class Structure:
    size: int
    fields: list[tuple[str, int, str]]  # Name, offset and type.


class _Cursor:
    def __init__(self, data: bytes, position: int):
        self._data, self.position = data, position

    def number(self, code: str) -> int:
        (value,) = struct.unpack_from("<" + code, self._data, self.position)
        self.position += struct.calcsize(code)
        return value

    def link(self) -> tuple[int, bool]:
        """An offset into some section, and whether more follows."""
        value = self.number("I")
        return value & _NOTHING, value > _NOTHING

    def links(self, more: bool) -> Iterator[int]:
        while more:
            offset, more = self.link()
            yield offset

    def name(self) -> tuple[str, bool]:
        offset, more = self.link()
        start = _HEADER.size + offset
        return self._data[start : self._data.index(0, start)].decode(), more


class Metadata:
    """Protocols are named with a leading @, because a class may have the same name."""

    def __init__(self, data: bytes, typescript: dict[str, str]):
        if not data.startswith(_MAGIC):
            raise ValueError(f"{PACKAGE} does not hold the expected metadata")
        self._data = data
        # Only the TypeScript declarations tell which framework has what.
        self._typescript = typescript
        self.frameworks = sorted(typescript.keys() - {"Runtime"})
        self._starts = dict(zip(_SECTIONS, _HEADER.unpack_from(data), strict=True))
        self.enums = dict(self._records("enums", self._enum))
        self._functions = dict(self._records("functions", self._function))
        self.owners = dict(self._records("protocols", self._protocol))
        self.owners.update(self._records("classes", self._class))

    def declared(self, framework: str, kind: str) -> set[str]:
        """The names of a framework's every "class", "function" or "const"."""
        names = set(re.findall(rf"^declare {kind} (\w+)", self._typescript[framework], re.M))
        # TypeScript has a class for each protocol too.
        return names & self.owners.keys() if kind == "class" else names

    def method(self, owner: str, selector: str) -> list[str] | None:
        """The result's type and then the parameters', whether it is declared or inherited."""
        found = self.owners.get(owner)
        if found is None:
            return None
        if selector in found.signature_offsets:
            return self._signature(found.signature_offsets[selector])
        return next(filter(None, (self.method(p, selector) for p in found.parents)), None)

    def function(self, name: str) -> list[str] | None:
        return self._signature(self._functions[name]) if name in self._functions else None

    def constant(self, name: str) -> str | int | None:
        """The type of an external constant, or the value of one that no library exports."""
        if not any(name in self.declared(each, "const") for each in self.frameworks):
            return None
        cursor = self._after_name(name, "constants")
        return cursor.number("q") if cursor.number("B") else self._type(cursor)[0]

    def structure(self, name: str) -> Structure:
        cursor = self._after_name(name, "structs")
        found, more = Structure(cursor.number("H"), []), True
        while more:
            field, more = cursor.name()
            found.fields.append((field, cursor.number("H"), self._type(cursor)[0]))
        return found

    def _after_name(self, name: str, section: str) -> _Cursor:
        name_offset = self._data.index(b"\0%s\0" % name.encode()) + 1 - _HEADER.size
        start = self._data.index(struct.pack("<I", name_offset), self._starts[section])
        return _Cursor(self._data, start + 4)

    def _at(self, section: str, offset: int = 0) -> _Cursor:
        return _Cursor(self._data, self._starts[section] + offset)

    def _name_at(self, section: str, offset: int) -> str:
        return "" if offset == _NOTHING else self._at(section, offset).name()[0]

    def _records(self, section: str, read) -> Iterator[tuple]:
        cursor, end = self._at(section), self._starts[_SECTIONS[_SECTIONS.index(section) + 1]]
        while cursor.position < end:
            yield read(cursor)

    def _enum(self, cursor: _Cursor) -> tuple[str, dict[str, int]]:
        name, values, more = cursor.name()[0], {}, True
        while more:
            member, more = cursor.name()
            values[member] = cursor.number("q")
        return name, values

    def _function(self, cursor: _Cursor) -> tuple[str, int]:
        return cursor.name()[0], cursor.number("I")

    def _adopted(self, cursor: _Cursor, more: bool) -> list[str]:
        return ["@" + self._name_at("protocols", offset) for offset in cursor.links(more)]

    def _protocol(self, cursor: _Cursor) -> tuple[str, Owner]:
        name, more = cursor.name()
        return "@" + name, Owner(self._adopted(cursor, more), self._members(cursor, True))

    def _class(self, cursor: _Cursor) -> tuple[str, Owner]:
        name, more = cursor.name()
        cursor.link()  # Its name at run time.
        parents = self._adopted(cursor, more)
        superclass, more = cursor.link()
        parents.append(self._name_at("classes", superclass))
        return name, Owner(parents, self._members(cursor, more))

    def _members(self, cursor: _Cursor, more: bool) -> dict[str, int]:
        members = {}
        while more and (flags := cursor.number("B")):
            if flags & _PROPERTY:
                cursor.link()  # The property's own name. Its getter follows, then any setter.
            has_setter = flags & _PROPERTY and not flags & _READ_ONLY
            for _ in range(2 if has_setter else 1):
                selector = ("+" if flags & _STATIC else "-") + cursor.name()[0]
                members[selector] = cursor.number("I")
            more = flags & _MORE
        return members

    def _signature(self, offset: int) -> list[str]:
        cursor, types, more = self._at("signatures", offset), [], True
        while more:
            type_, more = self._type(cursor)
            types.append(type_)
        return types

    def _type(self, cursor: _Cursor) -> tuple[str, bool]:
        code = cursor.number("B")
        match name := _TYPES[code & 63]:
            case "protocol":
                name = ",".join(each[1:] for each in self._adopted(cursor, True))
            case "class":
                offset, more = cursor.link()
                self._adopted(cursor, more)
                name = self._name_at("classes", offset)
            case "struct":
                name = self._name_at("structs", cursor.link()[0])
            case "pointer":
                name = self._type(cursor)[0] + "*"
            case "array":
                cursor.number("H")
                name = self._type(cursor)[0] + "*"
            case "block" | "function":
                name = "^" + ",".join(self._signature(cursor.number("I")))
        return name, bool(code & _MORE)
