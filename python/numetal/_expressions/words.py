"""Items of any dtype as unsigned words, so that a few kernels can move them all."""

import math

import numpy as np

from numetal._arrays.array import Array
from numetal._runtime import memory


def word_dtype(*arrays: Array) -> np.dtype:
    """The widest unsigned integer in which the arrays' items can be moved."""
    steps = [
        step for array in arrays for step in (array.itemsize, memory.offset(array), *array.strides)
    ]
    return np.dtype(f"u{math.gcd(8, *steps)}")


def as_words(array: Array, word: np.dtype) -> Array:
    """A view with a last axis over the words of each item."""
    shape = (*array.shape, array.itemsize // word.itemsize)
    return memory.view(array, shape, (*array.strides, word.itemsize), dtype=word)
