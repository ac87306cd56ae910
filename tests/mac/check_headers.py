"""Compares every declaration in the stand-in's headers with Apple's. Needs npm.

python tests/mac/check_headers.py
"""

import re
import sys
from collections import Counter

import apple_metadata
from header_versions import version_faults
from sdk_history import History
from standin_headers import IMPORTS, children, clang, declarations

NUMBERS = {
    "NSInteger": "int64",
    "NSUInteger": "uint64",
    "unsigned long": "uint64",
    "size_t": "uint64",
    "uint64_t": "uint64",
    "long": "int64",
    "unsigned int": "uint32",
    "uint32_t": "uint32",
    "int": "int32",
    "int32_t": "int32",
    "unsigned char": "bool",
    "uint8_t": "bool",  # The metadata takes every one-byte integer for a BOOL.
    "BOOL": "bool",
    "Element": "id",
    "Class": "id",
}
# Apple's names, where the metadata has others.
RENAMED = {"NSRange": "_NSRange", "@NSObject": "@NSObjectProtocol"}


class Comparison:
    def __init__(self, apple, declarations):
        self.apple = apple
        self.checked = Counter()
        self.differences = []
        self._typedefs = {
            node["name"]: node["type"]["qualType"]
            for node in declarations
            if node["kind"] == "TypedefDecl"
        }
        self._assertions = []  # The compiler evaluates values and offsets.

        for node in declarations:
            kind = node["kind"]
            if kind in ("ObjCInterfaceDecl", "ObjCProtocolDecl"):
                self._owner(node)
            elif kind == "EnumDecl":
                self._enum(node)
            elif kind == "CXXRecordDecl" and node.get("name", "").startswith(("MTL", "NS")):
                self._structure(node)
            elif kind == "FunctionDecl":
                self._function(node)
            elif kind == "VarDecl" and node.get("storageClass") != "static":
                self._constant(node)
        errors = clang(IMPORTS + "\n".join(self._assertions)).stderr
        self.differences += re.findall(r"error: (.*)", errors)

    def _compare(self, category, name, ours, theirs):
        self.checked[category] += 1
        if ours != theirs:
            self.differences.append(f"{name}: the stand-in has {ours}, and Apple has {theirs}")

    def _type(self, spelling):
        qualifiers = r"\b(const|__strong|__autoreleasing|__unsafe_unretained|NS_RETURNS_RETAINED)\b"
        spelling = re.sub(r"\[\d+\]", "*", re.sub(qualifiers, "", spelling)).strip()
        if spelling in self.apple.enums:
            return "int64"  # The metadata records no other width for an enum.
        if re.fullmatch(r"CF\w+Ref", spelling):
            return "id"
        if spelling in self._typedefs and spelling not in NUMBERS:
            return self._type(self._typedefs[spelling])
        if block := re.fullmatch(r"(.*)\(\^\)\((.*)\)", spelling):
            parts = [block[1], *filter(None, block[2].split(","))]
            return "^" + ",".join(map(self._type, parts))
        spelling = re.sub(r"<.*>", "", re.sub(r"^id<(\w+)>", r"\1", spelling))
        name, stars = spelling.rstrip(" *"), spelling.count("*")
        is_class = name in self.apple.owners
        return NUMBERS.get(name, RENAMED.get(name, name)) + "*" * (stars - is_class)

    def _types(self, result, node):
        parameters = [each["type"]["qualType"] for each in children(node, "ParmVarDecl")]
        return [self._type(spelling) for spelling in (result, *parameters)]

    def _owner(self, node):
        owner = ("@" if node["kind"] == "ObjCProtocolDecl" else "") + node["name"]
        for method in children(node, "ObjCMethodDecl"):
            selector = ("-" if method["instance"] else "+") + method["name"]
            ours = self._types(method["returnType"]["qualType"], method)
            theirs = self.apple.method(RENAMED.get(owner, owner), selector)
            self._compare("selectors", f"{owner} {selector}", ours, theirs)

    def _function(self, node):
        ours = self._types(node["type"]["qualType"].partition("(")[0], node)
        # The metadata tells an array of char from a pointer, where a parameter cannot.
        theirs = self.apple.function(node["name"]) or []
        theirs = ["char*" if each == "int8*" else each for each in theirs]
        self._compare("functions", node["name"], ours, theirs or None)

    def _constant(self, node):
        ours = self._type(node["type"]["qualType"])
        theirs = re.sub(r"__CF\w+\*", "id", str(self.apple.constant(node["name"])))
        self._compare("constants", node["name"], ours, theirs)

    def _enum(self, node):
        name = node.get("name") or node.get("fixedUnderlyingType", {}).get("qualType", "")
        values = self.apple.enums.get(name, {})
        # The metadata drops the prefix and the suffix that an enum's constants have in common.
        words = list(re.finditer(r"[A-Z][a-z]*", name))
        prefixes = [lead + name[: word.end()] for word in words for lead in ("", "k")]
        suffixes = ["", *(word[0] for word in words[-1:])]
        full_names = {
            prefix + short + suffix: value
            for short, value in values.items()
            for prefix in prefixes
            for suffix in suffixes
        }
        for constant in (each["name"] for each in children(node, "EnumConstantDecl")):
            # It lists those of a nameless enum as constants.
            if not values and isinstance(value := self.apple.constant(constant), int):
                full_names[constant] = value
            self._compare("enum values", f"{constant} in {name}", True, constant in full_names)
            if constant in full_names:
                self._assertions.append(f"static_assert({constant} == {full_names[constant]}LL);")

    def _structure(self, node):
        name = node["name"]
        theirs = self.apple.structure(RENAMED.get(name, name))
        ours = [(f["name"], self._type(f["type"]["qualType"])) for f in children(node, "FieldDecl")]
        self._compare("structs", name, ours, [(field, type_) for field, _, type_ in theirs.fields])
        self._assertions.append(f"static_assert(sizeof({name}) == {theirs.size});")
        self._assertions += [
            f"static_assert(offsetof({name}, {field}) == {offset});"
            for field, offset, _ in theirs.fields
        ]


def main():
    comparison = Comparison(apple_metadata.download(), declarations())
    print("Compared", ", ".join(f"{count} {what}" for what, count in comparison.checked.items()))
    if faults := [*comparison.differences, *version_faults(History())]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
