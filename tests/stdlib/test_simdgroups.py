"""simd_*, quad_* and simdgroup_matrix against a model of the lanes."""

import functools
import operator

import numpy as np
import pytest

from machine import needs, on_metal
from stdlib.harness import DTYPES, evaluate, library_of, once_per_device, skip_unless_supported

pytestmark = pytest.mark.usefixtures("real_device")


def fold(operation, lanes=lambda lane, other: True, start=()):
    return lambda x, lane, width: functools.reduce(
        operation, [*start, *(value for other, value in x.items() if lanes(lane, other))]
    )


def filled(x, source, lane, modulo):
    """The lanes of a run, with their negatives on either side."""
    value = x.get(lane - lane % modulo + source % modulo)
    return value if value is None or 0 <= source < modulo else -value


# The model gets {lane: value} for the active lanes of one span. None means unspecified.
MODELS = {
    "sum(x)": fold(operator.add),
    "product(x)": fold(operator.mul),
    "min(x)": fold(min),
    "max(x)": fold(max),
    "and(x | 8)": lambda x, lane, width: functools.reduce(operator.and_, x.values()) | 8,
    "or(x)": fold(operator.or_),
    "xor(x)": fold(operator.xor),
    "prefix_inclusive_sum(x)": fold(operator.add, operator.ge),
    "prefix_exclusive_sum(x)": fold(operator.add, operator.gt, [0]),
    "prefix_inclusive_product(x)": fold(operator.mul, operator.ge),
    "prefix_exclusive_product(x)": fold(operator.mul, operator.gt, [1]),
    "broadcast(x, 3)": lambda x, lane, width: x.get(3),
    "broadcast_first(x)": lambda x, lane, width: x[min(x)],
    "shuffle(x, lane * 3 % 4)": lambda x, lane, width: x.get(lane * 3 % 4),
    "shuffle_xor(x, 3)": lambda x, lane, width: x.get(lane ^ 3),
    "shuffle_down(x, 2)": lambda x, lane, width: x.get(lane + 2 if lane + 2 < width else lane),
    "shuffle_up(x, 2)": lambda x, lane, width: x.get(lane - 2 if lane >= 2 else lane),
    "shuffle_rotate_down(x, 3)": lambda x, lane, width: x.get((lane + 3) % width),
    "shuffle_rotate_up(x, 3)": lambda x, lane, width: x.get((lane - 3) % width),
    "shuffle_and_fill_down(x, -x, 3)": lambda x, lane, width: filled(x, lane + 3, lane, width),
    "shuffle_and_fill_up(x, -x, 3)": lambda x, lane, width: filled(x, lane - 3, lane, width),
    "shuffle_and_fill_down(x, -x, 1, 2)": lambda x, lane, width: filled(x, lane % 2 + 1, lane, 2),
    "shuffle_and_fill_up(x, -x, 1, 2)": lambda x, lane, width: filled(x, lane % 2 - 1, lane, 2),
    "all(x > 5)": lambda x, lane, width: all(value > 5 for value in x.values()),
    "any(x > 90)": lambda x, lane, width: any(value > 90 for value in x.values()),
    "is_first()": lambda x, lane, width: lane == min(x),
    "is_helper_thread()": lambda x, lane, width: False,
    "ballot(x > 50)": lambda x, lane, width: sum(1 << i for i, value in x.items() if value > 50),
    "ballot(x > 5).all()": lambda x, lane, width: sum(v > 5 for v in x.values()) == width,
    "ballot(x > 90).any()": lambda x, lane, width: any(value > 90 for value in x.values()),
    "active_threads_mask()": lambda x, lane, width: sum(1 << i for i in x),
}
# Two whole groups, where every lane is active and then only some, and a part of one.
THREADS, GROUP_SIZE = 128 + 128 + 33, 128


def is_for_kernels(name):
    return not (on_metal() and name == "is_helper_thread()")


def call(prefix, name):
    if name.startswith(("ballot", "active")) and "." not in name:
        return f"active ? long({prefix}_vote::vote_t({prefix}_{name})) : 0"
    return f"active ? long({prefix}_{name}) : 0"


