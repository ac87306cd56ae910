"""The arguments, dtypes and errors of `nm.fft`, on arrays so small that one kernel serves."""

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise, lines

_random = np.random.default_rng(0)
REAL = _random.standard_normal((4, 5, 6), np.float32)
OPERANDS = {
    "x": REAL,
    "z": (REAL + 1j * _random.standard_normal(REAL.shape)).astype(np.complex64),
    "d": _random.standard_normal((3, 10)),
    "i": _random.integers(-99, 99, (3, 8), np.int16),
}
ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = [name + ending for name in ONE_AXIS[:4] for ending in "2n"]


def _operand_of(name):
    return "x" if name.startswith(("rfft", "ihfft")) else "z"


@pytest.mark.parametrize("name", ONE_AXIS)
def test_lengths_axes_and_norms(real_device, name):
    for options in lines("""
        n=None
        n=1
        n=3, axis=0, norm="ortho"
        n=4, axis=-2, norm="forward"
        n=11, norm="backward"
        n=np.int8(14), axis=1
        n=67, axis=0
        n=134
    """):
        agrees(f"xp.fft.{name}({_operand_of(name)}, {options.strip()})", 8, **OPERANDS)


@pytest.mark.parametrize("name", MANY_AXES)
def test_shapes_over_several_axes(real_device, name):
    for options in lines("""
        norm="ortho"
        axes=(2, 0), norm="forward"
        axes=[1]
        axes=(1, 1, 0)
        s=(3, 9), axes=(0, -1)
        s=(-1, 4, -1), axes=(2, 1, 0)
        s=np.array([7, 2]), axes=np.array([1, 1])
        s=(3, 8)
        s=(None, None), axes=(0, 1)
    """):
        agrees(f"xp.fft.{name}({_operand_of(name)}, {options.strip()})", 8, **OPERANDS)


@pytest.mark.parametrize(
    "line",
    lines("""
xp.fft.fft(x)
xp.fft.irfft(x, 7)
xp.fft.hfft(x)
xp.fft.fft(z.T[::-1, :, ::2], axis=1)
xp.fft.fft(z[1:, ::-2, 2])
xp.fft.rfft(x[:, :, 1:5])
xp.fft.rfft(x[1, 1:, ::-1], 10)
xp.fft.rfft(x.ravel()[1:9])
xp.fft.rfft(x.ravel()[:25].reshape(5, 5), 4)
xp.fft.rfft(x[..., :5], 8)
xp.fft.rfft2(xp.broadcast_to(x[0, 0], (3, 6)))
xp.fft.fft(xp.broadcast_to(z[0, 0, 0], (2, 6)))
xp.fft.fft(x[:0])
xp.fft.rfft(x[:, :0], 6, axis=1)
xp.fft.fftn(x, axes=())
xp.fft.fftn(x[0, 0, 0, ...])
xp.fft.fft([1, 2.5, 3j])
xp.fft.rfftn([[True, False], [True, True]])
xp.fft.fft(i)
xp.fft.irfft(i)
xp.fft.fft(i.astype("f2"))
xp.fft.irfft(i.astype("f2"))
xp.fft.irfft2(i[:2].astype("f2"))
xp.fft.ihfft(d)
xp.fft.irfft2(d * (1 + 2j), (3, 67))
o = xp.zeros((4, 5, 6), "c8"); xp.fft.ifft(z, out=o) is o, o
o = xp.zeros((6, 10, 4), "f4"); xp.fft.irfft(z, 6, out=o.T[:, ::2]); o
o = xp.zeros((2, 4), "c8"); xp.fft.ihfft(x[0, :1], out=o); o
xp.fft.fft2(z, out=z); z
xp.fft.fft(z[:-1], out=z[1:]); z
xp.fft.fft(i, out=xp.zeros((3, 8), "complex128"))
np.fft.fft2(z)
"""),
)
def test_operands_and_out(real_device, line):
    agrees(line, 8, **OPERANDS)


@pytest.mark.parametrize(
    "line",
    lines("""
xp.fft.fft(z, 0)
xp.fft.fft(z, -2)
xp.fft.fft(z, 2.5)
xp.fft.fft(z[..., :0])
xp.fft.irfft(z[..., :1])
xp.fft.fft(z, axis=3)
xp.fft.fft(z, 4, axis=-4)
xp.fft.fft(z, axis=None)
xp.fft.fft(1.5)
xp.fft.fft(z, norm="unitary")
xp.fft.hfft(z, norm=1)
xp.fft.rfft(z)
xp.fft.ihfft(z)
xp.fft.rfftn(z[:0], axes=(1, 2))
xp.fft.rfftn(x, axes=())
xp.fft.fft2(x[0, 0])
xp.fft.fftn(z, s=(2, 2), axes=(0,))
xp.fft.fftn(z, s=3, axes=(0,))
xp.fft.fftn(z, s=(0, 2), axes=(0, 1))
xp.fft.fft(z, out=xp.zeros((4, 5, 7), "c8"))
xp.fft.fft(z, out=xp.zeros((4, 4, 6), "c8"))
xp.fft.fft(z, 1, out=xp.zeros((4, 5, 6), "c8"))
xp.fft.rfftn(x, out=x)
xp.fft.fft(z, out=x)
xp.fft.fft(z, out=[])
xp.fft.fftfreq(4.0)
xp.fft.fftfreq(-1)
xp.fft.fftfreq(0)
xp.fft.rfftfreq(4, 0)
xp.fft.fftshift(x, 3)
"""),
)
def test_errors(line):
    both_raise(line, **OPERANDS)


