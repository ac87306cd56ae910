"""Has clang evaluate the arguments of attributes, which may be any constant expression.

    MSL:  kernel void k(device float* x [[buffer(N + 1)]]) { ... }
    C++:  void k(device float* x) { __numetal_attribute(0, 0, evaluated<long(N + 1)>); ... }

Such a call is a *fact*. Its arguments are the subject (here, parameter 0), the kind of fact, and
the value. reflection/ reads the calls from the IR, and then removes them.
"""

import enum

from numetal._compiler.source.syntax import Attribute
from numetal._compiler.source.tokens import placed_at, spell


class Fact(enum.IntEnum):
    """The kinds of fact."""

    INDEX = 0  # Of a binding or a function constant.
    ENABLED = 1  # The condition in a parameter's [[function_constant]].
    MAX_GROUP_SIZE = 2
    MEMBER_ID = 3  # The [[id]] of an argument buffer's member.


def fact_call(subject: int, fact: Fact, attribute: Attribute) -> str:
    if not attribute.arguments:
        raise attribute.token.error(f"'{attribute.name}' takes an argument")
    first = attribute.arguments[0]
    value = f"long({placed_at(first.line, first.column)}{spell(attribute.arguments)})"
    if fact != Fact.ENABLED:  # A condition is not constant until the function constants are set.
        value = f"::__numetal::evaluated<{value}>"
    return f"__numetal_attribute({subject}, {fact.value}, {value});"


def describer(name: str, result_type: str, statements: str, result: str = "nullptr") -> str:
    """A function that never runs, and exists so that the IR shows its type and its facts."""
    return (
        f' extern "C" [[clang::sycl_external]] {result_type} {name}()'
        f" {{ {statements} return {result}; }}"
    )
