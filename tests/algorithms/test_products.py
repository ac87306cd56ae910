import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numetal as nm
from algorithms.support import (
    assert_close,
    assert_equal,
    dtypes,
    operands,
    quietly,
    sample,
    seeded,
    shapes,
    widened,
)

SIDES = st.sampled_from([9, 1, 2, 33, 70, 0])
BATCHES = st.sampled_from([((), ()), ((2,), ()), ((), (3,)), ((2,), (2,)), ((2, 1), (3,))])


@dtypes("float32", "float16", "int8", "int64", "bool", "complex64")
@seeded
@given(rows=SIDES, depth=SIDES, columns=SIDES, batches=BATCHES, data=st.data())
def test_matmul_is_numpys(real_device, dtype, rows, depth, columns, batches, data):
    a, x = data.draw(operands((*batches[0], rows, depth), special=False)).pair(dtype)
    b, y = data.draw(operands((*batches[1], depth, columns), special=False)).pair(dtype)
    assert_close(x @ y, widened(a) @ widened(b), dtype)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_every_device_multiplies(device, dtype):
    a, b = sample((2, 33, 20), dtype), sample((2, 20, 70), dtype, seed=1)
    x, y = nm.asarray(a), nm.asarray(b)
    for function in (
        lambda p, q: p @ q,
        lambda p, q: q.mT @ p.mT,
        lambda p, q: p[1, 1:, 2:] @ q[0, 2:, 3:],
        lambda p, q: p[0] @ q,
        lambda p, q: p[::-1] @ q,
    ):
        assert_close(function(x, y), function(widened(a), widened(b)), dtype)


@pytest.mark.parametrize(
    ("left", "right"), [((5,), (5,)), ((5,), (2, 5, 3)), ((2, 3, 5), (5,)), ((3, 5), (5,))], ids=str
)
def test_vectors_gain_an_axis_and_lose_it(sample_device, left, right):
    a, b = sample(left, "float32"), sample(right, "float32", seed=1)
    assert_close(nm.matmul(a, b), a @ b)
    assert_close(nm.dot(a, b), np.dot(a, b))


def test_matmul_promotes_and_works_in_place(real_device):
    a, b = sample((9, 9), "float32"), sample((9, 9), "int8")
    x = nm.asarray(a, storage="private")
    assert nm.matmul(x, b, out=x) is x
    assert_close(x, widened(a) @ b, scale=100)


def test_infinities_do_not_leak_across_a_tile(real_device):
    a, b = np.ones((9, 17), np.float32), np.ones((17, 9), np.float32)
    a[0, 16] = np.inf
    with quietly():
        assert_equal(nm.matmul(a, b), a @ b)


def test_products_refuse_shapes_that_do_not_fit():
    x = nm.zeros((2, 3))
    with pytest.raises(ValueError, match="3 columns against 2 rows"):
        x @ x
    with pytest.raises(ValueError, match="scalars"):
        nm.matmul(x, 2.0)
    with pytest.raises(ValueError, match="broadcast"):
        nm.zeros((2, 1, 1)) @ nm.zeros((3, 1, 1))
    with pytest.raises(ValueError, match="mismatch"):
        nm.dot(x, x)
    with pytest.raises(ValueError, match="3 axes"):
        nm.tensordot(x, x, axes=3)
    with pytest.raises(ValueError, match="length 3 and 1"):
        nm.vecdot(x, x[:, :1])


@dtypes("float32", "int64")
@seeded
@given(first=operands(shapes(max_dims=3), special=False), data=st.data())
def test_tensordot_is_numpys(real_device, dtype, first, data):
    a, x = first.pair(dtype)
    summed = data.draw(st.permutations(range(a.ndim)))[: data.draw(st.integers(0, a.ndim))]
    shape = (*data.draw(shapes(max_dims=1)), *(a.shape[axis] for axis in summed))
    b, y = data.draw(operands(shape, special=False)).pair(dtype)
    axes = (summed, list(range(-len(summed), 0)))
    expected = np.tensordot(widened(a), widened(b), axes)
    assert_close(nm.tensordot(x, y, axes=axes), expected, dtype, scale=10)


