"""Random kernels full of divergence, and a model that runs them with all threads in step."""

import random

import numpy as np

VARIABLES = "abc"


class Threads:
    """One threadgroup of the model. `active` marks the threads that are at this statement."""

    def __init__(self, count, width):
        self.count, self.width = count, width
        index = np.arange(count, dtype=np.uint32)
        self.values = {"t": index, "n": np.full(count, count, np.uint32)}
        self.values |= {name: index * (3 + i) + i for i, name in enumerate(VARIABLES)}
        self.active = np.ones(count, bool)
        self.continued = np.zeros(count, bool)
        self.broken = np.zeros(count, bool)

    def assign(self, name, value):
        self.values[name] = np.where(self.active, value, self.values[name]).astype(np.uint32)

    def per_simdgroup(self, function, name):
        values = np.where(self.active, self.values[name], 0).astype(np.uint32)
        parts = np.split(values, range(self.width, self.count, self.width))
        return np.concatenate([np.broadcast_to(function(part), part.shape) for part in parts])


class Generator:
    """Each method returns MSL and a function that does the same to Threads."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0

    def block(self, depth, counters, uniform, length=None):
        count = length or self.random.randint(1, 3)
        parts = [self.statement(depth, counters, uniform) for _ in range(count)]

        def run(threads):
            for _, step in parts:
                step(threads)

        return "\n".join(text for text, _ in parts), run

    def statement(self, depth, counters, uniform):
        choices = [self.arithmetic, self.iteration, self.collective, self.collective]
        choices += [self.branch, self.loop] * bool(depth)
        choices += [self.rotation] if uniform else [self.jump]
        return self.random.choice(choices)(depth, counters, uniform)

    def condition(self, names):
        name, modulus = self.random.choice(names), self.random.choice([2, 3, 5])
        return f"{name} % {modulus} == 1", lambda threads: threads.values[name] % modulus == 1

    def arithmetic(self, depth, counters, uniform):
        to, source = self.random.choice(VARIABLES), self.random.choice([*VARIABLES, *counters])

        def run(threads):
            threads.assign(to, threads.values[to] * np.uint32(7) + threads.values[source])

        return f"{to} = {to} * 7 + {source};", run

    def iteration(self, depth, counters, uniform):
        """A loop that touches no memory, and whose length differs between threads."""
        to, other = self.random.sample(VARIABLES, 2)

        def run(threads):
            value, step = threads.values[to], threads.values[other]
            going = np.ones(threads.count, bool)
            for turn in range(40):
                going &= value % 7 != 3
                value = np.where(
                    going, np.where(value & 4, value >> 1, value * 5) + step + turn, value
                )
            threads.assign(to, value)

        header = f"for (uint j = 0; j < 40 && {to} % 7 != 3; ++j)"
        return f"{header} {to} = ({to} & 4 ? {to} >> 1 : {to} * 5) + {other} + j;", run

    def collective(self, depth, counters, uniform):
        to, source = self.random.choices(VARIABLES, k=2)
        name, function = self.random.choice(
            [
                ("nested_sum", lambda part: part.sum(dtype=np.uint32)),
                ("simd_max", np.max),
                ("simd_prefix_inclusive_sum", lambda part: part.cumsum(dtype=np.uint32)),
            ]
        )

        def run(threads):
            threads.assign(to, threads.values[to] + threads.per_simdgroup(function, source))

        return f"{to} += {name}({source});", run

    def rotation(self, depth, counters, uniform):
        name = self.random.choice(VARIABLES)

        def run(threads):
            threads.assign(name, np.roll(threads.values[name], -1))

        return f"{name} = from_next_thread({name}, shared, t, n);", run

    def jump(self, depth, counters, uniform):
        keyword = self.random.choice(["return", *["break", "continue"] * bool(counters)])
        text, holds = self.condition(VARIABLES)

        def run(threads):
            leaving = threads.active & holds(threads)
            threads.active = threads.active & ~leaving
            threads.broken |= leaving & (keyword == "break")
            threads.continued |= leaving & (keyword == "continue")

        return f"if ({text}) {'FINISH' if keyword == 'return' else keyword};", run

    def branch(self, depth, counters, uniform):
        # A uniform block may hold barriers, so its condition is the same for every thread.
        stays_uniform = uniform and self.random.random() < 0.4
        text, holds = self.condition(["n", *counters] if stays_uniform else ["t", *VARIABLES])
        if uniform and not stays_uniform:
            # No thread may leave, since barriers follow.
            arms = [self.collective(depth, counters, False) for _ in range(2)]
        else:
            arms = [self.block(depth - 1, counters, stays_uniform) for _ in range(2)]

        def run(threads):
            entering, taken = threads.active, holds(threads)
            threads.active = entering & taken
            arms[0][1](threads)
            after_first, threads.active = threads.active, entering & ~taken
            arms[1][1](threads)
            threads.active = threads.active | after_first

        return f"if ({text}) {{\n{arms[0][0]}\n}} else {{\n{arms[1][0]}\n}}", run

    def loop(self, depth, counters, uniform):
        self.loops += 1
        counter = f"i{self.loops}"
        bound = "n" if uniform else self.random.choice("nt")
        text, body = self.block(depth - 1, [*counters, counter], uniform)

        def run(threads):
            outer = threads.broken, threads.continued
            threads.broken = np.zeros(threads.count, bool)
            for turn in range(5):
                threads.values[counter] = np.full(threads.count, turn, np.uint32)
                goes_on = turn < threads.values[bound] % 3 + 2
                threads.broken |= threads.active & ~goes_on
                threads.active = threads.active & goes_on
                threads.continued = np.zeros(threads.count, bool)
                body(threads)
                threads.active = threads.active | threads.continued
            threads.active = threads.broken
            threads.broken, threads.continued = outer

        header = f"for (uint {counter} = 0; {counter} < {bound} % 3 + 2; ++{counter})"
        return f"{header} {{\n{text}\n}}", run


TEMPLATE = """
#include <metal_stdlib>
using namespace metal;
#define FINISH {{ out[t] = a ^ b * 3 ^ c * 5; return; }}
uint inner_sum(uint x) {{ return simd_sum(x); }}
uint nested_sum(uint x) {{ return inner_sum(x); }}
uint from_next_thread(uint x, threadgroup uint* shared, uint t, uint n) {{
  shared[t] = x;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  x = shared[(t + 1) % n];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return x;
}}
kernel void program(device uint* out, uint t [[thread_index_in_threadgroup]],
                    uint n [[threads_per_threadgroup]]) {{
threadgroup uint shared[256];
uint a = t * 3, b = t * 4 + 1, c = t * 5 + 2;
{}
FINISH
}}
"""


def random_program(seed):
    """A kernel named `program`, and a function from group size and SIMD width to its output."""
    generator = Generator(seed)
    parts = [generator.block(2, [], uniform=True, length=2), generator.block(3, [], False, 3)]

    def model(count, width):
        threads = Threads(count, width)
        for _, run in parts:
            run(threads)
        a, b, c = (threads.values[name] for name in VARIABLES)
        return a ^ b * np.uint32(3) ^ c * np.uint32(5)

    return TEMPLATE.format("\n".join(text for text, _ in parts).replace("FINISH;", "FINISH")), model
