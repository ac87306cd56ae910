"""Reads `einsum`'s arguments: a label for each axis of each operand, and of the result."""

import collections
import functools
import string
from collections.abc import Mapping, Sequence
from typing import Any

from numetal._arrays.strides import Shape, as_integer

# A letter's label is its place here, as in a sublist. The axes of an ellipsis have negative ones,
# counted from its end, so that they line up as broadcasting does.
LETTERS = string.ascii_uppercase + string.ascii_lowercase
Labels = tuple[int, ...]


def split_arguments(arguments: Sequence[Any]) -> tuple[str, list[Any]]:
    """The subscripts and the operands, from either form of call."""
    if arguments and isinstance(arguments[0], str | bytes):
        text, *operands = arguments
        text = text if isinstance(text, str) else text.decode("ascii")
    else:
        operands = [*arguments[: len(arguments) - 1 : 2]]
        text = ",".join(map(_spelled, arguments[1::2]))
        if operands and len(arguments) % 2:
            text += "->" + _spelled(arguments[-1])
    if not operands:
        raise ValueError(
            "einsum needs subscripts and at least one operand, or each operand and then its sublist"
        )
    return text, operands


def _spelled(sublist: Any) -> str:
    if not hasattr(sublist, "__len__"):
        raise TypeError(f"einsum needs a list of labels after each operand, not {sublist!r}")
    text = ""
    for label in sublist.tolist() if hasattr(sublist, "tolist") else sublist:
        if label is ...:
            text += "..."
        elif 0 <= as_integer(label) < len(LETTERS):
            text += LETTERS[label]
        else:
            raise ValueError(
                f"einsum's labels run from 0 to {len(LETTERS) - 1}, but one is {label}"
            )
    return text


@functools.lru_cache(maxsize=256)  # No plan replays a call that reaches the host's BLAS.
def parse(
    text: str, shapes: tuple[Shape, ...]
) -> tuple[Sequence[Labels], Labels, Mapping[int, int]]:
    """The labels of operands with these shapes, those of the result, and each label's length."""
    inputs, output = _labels(text, shapes)
    return inputs, output, _extents(inputs, shapes)


def _labels(text: str, shapes: Sequence[Shape]) -> tuple[list[Labels], Labels]:
    before, arrow, after = text.partition("->")
    terms = before.split(",")
    if len(terms) != len(shapes):
        raise ValueError(f"{text!r} names {len(terms)} operands, but einsum got {len(shapes)}")
    inputs = [_operand_labels(term, shape) for term, shape in zip(terms, shapes, strict=True)]
    counts = collections.Counter(label for labels in inputs for label in labels)
    broadcast = sorted(label for label in counts if label < 0)
    if not arrow:
        return inputs, (*broadcast, *sorted(k for k, n in counts.items() if k >= 0 and n == 1))

    head, has_ellipsis, tail = _read(after)
    if broadcast and not has_ellipsis:
        raise ValueError(f"the result of {text!r} must keep the axes of the '...'; add one to it")
    output = (*head, *broadcast, *tail)
    for label in (*head, *tail):
        if output.count(label) > 1 or label not in counts:
            fault = "is in no operand" if label not in counts else "is repeated"
            raise ValueError(f"the label {LETTERS[label]!r} in the result of {text!r} {fault}")
    return inputs, output


def _read(term: str) -> tuple[list[int], bool, list[int]]:
    """The labels before any ellipsis, whether there is one, and the labels after it."""
    head, ellipsis, tail = (part.replace(" ", "") for part in term.partition("..."))
    for character in head + tail:
        if character not in LETTERS:
            raise ValueError(
                f"invalid subscript {character!r} in {term!r}; use letters, and at most one '...'"
            )
    return [*map(LETTERS.index, head)], bool(ellipsis), [*map(LETTERS.index, tail)]


def _operand_labels(term: str, shape: Shape) -> Labels:
    head, has_ellipsis, tail = _read(term)
    unnamed = len(shape) - len(head) - len(tail)
    if unnamed < 0 or (unnamed and not has_ellipsis):
        raise ValueError(
            f"the subscripts {term!r} do not fit an operand of shape {shape}; "
            "give a letter for each axis, or '...' for several"
        )
    return (*head, *range(-unnamed, 0), *tail)


def _extents(inputs: Sequence[Labels], shapes: Sequence[Shape]) -> dict[int, int]:
    """The length of each label's axes. One of length 1 is broadcast, but not along a diagonal."""
    extents: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        for label, extent in zip(labels, shape, strict=True):
            if extents.setdefault(label, extent) == 1:
                extents[label] = extent
            if extent not in (1, extents[label]) or extent != shape[labels.index(label)]:
                name = "..." if label < 0 else LETTERS[label]
                raise ValueError(
                    f"einsum: the axes labelled {name!r} have different lengths, "
                    f"in shapes {', '.join(map(str, shapes))}"
                )
    return extents
