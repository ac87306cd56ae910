"""The kernels that solve, invert and factor stacks of small matrices."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import THOROUGH
from catalogue.support import agrees, both_raise, lines

CASES = [("f4", 5), ("c16", 2)]
if THOROUGH:
    CASES = [(dtype, n) for dtype in ("f4", "f8", "c8", "c16") for n in (1, 2, 3, 8, 17, 32)]


def random_stack(dtype, side, count=37):
    real, imaginary = np.random.default_rng(side).normal(size=(2, count, side, side))
    return (real + 1j * imaginary if dtype[0] == "c" else real).astype(dtype)


def definite(a):
    return a @ a.mT.conj() + np.eye(a.shape[-1], dtype=a.dtype)


def kinds_of_work(function, *operands):
    operands = [nm.asarray(x) for x in operands]
    with nm.profile() as profile:
        function(*operands)
    return {event.kind for event in profile.events}


@pytest.mark.parametrize(("dtype", "side"), CASES)
def test_answers(real_device, dtype, side):
    a = random_stack(dtype, side)
    # Single precision is computed in double, so conditioning costs it nothing.
    ulps = 2 if dtype in ("f4", "c8") else 4 * np.linalg.cond(a).max() + 8 * side
    for line in lines("""
xp.linalg.inv(a)
xp.linalg.solve(a, a[0, 0])
xp.linalg.det(a)
xp.linalg.slogdet(a)
xp.linalg.cholesky(p)
xp.linalg.cholesky(xp.triu(p), upper=True)
"""):
        agrees(line, ulps, a=a, p=definite(a))


def test_every_device_inverts(device):
    agrees("xp.linalg.inv(a)", 2, a=random_stack("f4", 5))


@pytest.mark.parametrize(
    "line",
    lines("""
xp.linalg.inv(a.mT[::-2, ::-1])
xp.linalg.inv(a.reshape(4, 9, 5, 5).swapaxes(0, 1))
xp.linalg.inv(xp.broadcast_to(a[0], (3, 3, 5, 5)))
xp.linalg.det(a.reshape(6, 6, 5, 5))
xp.linalg.solve(a[:4, None], a[:3, :, :1])
xp.linalg.solve(a[0], a[:, :, :1])
xp.linalg.solve(a[0], wide)
xp.linalg.solve(a[:3], wide[:, :700])
xp.linalg.solve(a, a[:, :, :0])
xp.linalg.cond(a, 1)
xp.linalg.cond(a * (xp.arange(36) % 2 == 0)[:, None, None], -np.inf)
"""),
)
def test_layouts(real_device, line):
    wide = random_stack("f4", 5, 411).reshape(5, -1)
    agrees(line, 4, a=random_stack("f4", 5, 36), wide=wide)


def test_ill_conditioned_float32_is_as_accurate_as_numpys(real_device):
    hilbert = 1 / (np.arange(5) + np.arange(5)[:, None] + np.linspace(1, 2, 9)[:, None, None])
    for name in ("inv", "det", "cholesky"):
        agrees(f"xp.linalg.{name}(a)", 4, a=hilbert.astype("f4"))


def test_a_determinant_survives_pivots_far_out_of_range(real_device):
    scales = np.float32(
        [[1e30, 1e30, 1e-30, 1e-30, -3], [1e30] * 5, [1e-30] * 5, [1, 1, 1, 1, 1.001]]
    )
    a = np.repeat(scales[:, None] * np.eye(5, dtype="f4"), 2, axis=0)
    np.testing.assert_allclose(nm.linalg.det(a)[::2], [-3, np.inf, 0, 1.001], rtol=1e-6)
    np.testing.assert_allclose(nm.linalg.slogdet(a), np.linalg.slogdet(a), rtol=1e-6)


def test_one_bad_matrix_raises(real_device):
    for factor in (0, 1, 3):
        a = np.round(random_stack("f4", 5) * 9)
        a[-1] = np.eye(5)
        a[-1, :2, :2] = [[3 * factor, 6 * factor], [3, 6]]
        both_raise("xp.linalg.inv(a)", a=a)
        both_raise("xp.linalg.solve(a, a[0, 0])", a=a)
        agrees("[x[-1] for x in (xp.linalg.det(a), *xp.linalg.slogdet(a))]", a=a)
    p = definite(a)
    p[5, 4, 4] = -1
    both_raise("xp.linalg.cholesky(p)", p=p)
    agrees("xp.linalg.cholesky(p[6:-1])", 2, p=p)  # The flag does not stay set.


def test_a_value_that_is_not_finite_stays_in_its_matrix(real_device):
    a = np.tile(np.eye(5, dtype="f4") * 2, (9, 1, 1))
    a[1, 2, 2], a[2, 0, 0] = np.nan, np.inf
    for line in ("xp.linalg.inv(a)[2:]", "xp.linalg.det(a)", "xp.linalg.slogdet(a).logabsdet"):
        agrees(line, 2, a=a)
    assert nm.isnan(nm.linalg.inv(a)[1]).any() and nm.isnan(nm.linalg.cholesky(a)[1]).any()


@pytest.mark.parametrize("default", [nm.float32, nm.float64])
def test_integers_and_lists_keep_their_digits(default):
    a = np.tile([[2**25 + 1, 2**25], [2**25, 2**25 + 1]], (8, 1, 1))
    for operand in (a, a[0], (a + 0.0).tolist()):
        for name in ("inv", "det"):
            with nm.set_default_float(default):
                result = getattr(nm.linalg, name)(operand)
            assert result.dtype == default
            np.testing.assert_allclose(result, getattr(np.linalg, name)(operand), rtol=1e-6)


def test_a_profile_shows_where_the_work_ran(real_device):
    stack = random_stack("f4", 5)
    assert "host" not in kinds_of_work(nm.linalg.inv, stack)
    assert "host" in kinds_of_work(nm.linalg.inv, stack[0])
    with nm.profile() as profile:
        nm.linalg.svd(stack)
    (event,) = (each for each in profile.events if each.kind == "host")
    assert (event.device, event.name, event.bytes) == (real_device.id, "linalg.svd", stack.nbytes)
    assert "linalg.svd" in str(profile)


@pytest.mark.parametrize("line", ["a @ a[::-1].mT", "a[:, ::2] @ a[:, :, :1]"])
def test_long_stacks_of_small_products(real_device, line):
    agrees(line, 4, a=random_stack("f4", 3, 1100))
