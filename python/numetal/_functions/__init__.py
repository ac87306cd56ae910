"""NumPy's catalogue: arguments and dtypes, with no MSL. Importing a module registers its names.

These are what every program needs. `_registry` imports the others when a name is first missed.
"""

# ruff: noqa: F401
from numetal._functions import default_float, einops_backend, methods, namespace
from numetal._functions.elementwise import fusion
