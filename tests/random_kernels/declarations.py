"""A random kernel's buffers and variables, with the values that they start from."""

import numpy as np

from random_kernels import values
from random_kernels.program import Variable


class Declarations:
    def __init__(self, rng, expressions, threads):
        self._rng, self._expressions, self._threads = rng, expressions, threads
        self.by_name = {}

    def new_name(self, prefix):
        return f"{prefix}{len(self.by_name)}"

    def add(self, name, type_, text, initial, is_buffer=False):
        self.by_name[name] = Variable(name, type_, text, initial, is_buffer)
        self._expressions.state.memory[name] = initial
        return self.by_name[name]

    def zeros(self, name, type_, text, is_buffer=False):
        initial = np.zeros((self._threads, type_.lanes), type_.dtype)
        return self.add(name, type_, text, initial, is_buffer)

    def buffer(self, space, type_=None, length=()):
        type_ = type_ or self._expressions.any_type()
        name = self.new_name("out" if space == "device" else "in")
        may_pack = type_.lanes == 3 and type_.scalar not in ("bool", "long", "ulong")
        packed = "packed_" if may_pack and self._rng.random() < 0.5 else ""
        shape = self._threads, *length, type_.lanes
        initial = values.sample(self._expressions.numbers, type_.dtype, shape)
        return self.add(name, type_, f"{space} {packed}{type_}* {name}", initial, is_buffer=True)

    def local(self, type_):
        name, start = self.new_name("v"), self._expressions.literal(type_)
        initial = start.evaluate(self._expressions.state)
        return self.add(name, type_, f"{type_} {name} = {start};", initial)

    def array(self):
        type_, length = self._expressions.any_type(), self._rng.randint(2, 5)
        if self._rng.random() < 0.3:
            return self.buffer("device", type_, (length,))
        name = self.new_name("a")
        items = [self._expressions.literal(type_) for _ in range(length)]
        initial = np.stack([each.evaluate(self._expressions.state) for each in items], 1)
        text = f"{type_} {name}[{length}] = {{{', '.join(map(str, items))}}};"
        return self.add(name, type_, text, initial)
