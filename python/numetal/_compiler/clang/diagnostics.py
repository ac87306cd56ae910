"""Restates clang's log in terms of the source as the user wrote it."""

import difflib
import re

from numetal._compiler.source.tokens import LINE_DIRECTIVE, Token, tokenize, unescape

_DIAGNOSTIC = re.compile(r"(.+?):(\d+):(\d+): ((?:fatal )?error|warning|note): (.*)")
# Clang's names for address spaces and types, and MSL's.
_SPELLINGS = {
    r"const ((?:volatile )?)__(?:sycl_)?global_host": r"\1constant",
    r"__(?:sycl_)?global_host": "constant",
    r"__(?:sycl_)?global_device": "device",
    r"__(?:sycl_)?local\b": "threadgroup",
    r"\b_Float16\b": "half",
    r"\b__bf16\b": "bfloat",
    r" ?\b__restrict\b": "",
}
_MAX_QUOTED_LINE = 400  # A longer line would bury the message. The value is an estimate.


def source_lines(text: str) -> dict[tuple[str, int], str]:
    """Each line of the text, by the file and line number that #line directives give it."""
    lines, file, number = {}, "<source>", 1
    for line in text.split("\n"):
        if marker := LINE_DIRECTIVE.match(line):
            number, file = int(marker[1]), file if marker[2] is None else unescape(marker[2])
        else:
            lines[file, number] = line
            number += 1
    return lines


def _original_column(line: str, expanded: list[Token], column: int) -> int:
    """Preprocessing closes gaps and expands macros, so columns are matched up through tokens."""
    written = tokenize(line)[0]
    reached = sum(token.column <= column for token in expanded) - 1
    if reached < 0 or not written:
        return column
    matcher = difflib.SequenceMatcher(None, [t.text for t in expanded], [t.text for t in written])
    for tag, start, stop, written_start, _ in matcher.get_opcodes():
        if start <= reached < stop:
            if tag != "equal":
                return written[min(written_start, len(written) - 1)].column
            token = expanded[reached]
            within = min(column - token.column, len(token.text))
            return written[written_start + reached - start].column + within
    return column


def _plain_message(message: str) -> str:
    for pattern, spelling in _SPELLINGS.items():
        message = re.sub(pattern, spelling, message)
    return message


def restate(log: str, source_text: str, tokens: list[Token]) -> list[str]:
    """Each error or warning with its notes. `tokens` are those of the preprocessed text."""
    if not log:
        return []
    lines = source_lines(source_text)
    reports: list[list[tuple[str, int, int, str, str]]] = []
    for found in filter(None, map(_DIAGNOSTIC.fullmatch, log.splitlines())):
        if found[4] != "note" or not reports:
            reports.append([])
        reports[-1].append((found[1], int(found[2]), int(found[3]), found[4], found[5]))

    def render(file: str, number: int, column: int, severity: str, message: str) -> str:
        line = lines.get((file, number))
        if line is None:
            return f"{file}:{number}:{column}: {severity}: {_plain_message(message)}"
        expanded = [token for token in tokens if token.line == number and token.file == file]
        column = _original_column(line, expanded, column)
        text = f"{file}:{number}:{column}: {severity}: {_plain_message(message)}"
        if severity == "note" or len(line) > _MAX_QUOTED_LINE:
            return text
        indent = re.sub(r"[^\t]", " ", line[: column - 1])
        return f"{text}\n{line}\n{indent}^"

    restated = []
    for report in reports:
        # Report an error inside the standard library at the user's line that led to it.
        own = next((entry for entry in report if entry[:2] in lines), report[0])
        report[0] = (*own[:3], *report[0][3:])
        restated.append("\n".join(render(*entry) for entry in report))
    return list(dict.fromkeys(restated)) or [log]
