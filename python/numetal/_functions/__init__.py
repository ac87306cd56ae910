"""NumPy's catalogue: arguments and dtypes, with no MSL. Importing a module registers its names."""

# ruff: noqa: F401
from numetal._functions import default_float, dtypes, methods, namespace
from numetal._functions.creation import arrays, ranges
from numetal._functions.elementwise import (
    closeness,
    complex_parts,
    fusion,
    infinities,
    rounding,
    selection,
    ufuncs,
)
from numetal._functions.linalg import norms, products
from numetal._functions.manipulation import compaction, indexing, joining, padding, shapes
from numetal._functions.ordering import sets, sorting
from numetal._functions.random import generator
from numetal._functions.statistics import (
    differences,
    histograms,
    quantiles,
    reductions,
    scans,
    summaries,
)
