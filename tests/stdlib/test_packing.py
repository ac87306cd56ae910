"""pack_* and unpack_* against their definitions."""

import numpy as np
import pytest

from machine import on_metal
from stdlib.harness import DTYPES, evaluate, supported

pytestmark = pytest.mark.usefixtures("real_device")

FORMATS = {
    "unorm4x8": [8, 8, 8, 8],
    "snorm4x8": [8, 8, 8, 8],
    "unorm2x16": [16, 16],
    "snorm2x16": [16, 16],
    "unorm10a2": [10, 10, 10, 2],
    "snorm10a2": [10, 10, 10, 2],
    "unorm565": [5, 6, 5],
}


def layout(name):
    """Each field's width, position and largest value, and the smallest value it stands for."""
    widths = np.array(FORMATS[name])
    signed = name.startswith("snorm")
    return widths, np.cumsum(widths) - widths, 2 ** (widths - signed) - 1, -signed


def packed(name, colours):
    widths, shifts, scales, lowest = layout(name)
    bounded = np.clip(np.nan_to_num(colours[:, : len(widths)]), lowest, 1).astype(np.float32)
    fields = np.rint(bounded * scales.astype(np.float32)).astype(np.int64)
    return (fields % 2**widths << shifts).sum(1)


def steps_apart(name, words, colours):
    """How far the fields are from the colours, in steps of their own."""
    widths, _, scales, lowest = layout(name)
    wanted = np.clip(np.nan_to_num(colours[:, : len(widths)].astype(np.float64)), lowest, 1)
    return abs(unpacked(name, words) - wanted) * scales


def encoded_as_srgb(linear):
    encoded = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return 255 * np.column_stack([encoded[:, :3], linear[:, 3]])


def unpacked(name, words):
    widths, shifts, scales, lowest = layout(name)
    fields = (words.astype(np.int64)[:, None] >> shifts) % 2**widths
    return np.maximum(np.where(fields > scales, fields - 2**widths, fields) / scales, lowest)


@pytest.mark.parametrize("element", ["float", "half"])
def test_packing(element):
    x = np.random.default_rng(1).uniform(-1.2, 1.2, (256, 4)).astype(DTYPES[element])
    x[:2] = [[np.nan, np.inf, -np.inf, 0.5], [1, -1, 0, np.nan]]
    calls = {n: f"pack_{element}_to_{n}(x.{'xyzw'[: len(w)]})" for n, w in FORMATS.items()}
    srgb = f"pack_{element}_to_srgb_unorm4x8(x)"
    actual = evaluate([*calls.values(), srgb], "uint", x=x)
    for name in supported(calls):
        words = actual[calls[name]]
        if on_metal():  # It may or may not round the product before it rounds to a step.
            assert steps_apart(name, words, x).max() < 0.51, name
        else:
            np.testing.assert_array_equal(words, packed(name, x), err_msg=name)

    encoded = encoded_as_srgb(np.clip(np.nan_to_num(x.astype(np.float64)), 0, 1))
    np.testing.assert_allclose(
        actual[srgb].view(np.uint8).reshape(-1, 4), encoded, atol=1 if on_metal() else 0.501
    )


@pytest.mark.parametrize(("element", "tolerance"), [("float", 1e-6), ("half", 1e-3)])
def test_unpacking(element, tolerance):
    tolerance *= 1.5 if on_metal() else 1  # Metal allows 1.5 ulp.
    x = np.random.default_rng(2).integers(0, 2**32, 256, np.uint32)
    x[:4] = [0, 0xFFFFFFFF, 0x80808080, 0x80008000]
    calls = {
        n: f"float4(float{len(w)}(unpack_{n}_to_{element}(x)){', 0' * (4 - len(w))})"
        for n, w in FORMATS.items()
    }
    srgb = f"unpack_unorm4x8_srgb_to_{element}(x)"
    actual = evaluate([*calls.values(), srgb], "float4", x=x)
    for name in supported(calls):
        call, expected = calls[name], unpacked(name, x)
        np.testing.assert_allclose(
            actual[call][:, : expected.shape[1]], expected, tolerance, err_msg=name
        )

    encoded = unpacked("unorm4x8", x)
    linear = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    linear[:, 3] = encoded[:, 3]
    if on_metal():  # It promises only that encoding again gives the same byte.
        np.testing.assert_allclose(encoded_as_srgb(actual[srgb]), 255 * encoded, atol=0.5)
    else:
        np.testing.assert_allclose(actual[srgb], linear, tolerance)
