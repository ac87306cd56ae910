"""A reduction of a pending operand has the bits that the stored operand would give."""

import functools

import numpy as np
import pytest

import numetal as nm
from arrays.support import dispatches, random_values
from deferred.support import assert_bits, eagerly, peak_bytes, pending

SMALL = [(1,), (127,), (1000,), (3, 5), (67, 3), (2, 129), (5, 1, 33), (7, 9, 11), (16383,)]
LARGE = [(16385,), (100_003,), (131, 259), (3, 9001), (9001, 3), (17, 33, 35)]


def axes_of(shape):
    return [None, *range(len(shape))][: len(shape) ** 2] + [(0, 2)] * (len(shape) == 3)


def check(reduce, operand, shapes):
    for shape in shapes:
        inputs = [nm.asarray(random_values("f4", each, 1)) for each in (shape, shape[::-1])]
        stored = eagerly(operand, *inputs)
        for axis in axes_of(stored.shape):
            actual = reduce(pending(operand(*inputs)), axis=axis)
            assert_bits(
                actual, eagerly(functools.partial(reduce, axis=axis), stored), (shape, axis)
            )


OPERANDS = {
    "dense": lambda a, b: a * a,
    "transposed inputs": lambda a, b: a * b.T,
    "broadcast input": lambda a, b: a * a[..., :1],
    "transposed result": lambda a, b: (a * a).T,
    "reversed result": lambda a, b: (a * a)[..., ::-1],
    "flattened result": lambda a, b: (a * b.T).reshape(-1),
    "copy of a transpose": lambda a, b: b.T.copy(),
}


@pytest.mark.parametrize("operand", OPERANDS.values(), ids=OPERANDS)
@pytest.mark.parametrize("shapes", [SMALL, LARGE], ids=["small", "large"])
def test_sums(real_device, operand, shapes, fused):
    check(nm.sum, operand, shapes)


@pytest.mark.parametrize("reduce", [nm.var, nm.argmax])
def test_reductions_with_more_state(reduce, fused):
    check(reduce, OPERANDS["transposed inputs"], [(67, 30), (131, 259)])


def test_float16_is_rounded_before_it_is_summed(fused):
    a = nm.asarray(random_values("f2", 1000))
    assert_bits((a * a).sum(), eagerly(lambda: (a * a).sum()))


def test_constants_and_empty_operands(mode):
    assert_bits(nm.full(1001, 0.1).sum(), eagerly(lambda: nm.full(1001, 0.1).sum()))
    a = nm.asarray(random_values("f4", (3, 5)))
    assert (a * a)[:, :0].sum(axis=1).tolist() == [0, 0, 0]


def test_an_operand_that_is_kept_is_still_right(fused):
    host = random_values("f4", 1000)
    a = nm.asarray(host)
    squares = a * a
    totals = {squares.sum().item() for _ in range(20)}
    assert len(totals) == 1
    assert dispatches(a.device, lambda: squares) == 0
    assert_bits(squares, host * host)


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def layer_norm(x):
    centred = x - x.mean(axis=1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-5)


@pytest.mark.parametrize("function", [softmax, layer_norm])
def test_a_normalisation_stores_only_its_result(function, fused):
    host = random_values("f4", (256, 1024))
    x = nm.asarray(host)
    peak, result = peak_bytes(lambda: function(x))
    assert peak < 1.5 * x.nbytes
    assert_bits(result, eagerly(function, x))
    np.testing.assert_allclose(np.array(result), function(host), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("width", [3, 40])
def test_pairwise_distances_store_no_differences(width, fused):
    def distances(x):
        return ((x[:, None] - x[None]) ** 2).sum(axis=-1)

    x = nm.asarray(random_values("f4", (200, width)))
    peak, result = peak_bytes(lambda: distances(x))
    assert peak < 2.5 * result.nbytes
    assert_bits(result, eagerly(distances, x))
