"""Checks the arguments of the transforms, and turns them into a request for each axis."""

from typing import Any, cast

from numetal._algorithms.fft.request import Function, Norm, Request
from numetal._arrays.strides import Shape, as_integer
from numetal._functions.axes import as_axis
from numetal._runtime.caller import warn_caller

_OPPOSITES: dict[Norm, Norm] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def as_norm(norm: Any) -> Norm:
    if norm is None:
        return "backward"
    if not isinstance(norm, str) or norm not in _OPPOSITES:
        raise ValueError(f'norm must be "backward", "ortho", "forward" or None, not {norm!r}')
    return cast(Norm, str(norm))


def opposite(norm: Any) -> Norm:
    """The norm that scales a transform as this one scales its inverse."""
    return _OPPOSITES[as_norm(norm)]


def along_axis(function: Function, shape: Shape, n: Any, axis: Any, norm: Any) -> Request:
    axis = as_axis(axis, len(shape))
    if n is None:
        n = 2 * (shape[axis] - 1) if function == "irfft" else shape[axis]
    if (n := as_integer(n)) < 1:
        raise ValueError(
            f"a transform needs at least one point, but axis {axis} of shape {shape} would have "
            f"{n}; pass a positive length"
        )
    return Request(function, n, axis, as_norm(norm))


def along_axes(function: Function, shape: Shape, s: Any, axes: Any, norm: Any) -> list[Request]:
    """In the order in which they run. A real transform is that of the last of `axes`."""
    steps = _lengths_and_axes(shape, s, axes)
    functions: list[Function] = ["ifft" if function in ("ifft", "irfft") else "fft"] * len(steps)
    if function in ("rfft", "irfft"):
        if not steps:
            raise IndexError(
                "a real transform needs an axis, but axes is empty or the array is 0-d"
            )
        functions[-1] = function
        if function == "irfft" and s is None:
            steps[-1] = 2 * (steps[-1][0] - 1), steps[-1][1]

    requests, order = [], 1 if function == "irfft" else -1
    for each, (n, axis) in [*zip(functions, steps, strict=True)][::order]:
        requests.append(request := along_axis(each, shape, n, axis, norm))
        shape = request.result_shape(shape)
    return requests


def _lengths_and_axes(shape: Shape, s: Any, axes: Any) -> list[tuple[Any, int]]:
    lengths = None if s is None else list(s)
    if axes is None and lengths is not None:
        _deprecated("s without axes", f"add axes={tuple(range(-len(lengths), 0))}")
    if axes is None:
        axes = range(-len(shape if lengths is None else lengths), 0)
    axes = [as_axis(axis, len(shape)) for axis in axes]
    if lengths is None:
        lengths = [-1] * len(axes)
    if len(lengths) != len(axes):
        raise ValueError(f"s has {len(lengths)} lengths for {len(axes)} axes; give one for each")
    if any(n is None for n in lengths):
        _deprecated("None in s", "give that axis's length")
    return [(shape[axis] if n == -1 else n, axis) for n, axis in zip(lengths, axes, strict=True)]


def _deprecated(what: str, remedy: str) -> None:
    warn_caller(f"NumPy 2.0 deprecated {what}; {remedy}", DeprecationWarning)