def test_dot_and_outer(real_device):
    a, b = sample((2, 3, 4), "float32"), sample((5, 4, 3), "float32", seed=1)
    assert_close(nm.dot(a, b), np.dot(a, b))
    assert_close(nm.dot(a, 2.0), a * 2)
    assert_close(nm.tensordot(a, b[0], axes=1), np.tensordot(a, b[0], 1))
    assert_equal(nm.outer(a, b), np.outer(a, b))


@dtypes("float32", "complex64", "int8")
@seeded
@given(first=operands(shapes(min_dims=1, max_dims=3), special=False), data=st.data())
def test_vecdot_is_numpys(real_device, dtype, first, data):
    a, x = first.pair(dtype)
    axis = data.draw(st.integers(-a.ndim, -1))
    b, y = data.draw(operands(a.shape[axis:], special=False)).pair(dtype)
    assert_close(nm.vecdot(x, y, axis=axis), np.vecdot(widened(a), widened(b), axis=axis), dtype)


def test_matrix_sum_of_two_rows(device):
    assert_equal(nm.matrix_sum([[[1.0, 2.0, 3.0]], [[4.0, 5.0, 6.0]]]), np.float32([[5, 7, 9]]))


@pytest.mark.parametrize(("count", "dtype"), [(1, "float32"), (3, "float16"), (33, "float32")])
def test_matrix_sum_with_scales_and_a_bias(sample_device, count, dtype):
    host, bias = sample((count, 5, 33), dtype), sample(33, dtype, seed=1)
    scales = sample(count, "float32", seed=2)
    expected = np.tensordot(scales, widened(host), 1) + bias
    terms = list(nm.asarray(host))
    terms[0] = nm.asarray(host[0].T.copy()).T
    assert_close(nm.matrix_sum(terms, scales=scales.tolist(), bias=bias), expected, dtype)


def test_matrix_sum_of_integers(real_device):
    terms = np.int8([[[100, 1]], [[100, 2]]])
    assert_equal(nm.matrix_sum(terms), terms[0] + terms[1])
    assert_equal(nm.matrix_sum(terms, scales=[0.5, 2]), np.float32([[250, 4.5]]))


def test_matrix_sum_refuses():
    x = nm.zeros((2, 3))
    with pytest.raises(ValueError, match="at least one"):
        nm.matrix_sum([])
    with pytest.raises(ValueError, match="one shape"):
        nm.matrix_sum([x, x.T])
    with pytest.raises(ValueError, match=r"scales .* needs \(2,\)"):
        nm.matrix_sum([x, x], scales=[1.0])
    with pytest.raises(ValueError, match=r"bias .* needs \(3,\)"):
        nm.matrix_sum([x, x], bias=[1.0, 2.0])


@pytest.mark.parametrize(
    ("order", "axis"),
    [(None, None), (None, 1), ("fro", (0, 2))]
    + [(order, -1) for order in (0, 1, 3, np.inf, -np.inf)]
    + [(order, (2, 0)) for order in (1, -1, np.inf, -np.inf)],
    ids=str,
)
def test_norm_is_numpys(real_device, order, axis):
    host = sample((3, 5, 33), "float32")
    for keepdims in (False, True):
        expected = np.linalg.norm(host, order, axis, keepdims)
        assert_close(nm.linalg.norm(host, order, axis, keepdims), expected)


@dtypes("float16", "int8", "complex64")
def test_norm_of_other_dtypes(real_device, dtype):
    host = sample(33, dtype)
    assert_close(nm.linalg.norm(host), np.linalg.norm(host))


def test_norm_refuses():
    with pytest.raises(ValueError, match="for matrices"):
        nm.linalg.norm(nm.zeros((2, 2)), 3)
    with pytest.raises(ValueError, match="one axis or two"):
        nm.linalg.norm(nm.zeros((2, 2, 2)), 1)
    with pytest.raises(ValueError, match="vectors"):
        nm.linalg.norm(nm.zeros(2), "fro")
