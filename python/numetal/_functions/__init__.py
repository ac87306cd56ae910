"""The NumPy-style functions. Each module here lists its public ones."""

# ruff: noqa: F403
import typing

from numetal._functions import dtypes, namespace
from numetal._functions.creation import arrays, ranges
from numetal._functions.creation.arrays import *
from numetal._functions.creation.ranges import *
from numetal._functions.dtypes import *
from numetal._functions.elementwise import fusion, selection, ufuncs
from numetal._functions.elementwise.fusion import *
from numetal._functions.elementwise.selection import *
from numetal._functions.elementwise.ufuncs import *
from numetal._functions.linalg import products
from numetal._functions.linalg.products import *
from numetal._functions.manipulation import compaction, indexing, joining, padding, shapes
from numetal._functions.manipulation.compaction import *
from numetal._functions.manipulation.indexing import *
from numetal._functions.manipulation.joining import *
from numetal._functions.manipulation.padding import *
from numetal._functions.manipulation.shapes import *
from numetal._functions.namespace import *
from numetal._functions.ordering import sets, sorting
from numetal._functions.ordering.sets import *
from numetal._functions.ordering.sorting import *
from numetal._functions.statistics import (
    differences,
    histograms,
    quantiles,
    reductions,
    scans,
    summaries,
)
from numetal._functions.statistics.differences import *
from numetal._functions.statistics.histograms import *
from numetal._functions.statistics.quantiles import *
from numetal._functions.statistics.reductions import *
from numetal._functions.statistics.scans import *
from numetal._functions.statistics.summaries import *

# mypy would take a computed list for an empty one.
if not typing.TYPE_CHECKING:
    __all__ = [
        *compaction.__all__,
        *arrays.__all__,
        *differences.__all__,
        *dtypes.__all__,
        *ufuncs.__all__,
        *fusion.__all__,
        *histograms.__all__,
        *indexing.__all__,
        *joining.__all__,
        *namespace.__all__,
        *padding.__all__,
        *products.__all__,
        *ranges.__all__,
        *reductions.__all__,
        *scans.__all__,
        *selection.__all__,
        *sets.__all__,
        *shapes.__all__,
        *sorting.__all__,
        *quantiles.__all__,
        *summaries.__all__,
    ]
