"""Where a group's threads keep their values while they wait.

The group's *context* has an array for each value, so a loop over the threads reads and writes
adjacent elements, and can be vectorised.

Before, a value that is needed after a wait:
    %x = load float, ptr %in
After, for the thread `%thread`:
    %x = load float, ptr %in
    %x.at.array = getelementptr inbounds i8, ptr %context, i64 0
    %x.at = getelementptr inbounds [4 x i8], ptr %x.at.array, i64 %thread
    store float %x, ptr %x.at
"""

from dataclasses import dataclass

# How many threads run a pure loop together: 16 floats fill one AVX-512 register, or two of AVX2.
# With 16, Mandelbrot on x86-64 takes a quarter of its scalar time. Other widths are untuned.
# Arrays hold a multiple of this many values, so that they can be read a vector at a time.
LANES = 16


@dataclass
class Slot:
    """The array in the context that holds one value for each thread."""

    type: str
    offset: int
    stride: int

    def address(self, name: str, thread: str) -> list[str]:
        return [
            f"{name}.array = getelementptr inbounds i8, ptr %context, i64 {self.offset}",
            f"{name} = getelementptr inbounds [{self.stride} x i8], ptr {name}.array, i64 {thread}",
        ]

    # The vectoriser cannot load or store a one-bit value.
    def load(self, name: str, thread: str) -> list[str]:
        lines = self.address(f"{name}.at", thread)
        if self.type != "i1":
            return [*lines, f"{name} = load {self.type}, ptr {name}.at"]
        return [
            *lines,
            f"{name}.byte = load i8, ptr {name}.at",
            f"{name} = trunc i8 {name}.byte to i1",
        ]

    def store(self, value: str, name: str) -> list[str]:
        lines = self.address(name, "%thread")
        if self.type != "i1":
            return [*lines, f"store {self.type} {value}, ptr {name}"]
        return [*lines, f"{name}.byte = zext i1 {value} to i8", f"store i8 {name}.byte, ptr {name}"]

    def load_lanes(self, name: str, first_thread: str) -> list[str]:
        """Loads LANES values. Those of threads that stored nothing are whatever was there."""
        stored = f"<{LANES} x {'i8' if self.type == 'i1' else self.type}>"
        cast = "trunc" if self.type == "i1" else "bitcast"
        return [
            *self.address(f"{name}.at", first_thread),
            f"{name}.stored = load {stored}, ptr {name}.at, align 1",
            f"{name} = {cast} {stored} {name}.stored to <{LANES} x {self.type}>",
        ]

    def store_lanes(self, value: str, address: str) -> list[str]:
        stored = f"<{LANES} x {'i8' if self.type == 'i1' else self.type}>"
        cast = "zext" if self.type == "i1" else "bitcast"
        return [
            f"{value}.stored = {cast} <{LANES} x {self.type}> {value} to {stored}",
            f"store {stored} {value}.stored, ptr {address}, align 1",
        ]
