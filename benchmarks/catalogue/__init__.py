"""Rows for the less common functions: the `ROWS` of each module here."""

import importlib
import pkgutil

from ..bench import Row

ROWS: dict[str, Row] = {
    name: row
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for name, row in importlib.import_module(module.name).ROWS.items()
}
