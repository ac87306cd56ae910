"""Folds for `reduce` and `scan`, from the reorderable rows of the table of formulas."""

import numpy as np

from numetal._algorithms.folds import Fold, extreme
from numetal._arrays.dtypes import info_of, msl_type
from numetal._expressions.formulas import FORMULAS, formula_for


def formula_fold(name: str, dtype: np.dtype, *, seeded: bool) -> Fold:
    """If `seeded`, it starts from the formula's identity, where there is one.

    That shows in a single element: hypot's reduction of [-1] is 1, but its accumulation is [-1].
    """
    row = FORMULAS[name]
    if row.fold in ("Minimum", "Maximum"):
        return extreme(dtype, largest=row.fold == "Maximum")
    code, header, working = formula_for(name, dtype)
    lines = [
        f'#include "{header}"',
        f"typedef {msl_type(working)} Operand;",
        f"inline Operand formula(Operand a, Operand b) {{ return {code.format('a', 'b')}; }}",
        f"#define IDENTITY {_literal(row.identity or 0)}",
        '#include "reduce/formula_fold.metal"\n',
    ]
    options = (seeded and row.identity is not None,)
    total = info_of(dtype).register
    return Fold("FormulaFold", dtype, total, dtype, options, source="\n".join(lines))


def _literal(number: float) -> str:
    if isinstance(number, int):
        return str(number)
    return f"as_type<float>({np.float32(number).view(np.uint32)}u)"
