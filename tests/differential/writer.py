"""The pieces that steps are written from: names, data, keys and operands, each as Python text."""

import math
import random

import numpy as np

from differential.model import ModelArray, plain

STORAGES = ["shared", "managed", "private", None]
_LARGEST = 200_000  # Elements in a value that steps build on.


class NoStep(Exception):
    """The values at hand do not suit this kind of step."""


def spelled(dtype):
    if dtype.name == "bfloat16":
        return "ml_dtypes.bfloat16"
    return str(dtype) if dtype.names else repr(dtype.name)


class Writer(random.Random):
    def __init__(self, seed, theme, comparison):
        super().__init__(seed)
        self.theme, self.comparison = theme, comparison
        self._count = 0
        # With few layouts, a call often meets the plan of an earlier one.
        self._shapes = [self.new_shape() for _ in range(2)]
        self._dtypes = [*theme.computed, *theme.computed, self.choice(theme.dtypes)]
        self._storages = [self.choice(STORAGES)] * 8 + STORAGES
        self.adopts = self.chance(0.15)

    def chance(self, probability):
        return self.random() < probability

    def rarely(self, probability):
        """For what costs more kernels than the quick form can afford."""
        return self.theme.varied and self.chance(probability)

    def one_of(self, options):
        if not options:
            raise NoStep
        return self.choice(options)

    def function(self, family):
        return self.one_of(self.theme.functions.get(family))

    def new(self, prefix="a"):
        self._count += 1
        return f"{prefix}{self._count}"

    def new_shape(self):
        axes = self.choice([self.theme.axes, self.randint(1, self.theme.axes)])
        return tuple(self.choices(self.theme.extents, k=0 if self.chance(0.03) else axes))

    def shape(self):
        return self.choice(self._shapes)

    def dtype(self):
        return self.choice(self._dtypes)

    def storage(self):
        return self.choice(self._storages)

    def value(self, text):
        """What the model has for an expression with no effects."""
        try:
            return plain(eval(text, self.comparison.expected))
        except Exception as error:
            raise NoStep from error

    def names(self, where=None, *, host=False, scalars=False):
        """The Arrays, or else the ndarrays, that `where` accepts."""
        found = []
        for name in self.comparison.names:
            value = self.comparison.expected[name]
            if isinstance(value, np.ndarray if host else ModelArray):
                x = plain(value)
                if x.size <= _LARGEST and (scalars or not np.isscalar(x)):
                    found += [name] if where is None or where(x) else []
        return found

    def array(self, where=None, **options):
        names = self.names(where, **options)
        return self.one_of(names[-2:] if self.theme.chains and self.chance(0.5) else names)

    def is_computed(self, x):
        return x.dtype in self.theme.computed and (self.theme.varied or x.flags.aligned)

    def number_array(self, axes=0, *, scalars=False):
        """An Array that functions may take, or a window on one."""
        name = self.array(lambda x: self.is_computed(x) and x.ndim >= axes, scalars=scalars)
        return self.window(name)

    def slice(self, extent, length=None):
        if length is None:
            length = self.choice([extent, max(extent - 1, 0), self.randint(min(extent, 1), extent)])
        if not length:
            return f"{extent}:"
        step = self.choice([s for s in (1, 1, 1, 2, 3) if (length - 1) * s < extent])
        reach = (length - 1) * step + 1
        start = self.choice([0, extent - reach, self.randint(0, extent - reach)])
        if self.chance(0.25):
            return f"{start + reach - 1}:{start - 1 if start else ''}:{-step}"
        stop = "" if start + reach == extent else start + reach
        return f"{start or ''}:{stop}" + (f":{step}" if step > 1 else "")

    def window(self, name):
        """A value, or a view of it with as many axes."""
        shape = self.value(name).shape
        if not shape or self.chance(0.5):
            return name
        return f"{name}[{', '.join(map(self.slice, shape))}]" + ".T" * self.chance(0.15)

    def position(self, extent):
        return extent if self.chance(0.02) or not extent else self.randrange(-extent, extent)

    def basic_key(self, x):
        parts = [self.slice(n) if self.chance(0.7) else str(self.position(n)) for n in x.shape]
        if x.ndim < self.theme.axes and self.chance(0.2):
            parts.insert(self.randint(0, len(parts)), "None")
        if x.dtype.names or not parts or self.chance(0.1):
            parts.append("...")
        return ", ".join(parts)

    def integers(self, low, high, shape):
        if math.prod(shape) in range(1, 9):
            values = [self.randrange(low, high) for _ in range(math.prod(shape))]
            return f"np.array({np.reshape(values, shape).tolist()})"
        return f"np.random.default_rng({self.randrange(100)}).integers({low}, {high}, {shape})"

    def data(self, shape, dtype):
        """An ndarray. Its floats are mostly such that sums and products are exact."""
        if dtype.names or (dtype.kind != "b" and self.rarely(0.1)):
            raw = self.integers(0, 256, (math.prod(shape) * dtype.itemsize,))
            return f"{raw}.astype('uint8').view({spelled(dtype)}).reshape({shape})"
        if dtype.kind == "b":
            odd = (
                f"np.array({self.integers(0, 4, shape)} // 2 * {self.choice([2, 128, 255])}, 'u1')"
            )
            return f"{odd}.view(bool)" if self.chance(0.4) else self._typed(0, 2, shape, dtype)
        if dtype.kind == "c":
            parts = self.integers(-4, 5, shape), self.integers(-4, 5, shape)
            return f"np.array({parts[0]} + 1j * {parts[1]}, {spelled(dtype)})"
        if dtype.kind == "f" and self.chance(0.1):
            values = f"np.array([0.0, -0.0, np.nan, np.inf, -np.inf, 0.25, -1.5, 3], '{dtype}')"
            return f"{values}[{self.integers(0, 8, shape)}, ...]"
        return self._typed(0 if dtype.kind == "u" else -4, 9, shape, dtype)

    def _typed(self, low, high, shape, dtype):
        return f"{self.integers(low, high, shape)}.astype({spelled(dtype)})"

    def scalar(self, dtype):
        if dtype.names:
            return self.data((), dtype)
        if self.rarely(0.1):
            return self.choice(["True", "2.5", "-1", "300", "np.int8(3)", "np.float32(0.5)"])
        options = {"b": [True, False], "u": [0, 1, 2, 7], "i": [0, 1, 3, -2], "c": [2, 1j, 1 - 2j]}
        return f"({self.choice(options.get(dtype.kind, [0, 1, 2, -3, 0.5]))})"

    def cut(self, name, shape):
        """A view of a value in a given shape, or None."""
        x = self.value(name)
        if x.shape == shape and self.chance(0.6):
            return name
        if shape and x.ndim >= len(shape):
            text, extents = self.choice([(name, x.shape)] * 3 + [(f"{name}.T", x.shape[::-1])])
            spare = x.ndim - len(shape)
            pairs = list(zip(extents[spare:], shape, strict=True))
            if x.size and all(have >= want for have, want in pairs):
                key = [str(self.randrange(n)) for n in extents[:spare]]
                return f"{text}[{', '.join(key + [self.slice(*pair) for pair in pairs])}]"
        if x.ndim and x.flags.c_contiguous and x.size >= math.prod(shape):
            return f"{name}.reshape(-1)[{self.slice(x.size, math.prod(shape))}].reshape({shape})"
        return None

    def fitted(self, shape, dtype, *, near=None, host=False):
        """A view of some value, for choice one that overlaps `near`, or else new data."""
        names = self.names(lambda x: x.dtype == dtype, host=host, scalars=not shape)
        self.shuffle(names)
        if near is not None and self.chance(0.5):
            names.sort(key=lambda name: not np.may_share_memory(self.value(name), near))
        for name in names:
            if text := self.cut(name, shape):
                return text
        return self.data(shape, dtype) if host else f"nm.asarray({self.data(shape, dtype)})"

    def operand(self, like, *, scalars=True):
        """What may be combined with `like`, or stored in it. Now and then it does not fit."""
        shape, dtype = like.shape, like.dtype
        if dtype in self.theme.computed and self.rarely(0.25):
            dtype = self.choice(self.theme.computed)
        if scalars and self.chance(0.25):
            return self.scalar(dtype)
        if scalars and self.chance(0.2):
            shape = tuple(self.choice([1, n]) for n in shape[self.randint(0, len(shape)) :])
        if shape and self.chance(0.02):
            shape = (*shape[:-1], shape[-1] + 1)
        return self.fitted(shape, dtype, near=like, host=self.chance(0.15))

    def indices(self, extent, shape):
        """Some repeat, and now and then one is out of range."""
        wrong = self.chance(0.03) or not extent
        host = self._typed(-extent, extent + wrong, shape, self.theme.index_dtype)
        if self.rarely(0.2):
            return self.fitted(shape, self.theme.index_dtype)
        return self.choice(
            [host, f"nm.asarray({host})", f"{host}.tolist()"][: 2 + self.rarely(0.5)]
        )

    def mask(self, shape):
        return self.fitted(shape, np.dtype(bool), host=self.chance(0.2))

    def fancy_key(self, x):
        if self.chance(0.4):
            lead = self.randrange(x.ndim) if self.rarely(0.3) else 0
            end = self.randint(lead + 1, x.ndim) if self.rarely(0.4) else x.ndim
            return ":, " * lead + self.mask(x.shape[lead:end])
        shape = (self.choice(self.theme.extents[:5]),)
        if self.rarely(0.15):
            shape = self.choice([(), (2, 3)])
        parts = [self.slice(n) for n in x.shape]
        for axis in self.sample(range(x.ndim), min(x.ndim, 1 + self.rarely(0.3))):
            parts[axis] = self.indices(x.shape[axis], shape)
        if self.rarely(0.1):
            parts[0] = str(self.position(x.shape[0]))
        return ", ".join(parts)

    def axis(self, x):
        return x.ndim + 1 if self.chance(0.02) or not x.ndim else self.randrange(-x.ndim, x.ndim)
