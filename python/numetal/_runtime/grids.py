"""The sizes of the launches of built-in kernels."""

from typing import NamedTuple

from numetal._runtime.device import Device, traits_of

# Threads in a group. The radix sort needs one for each value of a byte, and the matrix product a
# square number.
GROUP_SIZE = 256
# What a launcher packs as `first`. The core overwrites it in each piece of a grid that it cuts.
FIRST = 0
# Estimates of what keeps one compute unit busy. Eight groups are 2,048 threads, to hide a GPU's
# memory latency. A CPU core gets a few threads, so that uneven ones balance out.
_GROUPS_PER_UNIT = 8
_SERIAL_THREADS_PER_UNIT = 4


class Grid(NamedTuple):
    """Threads, or whole groups, along one axis.

    `cost` estimates the time of each, in bytes of memory traffic. A GPU with a watchdog runs a
    costly grid in pieces, if it is `divisible`. For that, the kernel's first constant must start
    with a member `first`, which the kernel adds to its position in the grid.
    """

    size: int
    cost: int
    group_size: int | None = GROUP_SIZE
    whole_groups: bool = False
    divisible: bool = True


def groups(count: int, cost: int, *, divisible: bool = True) -> Grid:
    return Grid(count, cost, GROUP_SIZE, True, divisible)


def runs(device: Device, count: int, cost: int, *, divisible: bool = True) -> Grid:
    """`count` threads that each loop over a run of elements. On a CPU each gets a group of its
    own, because work is handed to the cores in whole groups."""
    return Grid(count, cost, 1 if device._traits.serial_threads else None, False, divisible)


def full_load(device: Device) -> int:
    """How many groups keep a GPU busy, or how many threads a device with `serial_threads`."""
    traits = traits_of(device)
    per_unit = _SERIAL_THREADS_PER_UNIT if traits.serial_threads else _GROUPS_PER_UNIT
    return per_unit * traits.compute_units


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def power_of_two_above(n: int) -> int:
    """The least power of two that is at least `n`."""
    return 1 << max(n - 1, 0).bit_length()
