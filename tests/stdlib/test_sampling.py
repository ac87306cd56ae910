"""Sampling against SciPy's interpolation."""

import functools

import numpy as np
import pytest
from scipy import ndimage

import numetal as nm
from machine import needs, on_metal
from stdlib.harness import HEADER

MODES = {
    "clamp_to_edge": "nearest",
    "clamp_to_zero": "grid-constant",
    "repeat": "grid-wrap",
    "mirrored_repeat": "reflect",
}
# Kind: its shape, the number of coordinates, and the arguments of sample().
KINDS = {
    "1d": ((8,), 1, "at.x"),
    "2d": ((4, 5), 2, "at.xy"),
    "2d_array": ((3, 4, 5), 2, "at.xy, i % 4"),
    "3d": ((3, 4, 5), 3, "at.xyz"),
}
COUNT = 512


@functools.cache
def lookup(kind, element="float", sampler="given", call=None):
    call = call or f"sample(options, {KINDS[kind][2]})"
    source = f"""
        kernel void lookup(texture{kind}<{element}> image, sampler given,
                           const device float4* points, device float4* out,
                           uint i [[thread_position_in_grid]]) {{
            {"const" if sampler == "given" else "constexpr"} sampler options = {sampler};
            const float4 at = points[i];
            out[i] = float4(image.{call});
        }}"""
    return nm.Library(HEADER + source).lookup


def run(kernel, texture, points, sampler=None):
    padded = np.pad(points, [(0, 0), (0, 4 - points.shape[1])]).astype(np.float32)
    out = np.zeros_like(padded)
    kernel(texture, sampler or nm.Sampler(), padded, out, threads=len(points))
    return out


def pixel_points(dimensions):
    """Inside and well outside, and never within rounding of a texel's edge."""
    return (np.random.default_rng(1).integers(-200, 300, (COUNT, dimensions)) + 0.5) / 16


def picture(shape):
    return np.random.default_rng(2).uniform(0, 1, (*shape, 4)).astype(np.float32)


def tolerance(linear):
    """A GPU weighs texels in steps of 1/256, along each of up to three axes."""
    return 3 / 256 if linear and on_metal() else 1e-5


