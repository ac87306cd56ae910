"""Branches, loops and jumps."""

import numpy as np

from random_kernels.program import Statement, run


def jump(word, condition):
    def model(state, taken):
        others = state.active & ~taken[:, 0]
        state.active = state.active & taken[:, 0]
        state.leave(word)
        state.active = others

    return Statement(f"if ({{}}) {word};", model, (condition,))


def branch(condition, *blocks):
    def model(state, taken, then, otherwise=()):
        others = state.active & ~taken[:, 0]
        state.active = state.active & taken[:, 0]
        run(state, then)
        state.active, others = others, state.active
        run(state, otherwise)
        state.active = state.active | others

    return Statement(
        " else ".join(["if ({}) {}", "{}"][: len(blocks)]), model, (condition,), blocks
    )


def switch(selector, falls_through, *blocks):
    """The cases are 0, 1 and so on, and the last block is the default."""

    def model(state, value, *cases):
        entering, state.active = state.active, np.zeros_like(state.active)
        with state.target_of("break"):
            for number, case in enumerate(cases):
                state.active = state.active | entering & (value[:, 0].clip(0, last) == number)
                run(state, case)
                if not falls_through[number]:
                    state.leave("break")

    last = len(blocks) - 1
    labels = [*(f"case {number}" for number in range(last)), "default"]
    ends = ["" if falls else " break;" for falls in falls_through]
    cases = "".join(f"{label}: {{}}{end}\n" for label, end in zip(labels, ends, strict=True))
    return Statement(f"switch ({{}}) {{{{\n{cases}}}}}", model, (selector,), blocks)


LOOPS = {
    "for": "for ({k} = 0, {k}_end = {{}}; {k} < {k}_end; ++{k}) {{}}",
    "while": "{k} = 0, {k}_end = {{}};\nwhile ({k}++ < {k}_end) {{}}",
    "do": "{k} = 0, {k}_end = {{}};\ndo {{}} while (++{k} < {k}_end);",
}


def loop(form, counter, end, body):
    def model(state, end, body):
        def step():
            state.assign(counter, state.memory[counter] + 1)

        def test():
            finished = state.active & (state.memory[counter] >= end)[:, 0]
            state.left["break"] = state.left["break"] | finished
            state.active = state.active & ~finished

        def iterate():
            with state.target_of("continue"):
                run(state, body)

        order = {
            "for": (test, iterate, step),
            "while": (test, step, iterate),
            "do": (iterate, step, test),
        }[form]
        state.assign(counter, np.zeros_like(state.memory[counter]))
        with state.target_of("break"):
            while state.active.any():
                for part in order:
                    part()

    return Statement(LOOPS[form].format(k=counter), model, (end,), (body,))
