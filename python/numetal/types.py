"""The classes of what numetal's functions return, for annotations and pickles."""

from numetal import _registry
from numetal._functions import absent as _absent

_registry.serve(globals(), _absent.attribute)
