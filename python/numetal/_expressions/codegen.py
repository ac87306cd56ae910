"""Turns expressions into the MSL that computes one element."""

from typing import Any, NamedTuple

from numetal._arrays.dtypes import BOOL, msl_type, stored_type
from numetal._expressions.nodes import Call, Constant, Expression, Load, Position, Table


def _in_order(result: Expression) -> list[Expression]:
    """Every node once, after its inputs."""
    ordered: dict[int, Expression] = {}
    pending = [(result, False)]
    while pending:
        node, inputs_done = pending.pop()
        if id(node) in ordered:
            continue
        if inputs_done or not isinstance(node, Call):
            ordered[id(node)] = node
        else:
            pending.append((node, True))
            pending += [(source, False) for source in reversed(node.inputs)]
    return list(ordered.values())


def pointer_type(table: Table) -> str:
    element = stored_type(table.dtype)
    if table.access == "atomic":
        return f"device atomic_{element}*"
    return f"device {element}*" if table.access == "write" else f"const device {element}*"


def in_memory(kind: str) -> str:
    return stored_type(BOOL) if kind == msl_type(BOOL) else kind


def _converted(value: str, kind: str, to: str) -> str:
    """MSL for `value` as a `to`. Only bool needs this, as its type in memory is `bool_byte`."""
    return value if kind == in_memory(kind) else f"convert<{to}>({value})"


class Function(NamedTuple):
    """What computes one element. It holds no array and no scalar's value, so it can key a cache.

    Its values are numbered: the parameters, then the constants, then the steps. Parameters,
    constants and stored results are declared with their types in memory (`stored_type`).
    """

    types: tuple[str, ...]
    parameter_count: int
    constant_count: int
    # Each Call's name, code, header and inputs.
    steps: tuple[tuple[str, str, str, tuple[int, ...]], ...]
    results: tuple[int, ...]

    @property
    def name(self) -> str:
        """What a profile calls it."""
        names = {name for name, *_ in self.steps}
        if len(names) > 1:
            names.discard("astype")
        if not names:
            return "copy" if self.parameter_count else "fill"
        return names.pop() if len(names) == 1 else "fused"

    def returning_source(self) -> str:
        """Defines `element`, which returns the only result."""
        (result,) = self.results
        return self._text(self.types[result], ["constant Scalars& scalars"], [f"return v{result};"])

    def storing_source(self) -> str:
        """Defines `element`, whose last parameters receive the results."""
        parameters, stores = [], []
        for n, value in enumerate(self.results):
            kind = self.types[value]
            parameters.append(f"thread {in_memory(kind)}& result{n}")
            stores.append(f"result{n} = {_converted(f'v{value}', kind, in_memory(kind))};")
        return self._text("void", ["const thread Scalars& scalars", *parameters], stores)

    def _text(self, returns: str, last_parameters: list[str], ending: list[str]) -> str:
        declared = [f"{kind} v{number}" for number, kind in enumerate(self.types)]
        constants = range(self.parameter_count, self.parameter_count + self.constant_count)
        given, body = [], []
        for number, kind in enumerate(self.types[: constants.stop]):
            given.append(f"{in_memory(kind)} x{number}")
            source = f"scalars.x{number}" if number in constants else f"x{number}"
            body.append(f"{declared[number]} = {_converted(source, kind, kind)};")
        for number, (_, code, _, inputs) in enumerate(self.steps, constants.stop):
            body.append(f"const {declared[number]} = {code.format(*[f'v{n}' for n in inputs])};")
        headers = dict.fromkeys(["common/types.metal", *[header for _, _, header, _ in self.steps]])
        parameters = ", ".join([*given[: self.parameter_count], *last_parameters])
        lines = [
            *[f'#include "{header}"' for header in headers],
            "struct Scalars {",
            *[f"  {given[number]};" for number in constants],
            "  uchar never_empty;",
            "};",
            f"inline {returns} element({parameters}) {{",
            *[f"  {statement}" for statement in (*body, *ending)],
            "}\n",
        ]
        return "\n".join(lines)


class Program:
    """An expression split into a Function and its arguments.

    The arguments are an element of each of `operands`, then each of `tables`, then `scalars`.
    """

    def __init__(self, result: Expression) -> None:
        kinds: dict[type, list[Any]] = {Load: [], Position: [], Table: [], Constant: [], Call: []}
        for node in _in_order(result):
            kinds[Load if isinstance(node, Load) else type(node)].append(node)
        self.operands: list[Load | Position] = kinds[Load] + kinds[Position]
        self.tables: list[Table] = kinds[Table]
        parameters = [*self.operands, *self.tables]

        # Most aligned first, so that the struct has no padding between its members.
        constants = sorted(kinds[Constant], key=lambda node: -node.dtype.alignment)
        self.constant_dtypes = tuple([node.dtype for node in constants])
        self.scalars = b"".join([node.value.tobytes() for node in constants])

        nodes = [*parameters, *constants, *kinds[Call]]
        numbers = {id(node): number for number, node in enumerate(nodes)}
        steps = [
            (call.name, call.code, call.header, tuple([numbers[id(x)] for x in call.inputs]))
            for call in kinds[Call]
        ]
        types = [pointer_type(x) if type(x) is Table else msl_type(x.dtype) for x in nodes]
        self.function = Function(
            tuple(types), len(parameters), len(constants), tuple(steps), (numbers[id(result)],)
        )


def element_function(expression: Expression) -> tuple[str, bytes]:
    """MSL that defines `element` and its last parameter's struct Scalars, and the bytes of that."""
    program = Program(expression)
    # The struct ends with one spare byte, `never_empty`, and is padded to its alignment.
    alignment = max([dtype.alignment for dtype in program.constant_dtypes], default=1)
    padding = bytes(alignment - len(program.scalars) % alignment)
    return program.function.returning_source(), program.scalars + padding
