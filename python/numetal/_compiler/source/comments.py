"""Hides comments from the patterns that search a source before it is tokenized."""

import re

_COMMENT_OR_STRING = re.compile(
    r'//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|\'\\?.\'', re.DOTALL
)


def blank_comments(text: str) -> str:
    """The text with a space for each character of each comment."""
    return _COMMENT_OR_STRING.sub(
        lambda token: " " * len(token[0]) if token[0][0] == "/" else token[0], text
    )
