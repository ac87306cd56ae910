"""The state of the model, which runs all of a kernel's threads in step under a mask."""

import contextlib
import copy

import numpy as np

SIMD_WIDTH = 32


class Unspecified(Exception):
    """A running thread did something that has no single right result."""


class State:
    def __init__(self, threads, group_size, may_fuse, memory):
        self.may_fuse = may_fuse
        # Arrays are replaced and never changed, so that a copy of the state is cheap.
        self.memory = dict(memory)
        self.thread = np.arange(threads)
        self.group, self.local = np.divmod(self.thread, group_size)
        self.group_size = np.bincount(self.group)[self.group]
        self.lane = self.local % SIMD_WIDTH
        self.active = np.ones(threads, bool)
        nobody = ~self.active
        self.left = {"return": nobody, "break": nobody, "continue": nobody}
        # The threads whose element of threadgroup memory was touched since the last barrier.
        self.written = self.read_by_others = nobody
        self.ever_written = nobody

    def copy(self):
        other = copy.copy(self)
        other.memory, other.left = dict(self.memory), dict(self.left)
        return other

    def require(self, condition):
        if not condition[self.active].all():
            raise Unspecified

    def assign(self, name, value):
        mask = self.active.reshape(-1, *[1] * (value.ndim - 1))
        self.memory[name] = np.where(mask, value, self.memory[name])

    def leave(self, jump):
        self.left[jump] = self.left[jump] | self.active
        self.active = np.zeros_like(self.active)

    @contextlib.contextmanager
    def target_of(self, jump):
        """The threads that make this jump go on at the end of the block."""
        outer, self.left[jump] = self.left[jump], np.zeros_like(self.active)
        yield
        self.active, self.left[jump] = self.active | self.left[jump], outer
