"""Simulates two shear layers rolling up into vortices, by the lattice Boltzmann method.

python examples/shear_flow.py [--size 256] [--output vortices.png]

This is a NumPy program with its import changed. Each cell of a periodic grid holds nine populations
of particles. A step relaxes them towards equilibrium, and moves each to a neighbouring cell.
"""

import argparse

from matplotlib.figure import Figure

import numetal as np

# Each population's step, as (down, right), and its share of a fluid at rest.
MOVES = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)]
WEIGHTS = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1])[:, None, None] / 36
DOWN, RIGHT = np.array(MOVES, dtype=float).T[..., None, None]
SPEED, VISCOSITY = 0.08, 0.003  # In cells and steps.


def equilibrium(density: np.ndarray, v: np.ndarray, u: np.ndarray) -> np.ndarray:
    along = 3 * (DOWN * v + RIGHT * u)
    return WEIGHTS * density * (1 + along + along**2 / 2 - 1.5 * (u**2 + v**2))


def moments(fluid: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The density, and the velocity down and to the right."""
    density = fluid.sum(axis=0)
    return density, (DOWN * fluid).sum(axis=0) / density, (RIGHT * fluid).sum(axis=0) / density


def start(size: int) -> np.ndarray:
    """A band that flows against the rest, and a ripple to unsettle its edges."""
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    u = SPEED * np.tanh(40 * (0.25 - np.abs(y - 0.5)))
    v = 0.05 * SPEED * np.sin(2 * np.pi * (x + 0.25))
    return equilibrium(np.ones_like(u), v, u)


def step(fluid: np.ndarray) -> np.ndarray:
    relaxed = fluid + (equilibrium(*moments(fluid)) - fluid) / (3 * VISCOSITY + 0.5)
    return np.stack([np.roll(relaxed[k], move, axis=(0, 1)) for k, move in enumerate(MOVES)])


def slope(field: np.ndarray, axis: int) -> np.ndarray:
    return (np.roll(field, -1, axis) - np.roll(field, 1, axis)) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description="Simulate the Kelvin-Helmholtz instability.")
    parser.add_argument("--size", type=int, default=256, help="cells on a side")
    parser.add_argument("--output", default="vortices.png")
    options = parser.parse_args()
    if options.size < 32:
        parser.error("the layers need a --size of at least 32")

    fluid, steps = start(options.size), round(0.4 * options.size / SPEED)
    limit = 30 * SPEED / options.size
    figure = Figure((15, 5.3), layout="constrained")
    for number, axes in enumerate(figure.subplots(1, 3), 1):
        for _ in range(steps):
            fluid = step(fluid)
        density, v, u = moments(fluid)
        stirred = np.sum(v**2) / np.sum(u**2 + v**2)
        print(f"step {number * steps}: density {density.mean():.4f}, cross flow {stirred:.4f}")
        vorticity = slope(v, axis=1) - slope(u, axis=0)
        axes.imshow(vorticity, cmap="RdBu", vmin=-limit, vmax=limit)
        axes.set(title=f"vorticity at step {number * steps}", xticks=[], yticks=[])
    figure.savefig(options.output)


if __name__ == "__main__":
    main()
