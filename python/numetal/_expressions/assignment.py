"""Storing into an existing array."""

from numetal import _core
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL
from numetal._arrays.strides import broadcast_strides, element_strides, is_aligned, span_and_start
from numetal._expressions.evaluation import evaluate, perform, store
from numetal._expressions.nodes import (
    Call,
    Expression,
    Load,
    Position,
    Table,
    cast,
    index_dtype,
    shared_device,
)
from numetal._expressions.words import as_words, word_dtype
from numetal._runtime import memory


def require_writable(target: Array) -> None:
    if memory.repeats_elements(target):
        raise ValueError("assignment destination is a broadcast view, so read-only; copy() it")
    if memory.is_read_only(target):
        raise ValueError("assignment destination is read-only; copy() it")


def assign(target: Array, source: Array | Expression) -> None:
    """Broadcast `source` to `target`, converting it as `astype` does."""
    require_writable(target)
    broadcast_strides(source.shape, (0,) * source.ndim, target.shape)
    shared_device(target, source)
    if not target.size:
        return
    if isinstance(source, Array) and source.dtype == target.dtype:
        if _is_same_view(source, target):
            return
        if not (memory.is_one_word(source) and memory.is_one_word(target)):
            word = word_dtype(target, source)
            source, target = as_words(source, word), as_words(target, word)
        _core.assign(target, source)
        return
    expression = cast(Load(source) if isinstance(source, Array) else source, target.dtype)
    if is_aligned(target):
        store(expression, target)
    else:
        assign(target, evaluate(expression, target.device))


def _is_same_view(a: Array, b: Array) -> bool:
    return memory.same_buffer(a, b) and (memory.offset(a), a.shape, a.strides) == (
        memory.offset(b),
        b.shape,
        b.strides,
    )


def store_where(words: Array, mask: Expression, values: Expression) -> None:
    """Store only where the mask is true. A `select` would be quicker, but it stores the old value
    elsewhere, which could overwrite what another thread has just written."""
    require_writable(words)
    if not words.size:
        return
    span, start = span_and_start(words)
    places = Position(words.shape, element_strides(words), start, index_dtype(span.size))
    inputs = [mask, Table(span, "write"), places, values]
    perform(Call("store_where", "{0} && ({1}[{2}] = {3}, true)", inputs, BOOL))
