import os

import numpy as np

import numetal as nm

HEADER = "#include <metal_stdlib>\nusing namespace metal;\n"
THOROUGH = bool(os.environ.get("NUMETAL_TEST_THOROUGH"))


def library(source, **options):
    """Line 3 of the library is line 1 of `source`."""
    return nm.Library(HEADER + source, **options)


def output_of(kernel, count, *arguments, dtype=np.int32, **launch):
    """What a kernel writes to its first buffer, which has `count` elements."""
    out = nm.zeros(count, dtype)
    kernel(out, *arguments, **(launch or {"threads": 1}))
    return np.array(out).tolist()