@once_per_device
def results(prefix):
    rng = np.random.default_rng(11)
    x = rng.integers(0, 50, THREADS, np.uint32) * 2 + 1
    active = np.ones(THREADS, bool)
    active[128:256] = rng.random(128) < 0.6
    calls = [call(prefix, name) for name in MODELS if is_for_kernels(name)]
    # An Intel GPU chooses a width for each kernel, so ask this one.
    actual = evaluate([*calls, "width"], "long", group_size=GROUP_SIZE, x=x, active=active)
    return x, active, actual, int(actual["width"][0]) if prefix == "simd" else 4


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("prefix", ["simd", "quad"])
def test_collective(prefix, name):
    skip_unless_supported(call(prefix, name))
    if not is_for_kernels(name):
        pytest.skip("Metal defines it only in fragment functions")
    x, active, actual, width = results(prefix)
    vote_bits = width if on_metal() else 64  # Metal leaves the others undefined.
    modulus = 2**vote_bits if name.startswith(("ballot", "active")) else 2**32
    for first in range(0, THREADS, width):
        threads = [i for i in range(first, min(first + width, THREADS)) if active[i]]
        values = {i - first: int(x[i]) for i in threads}
        for lane in values:
            expected = MODELS[name](values, lane, width)
            if expected is not None:
                got = int(actual[call(prefix, name)][first + lane])
                assert got % modulus == expected % modulus, f"thread {first + lane}"


@pytest.mark.parametrize("element", ["float", "half", "char", "int"])
def test_collectives_of_vectors_and_their_components(element):
    needs("SIMD reductions")
    models = {
        "simd_sum(x)": lambda x: x.sum(1, keepdims=True),
        "simd_min(x)": lambda x: x.min(1, keepdims=True),
        "simd_min(x.x)": lambda x: x[..., :1].min(1, keepdims=True),
        "simd_max(x.y)": lambda x: x[..., 1:2].max(1, keepdims=True),
        "simd_prefix_exclusive_sum(x)": lambda x: x.cumsum(1) - x,
        "simd_shuffle_rotate_up(x.wzy, 1).zyxx": lambda x: np.roll(x, 1, 1)[..., [1, 2, 3, 3]],
    }
    x = np.random.default_rng(12).integers(-3, 4, (128, 4)).astype(DTYPES[element])
    actual = evaluate([*models, "width"], "float4", group_size=128, x=x)
    groups = x.reshape(-1, int(actual["width"][0, 0]), 4).astype(np.float64)
    for expression, model in models.items():
        assert (actual[expression].reshape(groups.shape) == model(groups)).all(), expression


MATRICES = """
kernel void tiles(const device T* a, const device T* b, device float* out, device T* elements,
                  uint lane [[thread_index_in_simdgroup]]) {
    threadgroup T staged[64];
    simdgroup_matrix<T, 8, 8> left, right, copy;
    simdgroup_load(left, a);
    simdgroup_load(right, b, 16, ulong2(3, 2), true);
    simdgroup_float8x8 sum = make_filled_simdgroup_matrix<float, 8, 8>(0.5f), product;
    simdgroup_multiply_accumulate(sum, left, right, sum);
    simdgroup_store(sum, out, 16);
    simdgroup_multiply(product, sum, simdgroup_float8x8(2));
    simdgroup_store(product, out, 16, ulong2(8, 0), true);
    simdgroup_store(left * right, staged);
    simdgroup_barrier(mem_flags::mem_threadgroup);
    simdgroup_load(copy, staged);
    if (lane < 32) {
        elements[2 * lane] = copy.thread_elements()[0];
        elements[2 * lane + 1] = copy.thread_elements()[1];
    }
}
"""


@pytest.mark.parametrize("element", ["float", "half", "bfloat"])
def test_simdgroup_matrices(element):
    needs("SIMD matrices")
    rng = np.random.default_rng(13)
    a, b = (rng.integers(-3, 4, shape).astype(DTYPES[element]) for shape in [(8, 8), (16, 16)])
    out, elements = np.zeros((8, 16), np.float32), np.zeros((32, 2), DTYPES[element])
    tiles = library_of(MATRICES, element).tiles
    tiles(a, b, out, elements, groups=1, group_size=tiles.simd_width)

    product = a.astype(np.float64) @ b.astype(np.float64)[2:10, 3:11].T
    np.testing.assert_array_equal(out, np.hstack([product + 0.5, 2 * product.T + 1]))
    # Apple's layout: quadrants of eight lanes, in which each pair of lanes has a row.
    layout = product.reshape(2, 4, 2, 4).transpose(0, 2, 1, 3).reshape(32, 2)
    np.testing.assert_array_equal(elements.astype(np.float64), layout)
