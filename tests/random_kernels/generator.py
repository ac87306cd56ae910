"""Makes a kernel and its inputs from a seed.

The model runs each statement as it is made. One that is undefined or unspecified for these inputs
is dropped, so a kernel has one right result, bit for bit, and needs no guards to have it.
"""

import collections
import contextlib
import random
from dataclasses import replace

import numpy as np

from random_kernels import control, cooperation, memory
from random_kernels.declarations import Declarations
from random_kernels.expressions import Expressions, call, cast, literal
from random_kernels.program import Expression, Program, Statement, run
from random_kernels.simd_calls import simd_call
from random_kernels.state import State, Unspecified
from random_kernels.styles import choose_style
from random_kernels.values import BOOL, FLOATS, INTEGERS, UINT, Type

# So many seeds in a row agree on whether products may be fused, and can share a source.
BATCH = 16
_BARRIER = Statement("threadgroup_barrier(mem_flags::mem_threadgroup);", cooperation.barrier)


def generate(seed):
    with np.errstate(all="ignore"):
        return _Generator(seed).program()


class _Generator:
    def __init__(self, seed):
        self._seed, self._rng = seed, random.Random(seed)
        rng = self._rng
        self._threads, self._group_size = rng.randint(66, 140), rng.choice([32, 40, 64, 96, 160])
        self._style = choose_style(seed, rng)
        self._values = Expressions(rng, self._style, self._leaf)
        self._state = State(self._threads, self._group_size, seed // BATCH % 4 == 3, {})
        self._counters, self._jumps = [], ("return",)
        # What leaves may read: "anything", or only "registers", or only what is "uniform".
        self._reach, self._nesting = "anything", 0
        self._forms = collections.Counter(self._style.statements)
        self._waits = bool(self._forms["exchange"] or self._forms["simd_call"])
        self._positions = ["i", "t", "lane", "group"] if self._waits else ["i"]
        self._declare_variables()

    def _declare_variables(self):
        rng = self._rng
        self._declared = declared = Declarations(rng, self._values, self._threads)
        spaces = ["const device"] * 4 + ["constant"]
        self._inputs = [declared.buffer(rng.choice(spaces)) for _ in range(3)]
        count = rng.randint(1, self._style.most_locals)
        self._locals = [declared.local(self._values.any_type()) for _ in range(count)]
        self._arrays = [declared.array() for _ in range(2 if self._forms["array_store"] else 0)]
        naturals = np.arange(self._threads, dtype="u4")[:, None]
        self._naturals = declared.add("naturals", UINT, "constant uint* naturals", naturals, True)
        declared.zeros(cooperation.TOTALS, UINT, f"device atomic_uint* {cooperation.TOTALS}", True)
        self._atomic_name = rng.choice(list(cooperation.ATOMICS))
        self._words = []  # At most one, which is read and written as other types.
        if self._forms["partial_store"]:
            words = Type("ulong", 2)
            self._words = [rng.choice([declared.local(words), declared.buffer("device", words)])]

    @property
    def _state(self):
        return self._values.state

    @_state.setter
    def _state(self, state):
        self._values.state = state

    def program(self):
        body = []
        if self._forms["exchange"]:
            body += self._tried(self._shared_memory)
        for each in self._locals:
            body += self._tried(lambda each=each: [self._set(memory.whole(each), "")])
        body += self._block(self._rng.choice(self._style.counts))
        for each in [*self._locals, *self._words]:
            if not each.is_buffer:
                body.append(self._stored(memory.whole(each).value))
        for each in self._arrays:
            if not each.is_buffer:
                body += self._tried(lambda each=each: [self._stored(self._element(each).value)])
        variables, may_fuse = tuple(self._declared.by_name.values()), self._state.may_fuse
        return Program(
            self._seed, self._threads, self._group_size, may_fuse, variables, tuple(body)
        )

    def _element(self, array):
        return memory.element(array, self._values.index(array.initial.shape[1]))

    def _part(self):
        type_ = self._values.any_type(self._rng.choice([1, 1, 1, 2, 4]), (*INTEGERS, *FLOATS))
        type_ = type_ if type_.size <= 16 else Type(type_.scalar)
        return memory.part(self._words[0], type_, self._values.index(16 // type_.size))

    def _leaf(self, type_):
        rng, kind = self._rng, self._rng.random()
        if self._counters and kind < 0.12:
            return memory.whole(rng.choice(self._counters)).value
        if self._reach == "uniform":
            if "group" in self._positions and kind < 0.5:
                return memory.position("group")
            return memory.gather(rng.choice(self._inputs), literal(UINT, rng.randrange(9)))
        if kind > 0.94:
            return memory.position(rng.choice(self._positions))
        choices = self._locals
        if self._reach == "anything":
            if kind > 0.9 and self._forms["array_store"]:
                return memory.gather(rng.choice(self._inputs), self._values.index(self._threads))
            if kind > 0.8 and self._arrays:
                return self._element(rng.choice(self._arrays)).value
            if 0.7 < kind < 0.8 and self._words:
                return self._part().value
            # A variable that is still a constant would let most of the kernel fold away.
            choices = [v for v in choices if self._state.memory[v.name] is not v.initial]
            choices += self._inputs
        weights = [4 if each.type.scalar == type_.scalar else 1 for each in choices]
        return memory.whole(rng.choices(choices, weights)[0]).value

    @contextlib.contextmanager
    def _with(self, **settings):
        before = {name: getattr(self, name) for name in settings}
        for name, value in settings.items():
            setattr(self, name, value)
        try:
            yield
        finally:
            for name, value in before.items():
                setattr(self, name, value)

    def _tried(self, form):
        """The statements that `form` makes, having run them. There are none if it has no luck."""
        for _ in range(4):
            with contextlib.suppress(Unspecified):
                with self._with(_state=self._state.copy()):
                    statements = form()
                state = self._state.copy()
                for name, variable in self._declared.by_name.items():
                    state.memory.setdefault(name, variable.initial)
                run(state, statements)
                if state.active.any() or not self._state.active.any():
                    self._state = state
                    return statements
        return []

    def _block(self, count):
        forms = dict(self._forms)
        if self._reach == "registers":
            forms = {"assignment": 4, "jump": 1.5, "branch": 1}
        if self._nesting >= self._style.deepest:
            forms |= dict.fromkeys(["branch", "switch", "loop", "register_loop"], 0)
        chosen = self._rng.choices(list(forms), list(forms.values()), k=count)
        return tuple(each for name in chosen for each in self._tried(getattr(self, f"_{name}")))

    def _inner_block(self, mask=True, **settings):
        state = self._state.copy()
        state.active = state.active & mask
        with self._with(_state=state, _nesting=self._nesting + 1, **settings):
            return self._block(self._rng.randint(1, 4 - self._nesting // 2))

    def _make(self, type_):
        return self._values.make(type_, self._rng.randint(1, self._style.depth))

    def _deciding(self, make):
        """An expression to branch on, which should part the threads, or at least the groups."""
        # Barriers need some that a whole group agrees on.
        is_uniform = self._rng.random() < (0.6 if self._forms["exchange"] else 0.15)
        with self._with(_reach="uniform" if is_uniform else self._reach):
            for _ in range(5):
                made = make()
                if len(np.unique(made.evaluate(self._state)[self._state.active])) > 1:
                    break
            return made

    def _condition(self):
        return self._deciding(lambda: self._make(BOOL))

    def _set(self, place, symbol=None):
        if symbol is None:
            if place.type.lanes > 1 and self._rng.random() < 0.3:
                lanes = range(place.type.lanes)
                place = place.lanes(self._rng.sample(lanes, self._rng.choice(lanes) + 1))
            # In a loop, a plain assignment would hide all turns but the last.
            chance = 0.85 if self._counters else 0.5
            is_compound = place.type.scalar != "bool" and self._rng.random() < chance
            symbol = self._values.symbol(place.type) if is_compound else ""
        return place.assign(self._make(place.type), symbol)

    def _has_enough_outputs(self):
        names = (name for name in self._declared.by_name if name.startswith("out"))
        return len(list(names)) >= self._style.most_outputs

    def _stored(self, x):
        return memory.whole(self._declared.buffer("device", x.type)).assign(x)

    def _assignment(self):
        return [self._set(memory.whole(self._rng.choice(self._locals)))]

    def _output(self):
        if self._has_enough_outputs():
            return self._assignment()
        narrow = Type(self._rng.choice(INTEGERS[:4]), self._values.any_type().lanes)
        x = self._make(narrow if self._rng.random() < 0.3 else self._values.any_type())
        return [self._stored(x)]

    def _array_store(self):
        return [self._set(self._element(self._rng.choice(self._arrays)))]

    def _partial_store(self):
        return [self._set(self._part())]

    def _jump(self):
        word = self._rng.choice([*self._jumps, *self._jumps[1:] * 2])
        return [control.jump(word, self._condition())]

    def _branch(self):
        condition = self._condition()
        taken = condition.evaluate(self._state)[:, 0]
        masks = [taken, ~taken][: self._rng.randint(1, 2)]
        return [control.branch(condition, *map(self._inner_block, masks))]

    def _switch(self):
        count = self._rng.randint(2, 4)
        selector = self._deciding(lambda: self._values.index(count + 1, 1))
        # Whether the lanes that fall into a case meet those that start there is left open.
        falls = [not self._waits and self._rng.random() < 0.3 for _ in range(count)]
        return [control.switch(selector, falls, *(self._inner_block() for _ in falls))]

    def _loop(self):
        type_ = Type(self._rng.choice(["int", "uint", "uint", "ushort", "char", "ulong"]))
        name = self._declared.new_name("k")
        most = 6 if self._counters else self._rng.choice([4, 8, 8, 20])
        end = self._deciding(lambda: self._values.index(most, 1))
        if self._rng.random() < 0.7:  # LLVM would unroll the loop, if it knew the bound.
            end = replace(memory.gather(self._naturals, end), is_bounded=True)
        counter = self._declared.zeros(name, type_, f"{type_} {name} = 0, {name}_end;")
        jumps = "return", "break", "continue"
        body = self._inner_block(_counters=[*self._counters, counter], _jumps=jumps)
        return [control.loop(self._rng.choice(list(control.LOOPS)), name, end, body)]

    def _register_loop(self):
        with self._with(_reach="registers"):
            return self._loop()

    def _shared_memory(self):
        type_, name = self._values.any_type(), cooperation.SHARED
        self._declared.zeros(name, type_, f"threadgroup {type_} {name}[{self._group_size}];")
        start = cast(memory.position("t"), type_.scalar)
        return [self._write_shared(call(type_, type_, lambda _, x: x, start)), _BARRIER]

    def _write_shared(self, x):
        return Statement(f"{cooperation.SHARED}[t] = {{}};", cooperation.write_shared, (x,))

    def _kept(self, x):
        """Adds `x` to a variable, so that it outlives later waits, or else stores it."""
        target = self._rng.choice(self._locals)
        if target.type.lanes != x.type.lanes and x.type.lanes > 1:
            if self._has_enough_outputs():
                raise Unspecified
            return self._stored(x)
        x = call(target.type, target.type, lambda _, v: v, cast(x, target.type.scalar))
        symbols = ["", "+"] if target.type.scalar in FLOATS else ["", "^"]
        return memory.whole(target).assign(x, self._rng.choice(symbols))

    def _exchange(self):
        type_, template = self._declared.by_name[cooperation.SHARED].type, "shared[{} % size]"
        read = Expression(type_, template, cooperation.read_shared, (self._make(UINT),))
        before = [_BARRIER] if self._state.read_by_others.any() or self._counters else []
        return [*before, self._write_shared(self._make(type_)), _BARRIER, self._kept(read)]

    def _atomic(self):
        """A kernel keeps to one operation, so that the order of its threads does not matter."""
        name, operands = self._atomic_name, (self._values.index(8), self._make(UINT))
        arguments = f"{cooperation.TOTALS} + {{}}, {{}}, memory_order_relaxed"
        template = f"atomic_fetch_{name}_explicit({arguments});"
        return [Statement(template, lambda s, k, x: cooperation.atomic(s, name, k, x), operands)]

    def _simd_call(self):
        return [self._kept(simd_call(self._rng, self._values, self._make, self._condition))]
