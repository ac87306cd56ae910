"""The sizes of the launches of built-in kernels."""

from typing import NamedTuple

from numetal._runtime.device import Device, traits_of

GROUP_SIZE = 256  # As in blocks.metal.
FIRST = 0  # The `first` of a divisible grid's layout, until the core cuts the grid.
_GROUPS_PER_UNIT = 8
_SERIAL_THREADS_PER_UNIT = 4


class Grid(NamedTuple):
    """Threads, or whole groups, along one axis.

    `cost` is the time of each, as bytes of memory traffic. A GPU with a watchdog runs a costly grid
    in pieces, if it is `divisible`: the kernel's first constant then starts with `first`, which it
    adds to its place in the grid.
    """

    size: int
    cost: int
    group_size: int | None = GROUP_SIZE
    whole_groups: bool = False
    divisible: bool = True


def groups(count: int, cost: int, *, divisible: bool = True) -> Grid:
    return Grid(count, cost, GROUP_SIZE, True, divisible)


def runs(device: Device, count: int, cost: int, *, divisible: bool = True) -> Grid:
    """Threads that each walk a run of their own. Serial ones get a group each, since groups are
    what the cores share out."""
    return Grid(count, cost, 1 if device._traits.serial_threads else None, False, divisible)


def full_load(device: Device) -> int:
    """How many groups keep a device busy; or threads, if it wants serial ones."""
    traits = traits_of(device)
    per_unit = _SERIAL_THREADS_PER_UNIT if traits.serial_threads else _GROUPS_PER_UNIT
    return per_unit * traits.compute_units


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def power_of_two_above(n: int) -> int:
    """The least power of two that is at least `n`."""
    return 1 << max(n - 1, 0).bit_length()
