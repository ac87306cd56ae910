"""Products, norms, solutions and decompositions of matrices, and of stacks of them."""

from numetal import _registry
from numetal._functions import absent as _absent

_registry.serve(globals(), _absent.attribute)
