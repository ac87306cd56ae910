"""Each call runs on NumPy and on numetal, and gives the same answer or the same kind of error."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numetal as nm
from arrays.support import MOVED, assert_same, examples, shapes, strided

# `i` and `j` are small integers that may or may not be valid axes.
CALLS = {
    "append": lambda xp, x, i, j: xp.append(x, x),
    "array_split": lambda xp, x, i, j: xp.array_split(x, j + 3, i),
    "ascontiguousarray": lambda xp, x, i, j: xp.ascontiguousarray(x),
    "atleast": lambda xp, x, i, j: [xp.atleast_1d(x), xp.atleast_2d(x), xp.atleast_3d(x)],
    "broadcast_arrays": lambda xp, x, i, j: xp.broadcast_arrays(x, x[..., None]),
    "broadcast_to": lambda xp, x, i, j: xp.broadcast_to(x, (2, *x.shape[:-1], j + 2)),
    "column_stack": lambda xp, x, i, j: xp.column_stack([x, x]),
    "concatenate": lambda xp, x, i, j: xp.concatenate([x, xp.flip(x), x], axis=i),
    "copy": lambda xp, x, i, j: [xp.copy(x), x.copy("F"), xp.array(x, ndmin=3), x.flatten()],
    "diag": lambda xp, x, i, j: xp.diag(x, j),
    "diagonal": lambda xp, x, i, j: x.diagonal(j, i, -1),
    "dstack": lambda xp, x, i, j: xp.dstack([x, x]),
    "expand_dims": lambda xp, x, i, j: [xp.expand_dims(x, i), xp.expand_dims(x, (i, j))],
    "flip": lambda xp, x, i, j: [xp.flip(x), xp.flip(x, i)],
    "flips": lambda xp, x, i, j: [xp.flipud(x), xp.fliplr(x)],
    "hstack": lambda xp, x, i, j: xp.hstack([x, x]),
    "matrix_transpose": lambda xp, x, i, j: [xp.matrix_transpose(x), x.mT],
    "meshgrid": lambda xp, x, i, j: xp.meshgrid(x, x.ravel()[:2], indexing=["xy", "ij"][i % 2]),
    "moveaxis": lambda xp, x, i, j: xp.moveaxis(x, i, j),
    "ravel": lambda xp, x, i, j: [x.ravel(), xp.ravel(x, "F")],
    "repeat": lambda xp, x, i, j: [x.repeat(2), xp.repeat(x[None], j + 2, axis=i)],
    "repeat each": lambda xp, x, i, j: xp.repeat(x, np.arange(x.shape[i]) % 3, axis=i),
    "reshape": lambda xp, x, i, j: [x.reshape(-1), xp.reshape(x, (j + 3, -1, 1))],
    "roll": lambda xp, x, i, j: [xp.roll(x, j), xp.roll(x, (j, 1), (i, 0))],
    "rot90": lambda xp, x, i, j: xp.rot90(x, j),
    "split": lambda xp, x, i, j: xp.split(x, [1, j], i) + xp.split(x, 2, i),
    "splits": lambda xp, x, i, j: xp.hsplit(x, [1]) + xp.vsplit(x[None], 1),
    "squeeze": lambda xp, x, i, j: [x.squeeze(), xp.squeeze(x[None], i)],
    "stack": lambda xp, x, i, j: xp.stack([x, xp.flip(x)], axis=i),
    "swapaxes": lambda xp, x, i, j: x.swapaxes(i, j),
    "tile": lambda xp, x, i, j: [xp.tile(x, 2), xp.tile(x, (i + 2, 1, j + 2))],
    "transpose": lambda xp, x, i, j: [x.T, xp.transpose(x), x.transpose(i, j)],
    "triangles": lambda xp, x, i, j: [xp.tril(x[None], j), xp.triu(x[None], j)],
    "unstack": lambda xp, x, i, j: xp.unstack(x, axis=i),
    "view": lambda xp, x, i, j: x.view("u2"),
    "vstack": lambda xp, x, i, j: xp.vstack([x, x]),
}


def assert_agrees(call, case, *arguments):
    try:
        expected = call(np, case.host, *arguments)
    except (ValueError, IndexError, ZeroDivisionError):
        with pytest.raises((ValueError, IndexError)):
            call(nm, case.array, *arguments)
    else:
        assert_same(call(nm, case.array, *arguments), expected)


@pytest.mark.parametrize("name", CALLS)
@examples(25)
@given(
    case=strided(st.sampled_from(MOVED), shapes(max_dims=3)),
    i=st.integers(-2, 2),
    j=st.integers(-2, 2),
)
def test_manipulation(real_device, name, case, i, j):
    assert_agrees(CALLS[name], case, i, j)


@examples(100)
@given(data=st.data())
def test_reshape_is_a_view_exactly_when_numpys_is(data):
    case = data.draw(strided("i4", shapes(min_side=1, max_side=4)))
    factors = [f for n in case.host.shape for f in ((2, 2) if n == 4 else (n,))]
    cuts = sorted(data.draw(st.lists(st.integers(0, len(factors)), max_size=3)))
    shape = [int(part.prod()) for part in np.split(np.array(factors), cuts)]
    assert_agrees(lambda xp, x: x.reshape(shape, copy=False), case)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
@examples(20)
@given(data=st.data())
def test_pad(real_device, mode, data):
    case = data.draw(strided("i4", shapes(min_dims=1, max_dims=3)))
    margin = st.tuples(st.integers(0, 7), st.integers(0, 7))
    widths = data.draw(st.integers(0, 2) | margin | st.tuples(*[margin] * case.host.ndim))
    options = {"constant_values": (4, -5)} if mode == "constant" else {}
    assert_agrees(lambda xp, x: xp.pad(x, widths, mode, **options), case)


@examples(30)
@given(
    case=strided(st.sampled_from(["?", "i4"]), shapes()),
    n=st.integers(0, 3),
    axis=st.integers(-2, 1),
)
def test_diff(real_device, case, n, axis):
    assert_agrees(lambda xp, x: xp.diff(x, n, axis), case)
    edge = case.base.dtype.type(1)
    assert_agrees(lambda xp, x: xp.diff(x, n, axis, prepend=edge, append=x), case)


def test_joining_promotes(sample_device):
    parts = [np.arange(3, dtype="i1"), np.arange(2, dtype="f2")]
    assert_same(nm.concat([nm.asarray(parts[0]), parts[1]]), np.concatenate(parts))


def test_the_parts_of_a_complex_array_are_views():
    z = nm.asarray([1 + 2j, 3 + 4j])
    z.real[0], z.imag = 9, [5, 6]
    assert z.tolist() == [9 + 5j, 3 + 6j]
    assert nm.imag(z.real).tolist() == [0, 0]
