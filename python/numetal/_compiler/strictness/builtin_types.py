"""Recognises the names of MSL's scalar, vector, matrix and atomic types."""

import re

_BUILTIN_TYPE = re.compile(
    r"(?:packed_)?(?:bool|u?char|u?short|u?int|u?long|half|bfloat|float)(?:[234](?:x[234])?)?"
    r"|u?int(?:8|16|32|64)_t|size_t|unsigned|void|atomic_(?:bool|u?int|ulong|float)"
)


def is_builtin_type(name: str) -> bool:
    return _BUILTIN_TYPE.fullmatch(name) is not None