@pytest.mark.parametrize("options", [{"s": (3, 3)}, {"s": (None,), "axes": (0,)}])
def test_deprecated_arguments_warn_at_the_caller(options):
    with pytest.warns(DeprecationWarning, match="NumPy 2.0") as caught:
        nm.fft.fftn(REAL, **options)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("name", ["hfft", "ifft2", "irfft2", "rfftn"])
def test_every_function_fills_out_whatever_the_lengths(name):
    options = {"n": 4} if name == "hfft" else {"s": (3, 8), "axes": (0, 2)}
    expected = getattr(np.fft, name)(REAL, **options)
    out = np.zeros_like(expected)
    assert getattr(nm.fft, name)(REAL, out=out, **options) is out
    np.testing.assert_allclose(out, expected, atol=1e-5)


def test_wide_integers_and_python_floats_keep_their_digits():
    for values in (nm.asarray([2**40 + 1, 2**40]), [1e9 + 1.5, 1e9 + 0.5]):
        spectrum = nm.fft.fft(values)
        assert spectrum.dtype == nm.complex64 and spectrum[1] == 1


def test_the_default_float_decides_for_integers_and_frequencies():
    with nm.set_default_float(nm.float64):
        agrees("xp.fft.rfft(i), xp.fft.irfft(i), xp.fft.fft(x)", 8, **OPERANDS)
        agrees("xp.fft.fftfreq(7, 0.1), xp.fft.rfftfreq(10, 0.3)")


def test_results_stay_on_the_operands_device(device):
    x = nm.asarray(REAL)
    with nm.device("cpu"):
        spectrum = nm.fft.rfft(x)
        out = nm.zeros(2, nm.complex64, device=device)
        assert nm.fft.fft([1.5, 0.5], out=out).tolist() == [2, 1]
    assert spectrum.device == device
    np.testing.assert_allclose(np.array(spectrum), np.fft.rfft(REAL), atol=1e-5)


def test_terms_that_must_be_real_are_exactly_so(real_device):
    """Their zeros are positive too, or the angle of a negative term would be -pi."""
    for n in (6, 67, 134):
        terms = np.array(nm.fft.rfft(REAL, n))[..., [0] if n % 2 else [0, -1]]
        assert not terms.imag.any() and not np.signbit(terms.imag).any()
    assert not np.signbit(np.array(nm.fft.ifft(nm.asarray([-4.0, 0, 0, 0]))).imag).any()
    assert nm.fft.fft(nm.ones(64)).tolist() == [64] + [0] * 63


def test_a_nan_spoils_only_its_own_line(real_device):
    values = REAL[0].copy()
    values[2, 3] = np.nan
    for n in (6, 67):
        spoiled = np.isnan(np.array(nm.fft.rfft(values, n)))
        assert spoiled[2].all() and spoiled.sum() == spoiled[2].size


@pytest.mark.parametrize(
    "line",
    lines("""
xp.fft.fftfreq(1), xp.fft.fftfreq(8), xp.fft.fftfreq(np.int16(9), 1 / 44100)
xp.fft.rfftfreq(1), xp.fft.rfftfreq(8, -2), xp.fft.rfftfreq(9, np.double(1e-3))
xp.fft.fftfreq(5, d[0, 0, ...]), xp.fft.rfftfreq(5, d[:, :1])
import fractions; xp.fft.fftfreq(4, fractions.Fraction(1, 8))
xp.fft.fftshift(x), xp.fft.ifftshift(x)
xp.fft.fftshift(x, 1), xp.fft.ifftshift(x, (-1, 1)), xp.fft.fftshift(x, [1, 1])
xp.fft.fftshift([1, 2, 3]), xp.fft.ifftshift(x[:0])
"""),
)
def test_frequencies_and_shifts(line):
    agrees(line, 1, **OPERANDS)


def test_frequencies_take_a_device_and_a_dtype():
    frequencies = nm.fft.fftfreq(6, 0.1, device="cpu", dtype=nm.float64)
    assert frequencies.device == nm.device("cpu")
    assert frequencies.tolist() == np.fft.fftfreq(6, 0.1).tolist()
    with pytest.raises(ValueError, match="floating-point dtype"):
        nm.fft.rfftfreq(6, dtype=nm.int32)
