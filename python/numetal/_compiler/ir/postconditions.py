"""Checks, on every compile, that a pass did all of its job.

The passes find their work with regular expressions. If LLVM spells something in a new way, a pass
skips it without a word, and the kernel gives wrong results. So each pass that affects results ends
by looking for work that it left, with a looser pattern than its own or by other means, and hands
what it finds to `ensure_none`.
"""

import re
from collections.abc import Iterable, Iterator

from numetal._compiler.installation import REMEDY
from numetal._errors import CompileError

_QUOTED = re.compile(r'"[^"]*"')
_MAX_QUOTED_CHARACTERS = 300  # Mangled names can make a line of thousands.


def lines_with(pattern: re.Pattern[str], texts: Iterable[str]) -> Iterator[str]:
    """The lines that match, with what is in quotes left out: a user's strings can say anything."""
    text, position = "\n".join([*texts, ""]), 0
    while found := pattern.search(text, position):
        position = text.index("\n", found.start()) + 1
        line = text[text.rfind("\n", 0, found.start()) + 1 : position - 1]
        if '"' not in line or pattern.search(_QUOTED.sub('""', line)):
            yield line


def ensure_none(pass_name: str, fault: str, offenders: Iterable[str], advice: str = "") -> None:
    """Raises if there is any offender. `advice` is for a fault that the source can also cause.

    The error is not a CompilerCrash, so the kernel is not built again at a plainer level: that
    would hide the fault, and run the same pass.
    """
    for offender in offenders:
        raise CompileError(
            f"numetal's compiler pass '{pass_name}' left {fault}, so the kernel was not built:\n"
            f"  {offender.strip()[:_MAX_QUOTED_CHARACTERS]}\n"
            f"{f'{advice}. Otherwise this' if advice else 'This'} is a fault in numetal, or a "
            f"compiler that it was not written for. {REMEDY}. If the error stays, please report "
            "the kernel's source to numetal"
        )