def interpolated(image, points, linear, mode, border=(0, 0, 0, 0)):
    indices = (points - 0.5 if linear else np.floor(points)).T[::-1]
    channels = [
        ndimage.map_coordinates(
            image[..., c], indices, order=int(linear), mode=mode, cval=border[c]
        )
        for c in range(4)
    ]
    return np.stack(channels, 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("filter", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("address", "normalized"),
    [(mode, True) for mode in MODES] + [("clamp_to_edge", False), ("clamp_to_zero", False)],
)
def test_samplers_from_the_host(real_device, kind, filter, address, normalized):
    if on_metal() and not normalized and kind not in ("1d", "2d"):
        pytest.skip("Metal defines pixel coordinates only for 1D and 2D textures")
    if filter == "linear":
        needs("float32 filtering")
    shape, dimensions, _ = KINDS[kind]
    image, points = picture(shape), pixel_points(dimensions)
    texture = nm.Texture.from_array(image, "rgba32float", kind=kind)
    scale = np.array(shape[::-1][:dimensions]) if normalized else 1
    actual = run(lookup(kind), texture, points / scale, nm.Sampler(filter, address, normalized))

    layers = image if kind == "2d_array" else [image]
    each = np.array([interpolated(a, points, filter == "linear", MODES[address]) for a in layers])
    threads = np.arange(COUNT)
    expected = each[np.minimum(threads % 4, len(layers) - 1), threads]
    judged = threads % 4 < 3 if on_metal() else ...  # There is no fourth layer.
    np.testing.assert_allclose(actual[judged], expected[judged], atol=tolerance(filter == "linear"))


@pytest.mark.parametrize(
    ("options", "linear", "mode", "border"),
    [
        ("", False, "nearest", None),
        ("address::mirrored_repeat, mip_filter::none, filter::linear", True, "reflect", None),
        ("mag_filter::linear, s_address::repeat, t_address::repeat", True, "grid-wrap", None),
        ("min_filter::linear, max_anisotropy(4), lod_clamp(0, 1)", False, "nearest", None),
        ("coord::pixel, filter::linear, address::clamp_to_zero", True, "grid-constant", None),
        (
            "address::clamp_to_border, border_color::opaque_white",
            False,
            "grid-constant",
            (1, 1, 1, 1),
        ),
        (
            "border_color::opaque_black, address::clamp_to_border",
            False,
            "grid-constant",
            (0, 0, 0, 1),
        ),
    ],
)
def test_samplers_in_source(real_device, options, linear, mode, border):
    if on_metal() and "anisotropy" in options:
        pytest.skip("a GPU may filter more than it is asked to")
    needs(*["float32 filtering"] * ("linear" in options), *["border colours"] * bool(border))
    image, points = picture((4, 5)), pixel_points(2)
    scale = 1 if "pixel" in options else np.array([5, 4])
    texture = nm.Texture.from_array(image, "rgba32float")
    actual = run(lookup("2d", sampler=f"sampler({options})"), texture, points / scale)
    expected = interpolated(image, points, linear, mode, border or (0, 0, 0, 0))
    np.testing.assert_allclose(actual, expected, atol=tolerance(linear))


@pytest.mark.parametrize(
    ("arguments", "linear", "offset"),
    [
        ("int2(2, -1)", False, (2, -1)),
        ("level(1), int2(-1, 1)", True, (-1, 1)),
        ("bias(0), min_lod_clamp(0)", False, (0, 0)),
        ("gradient2d(float2(0.5, 0), float2(0))", True, (0, 0)),
    ],
)
def test_offsets_and_levels_of_detail(real_device, arguments, linear, offset):
    if on_metal() and not arguments.startswith("int2"):
        pytest.skip("with one level, a GPU may take either filter")
    needs("float32 filtering")
    image, points = picture((4, 5)), pixel_points(2)
    kernel = lookup(
        "2d", sampler="sampler(min_filter::linear)", call=f"sample(options, at.xy, {arguments})"
    )
    actual = run(kernel, nm.Texture.from_array(image, "rgba32float"), points / [5, 4])
    np.testing.assert_allclose(
        actual, interpolated(image, points + offset, linear, "nearest"), atol=1e-5
    )


def test_gather(real_device):
    image, points = picture((4, 5)), pixel_points(2)
    kernel = lookup("2d", call="gather(options, at.xy, int2(0), component::z)")
    actual = run(kernel, nm.Texture.from_array(image, "rgba32float"), points / [5, 4])
    corners = [(-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5)]
    expected = [interpolated(image, points + corner, False, "nearest")[:, 2] for corner in corners]
    np.testing.assert_array_equal(actual.T, expected)


def test_integer_textures_give_the_nearest_texel(real_device):
    image, points = (picture((4, 5)) * 255).astype(np.uint8), pixel_points(2)
    actual = run(lookup("2d", "uint"), nm.Texture.from_array(image, "rgba8uint"), points / [5, 4])
    np.testing.assert_array_equal(actual, interpolated(image, points, False, "nearest"))


def test_the_border_of_a_format_without_alpha_is_opaque(real_device):
    texture = nm.Texture.from_array(np.full((2, 2), 255, np.uint8), "r8unorm")
    sampler = nm.Sampler("linear", "clamp_to_zero")
    actual = run(
        lookup("2d", "half"), texture, np.array([[0.5, 0.5], [0, 0.5], [-1, 0.5]]), sampler
    )
    expected = [[1, 0, 0, 1], [0.5, 0, 0, 1], [0, 0, 0, 1]]
    np.testing.assert_allclose(actual, expected, 0, 1 / 255 if on_metal() else 0)


@pytest.mark.parametrize("address", ["clamp_to_edge", "repeat", "mirrored_repeat"])
def test_wild_coordinates_stay_inside_the_texture(portable_device, address):
    texture = nm.Texture.from_array(np.full((4, 5, 4), 3, np.float32), "rgba32float")
    points = np.array([[np.nan, 0], [np.inf, -np.inf], [1e30, -1e30], [2**31, -(2**31)]])
    assert (run(lookup("2d"), texture, points, nm.Sampler("linear", address)) == 3).all()
