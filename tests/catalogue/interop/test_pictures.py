"""Matplotlib, Pillow and scikit-image."""

import numpy as np
import pytest

import numetal as nm
from catalogue.interop.libraries import OPERANDS, alike, run
from catalogue.support import lines

GRID = "*xp.meshgrid(t[:10], t[:12])"
FLAT = f"""
ax.plot(t, v), ax.plot(m), ax.axhline(v.mean()), ax.set_xlim(0, t.max()), ax.text(t[9], v[0], "a")
ax.scatter(v, w, s=v * 50, c=t), ax.errorbar(v, w, w), ax.fill_between(v, v, w, where=v > w)
ax.bar(t[:4], v[:4], yerr=w[:4]), ax.stem(t[:4], w[:4])
ax.hist(m)
ax.boxplot(m)
ax.hist2d(v, w)
ax.figure.colorbar(ax.imshow(gaps, vmin=m.min(), extent=t[:4]))
ax.imshow(rgb), ax.contour(m, levels=xp.linspace(0, 1, 3))
ax.pcolormesh({GRID}, m), ax.quiver({GRID}, m, doubles)
ax.streamplot(t[:10], t[:12], m, doubles, color=np.array(m), density=0.2)
ax.specgram(v, NFFT=16, noverlap=8)
"""
SOLID = f"""
ax.plot_surface({GRID}, m, cmap="viridis")
ax.plot_wireframe({GRID}, m)
ax.scatter(t, v, w, c=v), ax.plot(t, v, w)
"""


@pytest.mark.parametrize(
    ("projection", "line"),
    [(None, line) for line in lines(FLAT)] + [("3d", line) for line in lines(SOLID)],
)
def test_matplotlib_draws_the_same_picture(projection, line):
    agg = pytest.importorskip("matplotlib.backends.backend_agg")

    def pixels(xp):
        canvas = agg.FigureCanvasAgg(pytest.importorskip("matplotlib.figure").Figure((2, 2), 40))
        run(xp, line, {"ax": canvas.figure.add_subplot(projection=projection)})
        canvas.draw()
        return np.array(canvas.buffer_rgba(), int)

    assert np.abs(pixels(nm) - pixels(np)).mean() < 0.1


def test_pillow(device):
    image = pytest.importorskip("PIL.Image")
    for host in (OPERANDS["rgb"], OPERANDS["m"].T):
        picture = image.fromarray(nm.asarray(host).to_numpy())
        assert nm.asarray(picture).tolist() == host.tolist()


@pytest.mark.parametrize(
    "line",
    lines("""
ski.filters.sobel(m), ski.filters.gaussian(m), ski.filters.threshold_otsu(m), ski.feature.canny(m)
[region.area for region in ski.measure.regionprops(ski.measure.label(m > 0.5), m)]
ski.morphology.dilation(m > 0.8), ski.transform.resize(m, (6, 6)), ski.transform.rotate(m, 20)
ski.color.rgb2gray(rgb), ski.util.img_as_ubyte(m), ski.exposure.equalize_hist(m)
"""),
)
def test_scikit_image(line):
    alike(line, ski=pytest.importorskip("skimage"))
