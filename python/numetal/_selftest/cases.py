"""Five programs that are easy to get silently wrong with Metal's own API, and must work here."""

import queue
import warnings

import numpy as np

import numetal as nm
from numetal._selftest.features import require
from numetal._selftest.support import expect, library, refused


def a_filled_texture_reads_back() -> None:
    for bits in (8, 16):
        texture = nm.Texture((1, 16), f"rgba{bits}unorm")
        library("cases").fill_red(texture, groups=2, group_size=8)
        pixels, full = texture.numpy(), 2**bits - 1
        expect(pixels.dtype, f"uint{bits}")
        expect(pixels, [[[full, 0, 0, full]] * 16])


def a_copied_texture_replaces_the_old_one() -> None:
    source, target = (
        nm.Texture.from_array(np.full((16, 16, 4), level, np.uint8), "rgba8uint")
        for level in (255, 128)
    )
    library("cases").copy_texture(source, target, threads=target.extent)
    expect(target.numpy(), np.full((16, 16, 4), 255))


def pointers_in_an_array_of_structs_are_followed() -> None:
    require("argument buffers")
    numbers = np.arange(12345, 12345 + 1024, dtype=np.int32)
    items = [{"value": nm.asarray(number)} for number in numbers[:, None]]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        library("cases").only_read(items[0], threads=1)
    expect([warning.category for warning in caught], [nm.KernelWarning])

    require("tier 2 argument buffers")
    values = nm.zeros(1024, nm.int32)
    library("cases").gather(items, values, threads=1024)
    expect(values, numbers)


def a_matrix_sum_is_read_in_a_callback() -> None:
    rows = [nm.asarray([row], nm.float32, storage="managed") for row in ([1, 2, 3], [4, 5, 6])]
    total = nm.matrix_sum(rows)
    results: queue.Queue[np.ndarray] = queue.Queue()
    nm.device().completion().add_done_callback(lambda _: results.put(np.array(total)))
    expect(results.get(timeout=120), [[5, 7, 9]])


def a_histogram_counts_in_the_kernels_type() -> None:
    stack = np.random.default_rng(0).random((3, 40, 50)).astype(np.float16)
    exposures = nm.Texture.from_array(stack, "r16float", kind="2d_array")
    with refused(naming="uint32"):
        library("cases").histogram(exposures, np.zeros(256, np.uint64), threads=(50, 40, 3))
    bins = nm.zeros(256, nm.uint32)
    library("cases").histogram(exposures, bins, threads=(50, 40, 3))
    levels = (stack.astype(np.float32) * 255).astype(int)
    expect(bins, np.bincount(levels.ravel(), minlength=256))


CHECKS = [
    a_filled_texture_reads_back,
    a_copied_texture_replaces_the_old_one,
    pointers_in_an_array_of_structs_are_followed,
    a_matrix_sum_is_read_in_a_callback,
    a_histogram_counts_in_the_kernels_type,
]
