import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

import numetal as nm
from machine import has

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    def lines_of(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return lines_of


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("copy_texture.py", "holds [255]"),
        ("read_through_pointers.py", "read 12345 to 13368"),
        ("sum_matrices_in_callback.py", "[[5.0, 7.0, 9.0]]"),
        ("histogram_of_exposures.py", "1048576 pixels"),
    ],
)
def test_each_device_gives_the_right_answer(run, name, expected):
    for device, line in zip(nm.devices(), run(name), strict=True):
        assert line.startswith(f"{device.id}: ")
        with device:
            assert expected in line or (
                "argument buffer" in line and not has("tier 2 argument buffers")
            )


def test_textures_are_saved_as_jpegs(run, tmp_path):
    run("save_texture_as_jpeg.py")
    pictures = list(tmp_path.glob("*.jpg"))
    assert len(pictures) == 2 * len(nm.devices())
    for path in pictures:
        with Image.open(path) as picture:
            np.testing.assert_allclose(picture.getpixel((48, 16)), (255, 128, 64), atol=6)


def test_the_demo_flattens_a_photographs_histogram(sample_device, run, tmp_path):
    Image.fromarray(data.moon()).save(tmp_path / "grey moon.png")
    lines = run("equalise_photo.py", "grey moon.png")
    assert sample_device.id in lines[0] and [line[-2:] for line in lines[2:]] == ["ms", "ms"]
    with Image.open(tmp_path / "equalised.png") as picture:
        assert np.asarray(picture).std() > 4 * data.moon().std()


def test_the_demo_has_a_photograph_of_its_own_and_refuses_other_files(run, tmp_path):
    assert "640 x 427" in run("equalise_photo.py")[1]
    (tmp_path / "notes.txt").write_text("not a picture")
    with pytest.raises(SystemExit):
        run("equalise_photo.py", "notes.txt")


def figures_in(lines):
    return [float(each) for each in re.findall(r"\d+\.\d+", "\n".join(lines))]


def test_exposures_are_aligned_and_stacked(run, tmp_path):
    lines = run("stack_exposures.py", "--size", "256", "--count", "16")
    misalignment, one, unaligned, aligned = figures_in(lines)
    # Sixteen frames can at best quarter the noise.
    assert misalignment < 0.5 and aligned < one / 3 and aligned < unaligned
    with Image.open(tmp_path / "stacked.png") as picture:
        assert picture.size == (1500, 530)


def test_the_simulation_flows_as_it_does_on_numpy(run, tmp_path):
    source = (EXAMPLES / "shear_flow.py").read_text()
    (tmp_path / "on_numpy.py").write_text(source.replace("import numetal as", "import numpy as"))
    expected = figures_in(run(str(tmp_path / "on_numpy.py"), "--size", "32", "--output", "np.png"))
    figures = figures_in(run("shear_flow.py", "--size", "32"))
    np.testing.assert_allclose(figures, expected, atol=1e-3)
    assert figures[::2] == [1, 1, 1] and figures[-1] > 10 * figures[1]
    with Image.open(tmp_path / "vortices.png") as ours, Image.open(tmp_path / "np.png") as numpys:
        assert np.abs(np.array(ours, int) - numpys).mean() < 0.5
