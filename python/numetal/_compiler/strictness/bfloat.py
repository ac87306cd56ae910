"""Refuses an implicit conversion of a float to bfloat, as Metal does.

Clang can only warn of every narrowing conversion. Those to bfloat become errors, and the other
warnings are dropped.
"""

import re
from collections.abc import Callable

from numetal._errors import CompileError

_FLAGS = ("-Wimplicit-float-conversion", "-Wno-implicit-int-float-conversion")
_NARROWING = re.compile(
    r"^(?P<place>.*): warning: (?P<message>.*) \[-Wimplicit-float-conversion\]\n"
    r"(?P<notes>(?:.*: note: .*\n)*)",
    re.MULTILINE,
)
_TO_BFLOAT = re.compile(r"implicit conversion loses .* to .*'(?:const )?__bf16'\)?")
_MESSAGE = "Metal does not convert to bfloat implicitly; write bfloat(...)"


def refuse_implicit_bfloat(
    run_clang: Callable[[tuple[str, ...]], tuple[str, str]],
) -> tuple[str, str]:
    """Returns the output and log of `run_clang`, which takes the flags to add."""
    try:
        output, log = run_clang(_FLAGS)
    except CompileError as error:
        raise CompileError(_NARROWING.sub("", str(error))) from None
    if errors := [
        f"{found['place']}: error: {_MESSAGE}\n{found['notes']}"
        for found in _NARROWING.finditer(log)
        if _TO_BFLOAT.fullmatch(found["message"])
    ]:
        raise CompileError("".join(errors))
    return output, _NARROWING.sub("", log)
