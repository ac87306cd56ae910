"""The bases through which Array gets its computing methods, from the functions above it.

They are empty until _functions/methods.py fills them. methods.pyi shows them filled.
"""


class Operators:
    """What an Array shares with the expressions that functions build."""

    __slots__ = ()


class ArrayMethods(Operators):
    __slots__ = ()
