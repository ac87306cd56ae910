"""Whole programs, as people write them for NumPy. `xp` is NumPy, CuPy, numetal or `jax.numpy`.

Each function is one step: it takes the state and then the fixed arrays, and returns the new state.
JAX's arrays cannot be assigned to or masked under `jit`, so four steps have a version for it.
"""

import math
from typing import Any

State = tuple[Any, ...]


def heat(xp: Any, u: Any) -> State:
    u[1:-1, 1:-1] += 0.2 * (
        u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
    )
    return (u,)


def heat_in_jax(xp: Any, u: Any) -> State:
    change = 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
    return (u.at[1:-1, 1:-1].add(change),)


def gray_scott(xp: Any, u: Any, v: Any) -> State:
    def laplacian(z: Any) -> Any:
        return xp.roll(z, 1, 0) + xp.roll(z, -1, 0) + xp.roll(z, 1, 1) + xp.roll(z, -1, 1) - 4 * z

    feed, kill = 0.035, 0.065
    reaction = u * v * v
    u = u + 0.16 * laplacian(u) - reaction + feed * (1 - u)
    v = v + 0.08 * laplacian(v) + reaction - (feed + kill) * v
    return u, v


def sobel(xp: Any, image: Any) -> State:
    grey = 0.299 * image[..., 0] + 0.587 * image[..., 1] + 0.114 * image[..., 2]
    p = xp.pad(grey, 1, mode="edge")
    gx = (p[:-2, 2:] + 2 * p[1:-1, 2:] + p[2:, 2:]) - (p[:-2, :-2] + 2 * p[1:-1, :-2] + p[2:, :-2])
    gy = (p[2:, :-2] + 2 * p[2:, 1:-1] + p[2:, 2:]) - (p[:-2, :-2] + 2 * p[:-2, 1:-1] + p[:-2, 2:])
    return (xp.clip(xp.sqrt(gx**2 + gy**2), 0, 1),)


def layer_norm_gelu(xp: Any, x: Any, gain: Any, bias: Any) -> State:
    mean = x.mean(axis=-1, keepdims=True)
    variance = x.var(axis=-1, keepdims=True)
    y = (x - mean) / xp.sqrt(variance + 1e-5) * gain + bias
    return (0.5 * y * (1 + xp.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3))),)


def softmax(xp: Any, x: Any) -> State:
    e = xp.exp(x - x.max(axis=-1, keepdims=True))
    return (e / e.sum(axis=-1, keepdims=True),)


def pairwise_distances(xp: Any, a: Any, b: Any) -> State:
    return (xp.sqrt(((a[:, None, :] - b[None, :, :]) ** 2).sum(axis=-1)),)


def n_body(xp: Any, position: Any, velocity: Any, mass: Any) -> State:
    dt, softening = 0.01, 0.1
    d = position[None, :, :] - position[:, None, :]
    inverse_cube = ((d**2).sum(axis=-1) + softening**2) ** -1.5
    acceleration = (d * (mass * inverse_cube)[:, :, None]).sum(axis=1)
    velocity += dt * acceleration
    position += dt * velocity
    return position, velocity


def _nearest(centres: Any, points: Any) -> Any:
    return ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)


def k_means(xp: Any, centres: Any, points: Any) -> State:
    labels = _nearest(centres, points)
    return (xp.stack([points[labels == k].mean(axis=0) for k in range(len(centres))]),)


def k_means_in_jax(xp: Any, centres: Any, points: Any) -> State:
    members = (_nearest(centres, points)[:, None] == xp.arange(len(centres)))[:, :, None]
    return (xp.where(members, points[:, None, :], 0).sum(axis=0) / members.sum(axis=0),)


def black_scholes(xp: Any, price: Any, strike: Any, years: Any) -> State:
    def normal_cdf(d: Any) -> Any:
        # NumPy has no erf, so this is the usual polynomial.
        k = 1 / (1 + 0.2316419 * xp.abs(d))
        series = k * (
            0.31938153
            + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
        )
        tail = xp.exp(-0.5 * d * d) / math.sqrt(2 * math.pi) * series
        return xp.where(d > 0, 1 - tail, tail)

    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(price / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    discounted = strike * xp.exp(-rate * years)
    call = price * normal_cdf(d1) - discounted * normal_cdf(d2)
    put = call - price + discounted
    return call, put


def sigma_clipping(xp: Any, data: Any) -> State:
    for _ in range(3):
        data = data[xp.abs(data - data.mean()) < 3 * data.std()]
    return data.mean(), data.std()


def sigma_clipping_in_jax(xp: Any, data: Any) -> State:
    kept = xp.ones(data.shape, bool)
    for _ in range(3):
        kept &= xp.abs(data - data.mean(where=kept)) < 3 * data.std(where=kept)
    return data.mean(where=kept), data.std(where=kept)


def mandelbrot(xp: Any, counts: Any, z: Any, c: Any) -> State:
    inside = xp.abs(z) <= 2
    return counts + inside, xp.where(inside, z * z + c, z)


def driven_string(xp: Any, u: Any, v: Any, t: float) -> State:
    v[1:-1] += 0.25 * (u[2:] - 2 * u[1:-1] + u[:-2]) - 0.01 * v[1:-1]
    u += v
    u[0] = math.sin(t)
    return u, v, t + 0.05


def driven_string_in_jax(xp: Any, u: Any, v: Any, t: Any) -> State:
    v = v.at[1:-1].add(0.25 * (u[2:] - 2 * u[1:-1] + u[:-2]) - 0.01 * v[1:-1])
    return (u + v).at[0].set(xp.sin(t)), v, t + 0.05
