"""Aligns noisy exposures of the sky by phase correlation, and stacks them into a clean picture.

python examples/stack_exposures.py [--size 512] [--count 32] [--output stacked.png]

This is a NumPy program with its import changed. The exposures are made from the Hubble Deep Field,
so the drift and the noise that it finds can be compared with the truth.
"""

import argparse

from matplotlib.figure import Figure
from skimage import data

import numetal as np


def shifted(images: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Each image moved by its (down, right), in fractions of a pixel too."""
    height, width = images.shape[-2:]
    down, right = shifts.T[..., None, None]
    turns = down * np.fft.fftfreq(height)[:, None] + right * np.fft.rfftfreq(width)
    return np.fft.irfft2(np.fft.rfft2(images) * np.exp(-2j * np.pi * turns), (height, width))


def expose(sky: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Frames from a drifting telescope, with noise and cosmic rays, and the drift of each."""
    rng = np.random.default_rng(0)
    drift = np.cumsum(rng.normal(0, 1.5, (count, 2)), axis=0)
    drift -= drift[0]
    frames = shifted(sky, drift) + rng.normal(0, 0.15, (count, *sky.shape))
    frames[rng.random(frames.shape) < 0.001] = 2
    return frames, drift


def measure_drift(frames: np.ndarray) -> np.ndarray:
    """How far each frame is from the first: the peak of their phase correlation."""
    count, height, width = frames.shape
    spectra = np.fft.rfft2(frames - frames.mean(axis=(1, 2), keepdims=True))
    cross = spectra * spectra[0].conj()
    # The finest detail is mostly noise. Fading it out also makes the peak a Gaussian.
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    phases = cross / (np.abs(cross) + 1e-9) * np.exp(-((frequency / 0.12) ** 2))
    surface = np.fft.irfft2(phases, (height, width))

    row, column = np.unravel_index(surface.reshape(count, -1).argmax(axis=1), (height, width))
    frame, near = np.arange(count), np.array([[-1], [0], [1]])
    vertical = surface[frame, (row + near) % height, column]
    horizontal = surface[frame, row, (column + near) % width]
    # A Gaussian's logarithm is a parabola, whose summit lies between the pixels.
    before, at, after = np.log(np.stack([vertical, horizontal], axis=-1))
    peak = np.column_stack([row, column]) + (before - after) / (2 * (before - 2 * at + after))
    size = np.array([height, width])
    return (peak + size / 2) % size - size / 2


def clipped_mean(frames: np.ndarray) -> np.ndarray:
    """The mean of each pixel, without the values that lie three deviations from its median."""
    distance = np.abs(frames - np.median(frames, axis=0))
    deviation = 1.4826 * np.median(distance, axis=0)
    return np.nanmean(np.where(distance <= 3 * deviation, frames, np.nan), axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description="Align and stack noisy exposures.")
    parser.add_argument("--size", type=int, default=512, help="pixels on a side, up to 872")
    parser.add_argument("--count", type=int, default=32, help="how many exposures")
    parser.add_argument("--output", default="stacked.png")
    options = parser.parse_args()
    if options.size < 128 or options.count < 2:
        parser.error("aligning needs a --size of at least 128, and a --count of at least 2")

    sky = np.asarray(data.hubble_deep_field()[: options.size, : options.size]).mean(axis=2) / 255
    frames, drift = expose(sky, options.count)
    found = measure_drift(frames)
    pictures = {
        "one exposure": frames[0],
        "stacked as taken": clipped_mean(frames),
        "aligned and stacked": clipped_mean(shifted(frames, -found)),
    }

    print(f"drift found to within {np.abs(found - drift).max():.3f} pixels")
    figure = Figure((15, 5.3), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(1, 3), pictures.items(), strict=True):
        print(f"{title}: error {np.std(picture - sky):.4f}")
        axes.imshow(picture, cmap="gray", vmin=0, vmax=0.8)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(options.output)


if __name__ == "__main__":
    main()
