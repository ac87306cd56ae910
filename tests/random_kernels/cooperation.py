"""What threads do together: SIMD-group functions, atomics, threadgroup memory and barriers."""

import numpy as np

from random_kernels import functions, operators
from random_kernels.state import SIMD_WIDTH
from random_kernels.values import exact, wrap

SPANS = {"simd": SIMD_WIDTH, "quad": 4}
SHARED, TOTALS = "shared", "totals"
ATOMICS = {"add": np.add, "xor": np.bitwise_xor, "max": np.maximum}


def _members(state, span):
    """For each thread, the threads of its span, and which of those take part."""
    first = state.thread - state.lane % span
    threads = first[:, None] + np.arange(span)
    exists = (state.local - state.lane % span)[:, None] + np.arange(span) < state.group_size[
        :, None
    ]
    threads = np.where(exists, threads, 0)
    return threads, exists & state.active[threads]


def _sum(state, x, threads, included):
    terms = np.where(included[..., None], exact(x)[threads], 0)
    operators.checked(state, abs(terms).sum(1), x.dtype)  # In whatever order.
    return wrap(terms.sum(1), x.dtype)


def reduce(state, span, name, x):
    threads, included = _members(state, span)
    if name.startswith("prefix"):
        end = state.lane % span + ("inclusive" in name)
        included = included & (np.arange(span) < end[:, None])
    if name.endswith("sum"):
        return _sum(state, x, threads, included)
    if name == "xor":
        return np.bitwise_xor.reduce(np.where(included[..., None], x[threads], 0), axis=1)
    # The others are not changed by counting the thread's own value again.
    terms = np.where(included[..., None], x[threads], x[:, None]).swapaxes(0, 1)
    if name in ("min", "max"):
        return (functions.smallest if name == "min" else functions.largest)(state, *terms)
    return (np.bitwise_and if name in ("and", "all") else np.bitwise_or).reduce(terms)


def shuffle(state, span, name, x, operand):
    """numetal gives zero for a lane that takes no part."""
    threads, included = _members(state, span)
    own, operand = state.lane % span, operand[:, 0].astype(int)
    source = {
        "shuffle": operand,
        "broadcast": operand,
        "broadcast_first": included.argmax(1),
        "shuffle_xor": own ^ operand,
        "shuffle_up": np.where(own >= operand, own - operand, own),
        "shuffle_down": np.where(own + operand < span, own + operand, own),
        "shuffle_rotate_up": (own - operand) % span,
        "shuffle_rotate_down": (own + operand) % span,
    }[name]
    chosen = state.thread, source
    return np.where(included[chosen][:, None], x[threads[chosen]], np.zeros_like(x))


def ballot(state, span, predicate):
    threads, included = _members(state, span)
    votes = included & predicate[threads, 0]
    return (votes << np.arange(span)).sum(1, keepdims=True).astype("u4")


def atomic(state, name, index, x):
    totals = state.memory[TOTALS] = state.memory[TOTALS].copy()
    ATOMICS[name].at(totals, index[state.active, 0], x[state.active])


def barrier(state):
    """Every thread of a group that has not returned must come to it together."""
    is_missing = ~state.active & ~state.left["return"]
    state.require(~np.isin(state.group, state.group[is_missing]))
    state.written = state.written & ~state.active
    state.read_by_others = state.read_by_others & ~state.active


def write_shared(state, x):
    state.require(~state.read_by_others)
    state.written = state.written | state.active
    state.ever_written = state.ever_written | state.active
    state.assign(SHARED, x)


def read_shared(state, index):
    source = state.thread - state.local + index[:, 0] % state.group_size
    is_other = source != state.thread
    state.require(state.ever_written[source] & ~(is_other & state.written[source]))
    is_read = np.isin(state.thread, source[is_other & state.active])
    state.read_by_others = state.read_by_others | is_read
    return state.memory[SHARED][source]
