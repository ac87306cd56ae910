"""Variables, and the ways to read and write them."""

import numpy as np

from random_kernels import operators, values
from random_kernels.program import POSITIONS, Expression, Statement
from random_kernels.values import UINT, Type


def position(name):
    field = POSITIONS[name][1]
    return Expression(UINT, name, lambda state: getattr(state, field)[:, None].astype("u4"))


class Place:
    """A thread's own memory, as `read(state, *indices)` and `write(state, x, *indices)` see it."""

    def __init__(self, type_, template, read, write, indices=()):
        self.type, self._write = type_, write
        self.value = Expression(type_, template, read, indices)

    def assign(self, x, symbol=""):
        """`x` has the place's type. With a symbol, this is a compound assignment."""

        def model(state, *operands):
            *indices, value = operands
            if symbol:
                common = self.type.dtype
                if self.type.lanes == 1:
                    common = values.DTYPES[values.promoted(self.type.scalar)]
                pair = self.value.model(state, *indices).astype(common), value.astype(common)
                value = operators.binary(state, symbol, *pair).astype(self.type.dtype)
            self._write(state, value, *indices)

        return Statement(f"{self.value.template} {symbol}= {{}};", model, (*self.value.operands, x))

    def lanes(self, chosen):
        def read(state, *indices):
            return self.value.model(state, *indices)[:, chosen]

        def write(state, value, *indices):
            changed = self.value.model(state, *indices).copy()
            changed[:, chosen] = value
            self._write(state, changed, *indices)

        template = f"{self.value.template}.{''.join('xyzw'[each] for each in chosen)}"
        type_ = Type(self.type.scalar, len(chosen))
        return Place(type_, template, read, write, self.value.operands)


def whole(variable):
    name = variable.name
    return Place(
        variable.type,
        f"{name}[i]" if variable.is_buffer else name,
        lambda state: state.memory[name],
        lambda state, value: state.assign(name, value),
    )


def _changed(state, rows, index, value):
    rows = rows.copy()
    rows[state.thread, index[:, 0]] = value
    return rows


def element(array, index):
    name, length = array.name, array.initial.shape[1]
    return Place(
        array.type,
        f"{name}[i * {length} + {{}}]" if array.is_buffer else f"{name}[{{}}]",
        lambda state, k: state.memory[name][state.thread, k[:, 0]],
        lambda state, value, k: state.assign(name, _changed(state, state.memory[name], k, value)),
        (index,),
    )


def part(variable, type_, index):
    """An element of a variable of integers that is seen as an array of another type."""
    name, unsigned = variable.name, np.dtype(f"u{type_.dtype.itemsize}")

    def rows(state):
        words = np.ascontiguousarray(state.memory[name])
        return words.view(unsigned).reshape(len(words), -1, type_.lanes)

    def read(state, k):
        return values.reinterpret(state, rows(state)[state.thread, k[:, 0]], type_.dtype)

    def write(state, value, k):
        changed = _changed(state, rows(state), k, values.reinterpret(state, value, unsigned))
        state.assign(name, changed.reshape(len(changed), -1).view(variable.type.dtype))

    pointer = (
        f"(device {type_}*)({name} + i)" if variable.is_buffer else f"(thread {type_}*)&{name}"
    )
    return Place(type_, f"({pointer})[{{}}]", read, write, (index,))


def gather(buffer, index):
    return Expression(
        buffer.type, f"{buffer.name}[{{}}]", lambda _, k: buffer.initial[k[:, 0]], (index,)
    )
