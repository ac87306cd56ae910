"""A place where a source breaks one of Metal's rules."""

from dataclasses import dataclass

from numetal._compiler.source.tokens import Token


@dataclass
class Violation:
    token: Token
    message: str
    is_certain: bool = True  # If Metal may accept it after all, this is only a warning.

    def __str__(self) -> str:
        return self.token.diagnostic("error" if self.is_certain else "warning", self.message)
