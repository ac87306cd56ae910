"""Turns the front end's signature into what Metal would tell, quirks included, as flat fields.

kernel.mm and reflection.mm read the fields in the order that they are written here.
"""

NONE, STRUCT, ARRAY, TEXTURE, SAMPLER, POINTER = 0, 1, 2, 58, 59, 60
SCALARS = {
    "float32": 3,
    "float16": 16,
    "int32": 29,
    "uint32": 33,
    "int16": 37,
    "uint16": 41,
    "int8": 45,
    "uint8": 49,
    "bool": 53,
    "int64": 81,
    "uint64": 85,
    "bfloat16": 121,
}
KINDS = {
    "opaque": NONE,
    "structure": STRUCT,
    "array": ARRAY,
    "texture": TEXTURE,
    "sampler": SAMPLER,
    "pointer": POINTER,
}
BINDING_TYPES = {"buffer": 0, "threadgroup": 1, "texture": 2, "sampler": 3}
ACCESS = {"read": 0, "read_write": 1, "write": 2}
TEXTURE_TYPES = {"1d": 0, "2d": 2, "2d_array": 3, "other": 5, "3d": 7}
ATOMICS = (SCALARS["int32"], SCALARS["uint32"], SCALARS["float32"])
RESOURCES = ("pointer", "texture", "sampler")


def counted(groups):
    groups = list(groups)
    return [len(groups), *(field for group in groups for field in group)]


def data_type(type_):
    if type_["kind"] != "numeric":
        return KINDS[type_["kind"]]
    rows, columns = type_.get("rows", 1), type_.get("columns", 1)
    position = rows - 1 if columns == 1 else 4 + (columns - 2) * 3 + (rows - 2)
    return SCALARS[type_["scalar"]] + position


def with_wrappers(type_, source):
    """Metal's library defines atomic<T> and array<T, N> as structs of one member.

    A signature does not say which types were those, so all are wrapped that could have been.
    """
    type_ = dict(type_)
    if "element" in type_:
        type_["element"] = with_wrappers(type_["element"], source)
    if "members" in type_:
        type_["members"] = [
            {**m, "type": with_wrappers(m["type"], source)} for m in type_["members"]
        ]
    if type_["kind"] == "array" and b"array<" in source:
        name = "__elems"
    elif data_type(type_) in ATOMICS and b"atomic" in source:
        name = "__s"
    else:
        return type_
    member = {"name": name, "offset": 0, "type": type_}
    return {
        "kind": "structure",
        "size": type_["size"],
        "alignment": type_["alignment"],
        "members": [member],
    }


def leaf_kinds(type_):
    if type_["kind"] == "array":
        return leaf_kinds(type_["element"])
    if type_["kind"] == "structure":
        return {kind for member in type_["members"] for kind in leaf_kinds(member["type"])}
    return {type_["kind"]}


def numbered(members):
    """Each member with its argument index: its [[id]], or else the next one free."""
    index = 0
    for member in members:
        index = member.get("id", index)
        yield index, member
        index += index_count(member["type"])


def index_count(type_):
    if type_["kind"] == "array":
        return type_["length"] * index_count(type_["element"])
    if type_["kind"] == "structure":
        return max((i + index_count(m["type"]) for i, m in numbered(type_["members"])), default=1)
    return 1


def describe(type_):
    """An MTLDataType, and then whatever its MTLType object holds. Members have no size."""
    details = []
    if type_["kind"] == "structure":
        details = counted(
            [member["name"], member["offset"], index, *describe(member["type"])]
            for index, member in numbered(type_["members"])
        )
    elif type_["kind"] == "array":
        element = type_["element"]
        stride = 0 if leaf_kinds(element) <= set(RESOURCES) else element["size"]
        details = [type_["length"], stride, *describe(element)]
    elif type_["kind"] == "pointer":
        element = type_["element"]
        layout = [0, 0] if element["kind"] == "opaque" else [element["size"], element["alignment"]]
        details = [ACCESS[type_["access"]], *layout, *describe(element)]
    elif type_["kind"] == "texture":
        kind, scalar = TEXTURE_TYPES[type_["texture_kind"]], SCALARS[type_["scalar"]]
        details = [kind, scalar, ACCESS[type_["access"]]]
    return [data_type(type_), *details]


def slots(type_, index=0, offset=0):
    if type_["kind"] == "structure":
        for first, member in numbered(type_["members"]):
            yield from slots(member["type"], index + first, offset + member["offset"])
    elif type_["kind"] == "array":
        element = type_["element"]
        for i in range(type_["length"]):
            yield from slots(
                element, index + i * index_count(element), offset + i * element["size"]
            )
    else:
        writable = type_["kind"] in ("pointer", "texture") and type_["access"] != "read"
        pointee = argument_table(type_["element"]) if type_["kind"] == "pointer" else [False]
        yield [index, offset, data_type(type_), writable, *pointee]


def argument_table(type_):
    """Whether it is an argument buffer, and if so, where each argument index lies."""
    if type_["kind"] not in ("structure", "array") or leaf_kinds(type_).isdisjoint(RESOURCES):
        return [False]
    return [True, type_["size"], type_["alignment"], *counted(slots(type_))]


def parameter(binding, signature, source):
    type_ = with_wrappers(binding["type"], source)
    # The front end lists an array of textures or samplers as name[0], name[1]...
    name, _, subscript = binding["name"].partition("[")
    elements = sum(other["name"].startswith(name + "[") for other in signature)
    if binding["kind"] in ("buffer", "threadgroup"):
        shown = {"kind": "pointer", "access": binding["access"], "element": type_}
    else:
        shown = {**type_, "access": binding["access"]}
    return [
        binding["address_space"] == "constant",
        *argument_table(type_),
        name,
        BINDING_TYPES[binding["kind"]],
        binding["index"],
        {"": 1, "0]": elements}.get(subscript, 0),
        binding["used"],
        *describe(shown),
    ]
