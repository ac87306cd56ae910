"""What a row measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field

COPY = "copy bandwidth"
JAX = "JAX"


@dataclass
class Result:
    """A row's median seconds by contender, and claims that are counted and not timed.

    The report shows every contender, except that of `libraries` it shows only the fastest.
    """

    seconds: dict[str, float] = field(default_factory=dict)
    libraries: Sequence[str] = ()
    claims: dict[str, bool] = field(default_factory=dict)
    program_elements: int = 0  # For a whole program, the size of its largest array.
