"""Runs expressions of nm::float64 on the current device, in software or in its hardware."""

import functools

import numpy as np

import numetal as nm
from numetal._compiler.installation import INCLUDE


@functools.cache
def _kernel(expressions, native):
    cases = "\n".join(f"case {n}: r = {code}; break;" for n, code in enumerate(expressions))
    # Naming the header's file, and not <numetal/float64.h>, leaves the choice of hardware to us.
    source = f"""
    #include "{INCLUDE / "numetal" / "float64.h"}"
    using namespace metal;
    using namespace nm;
    inline ulong bits(float64 x) {{ return to_bits(x); }}
    kernel void evaluate(device const ulong* x, device const ulong* y, device const ulong* z,
                         device ulong* results, constant uint& choice,
                         uint i [[thread_position_in_grid]]) {{
      const float64 a = float64::from_bits(x[i]), b = float64::from_bits(y[i]);
      const float64 c = float64::from_bits(z[i]);
      ulong r = 0;
      switch (choice) {{ {cases} }}
      results[i] = r;
    }}"""
    return nm.Library(source, defines={"NUMETAL_NATIVE_FLOAT64": 1} if native else {}).evaluate


def evaluate(expressions, chosen, *operands, native=False):
    """One of `expressions`, which are of a, b and c and give a ulong, for each of the operands."""
    words = [
        nm.asarray(np.asarray(x).view(np.uint64)) for x in (*operands, *operands, *operands)[:3]
    ]
    results = nm.empty_like(words[0])
    kernel = _kernel(tuple(expressions), native)
    kernel(*words, results, list(expressions).index(chosen), threads=results.size)
    return np.array(results)
