"""Random expressions. The model tries each as it is made, and one that is unspecified goes."""

import numpy as np

from random_kernels import functions, operators, values
from random_kernels.program import Expression
from random_kernels.state import Unspecified
from random_kernels.values import BOOL, DTYPES, FLOATS, INTEGERS, UINT, Type

_ATTEMPTS = 8


def literal(type_, lanes):
    lanes = np.array(lanes, type_.dtype).reshape(1, -1)
    parts = [f"{type_.scalar}({values.spell(each)})" for each in lanes[0]]
    text = parts[0] if type_.lanes == 1 else f"{type_}({', '.join(parts)})"
    return Expression(type_, text, lambda state: lanes, is_literal=True)


def cast(x, scalar):
    if x.type.scalar == scalar:
        return x
    if {x.type.scalar, scalar} == {"half", "bfloat"}:
        x = cast(x, "float")
    type_ = x.type.of(scalar)
    return Expression(
        type_, f"{type_}({{}})", lambda state, v: values.convert(state, v, type_.dtype), (x,)
    )


def as_type(x, type_):
    def model(state, v):
        return values.reinterpret(state, v, type_.dtype)

    return Expression(type_, f"as_type<{type_}>({{}})", model, (x,))


def binary(symbol, a, b):
    """Scalars meet as in C++. Beside a vector, a scalar takes the vector's type."""
    common = max(a.type, b.type, key=lambda each: each.lanes)
    if common.lanes == 1 and symbol not in ("&&", "||"):
        deciding = [a] if symbol in ("<<", ">>") else [a, b]
        common = Type(values.promoted(*(each.type.scalar for each in deciding)))

    def model(state, *operands):
        converted = (values.convert(state, each, common.dtype) for each in operands)
        return operators.binary(state, symbol, *converted)

    type_ = common.of("bool") if symbol in operators.COMPARISONS else common
    return Expression(type_, f"({{}} {symbol} {{}})", model, (a, b))


def call(type_, name, model, *arguments):
    return Expression(type_, f"{name}({', '.join(['{}'] * len(arguments))})", model, arguments)


def swizzle(x, lanes):
    letters = "".join("xyzw"[each] for each in lanes)
    return Expression(
        Type(x.type.scalar, len(lanes)), f"{{}}.{letters}", lambda state, v: v[:, lanes], (x,)
    )


def reshape(x, lanes, rng):
    if x.type.lanes == lanes:
        return x
    if x.type.lanes > 1:
        return swizzle(x, rng.choices(range(x.type.lanes), k=lanes))
    type_ = Type(x.type.scalar, lanes)
    return call(type_, type_, lambda state, v: v, x)


class Expressions:
    def __init__(self, rng, style, leaves):
        """`leaves(type)` gives an expression that reads memory, of that type if it can."""
        self._rng, self._leaves = rng, leaves
        self.numbers = np.random.default_rng(rng.getrandbits(64))
        self.state = None
        self.scalars, self._lanes = style.scalars, style.lanes
        self._forms = [getattr(self, f"_{name}") for name in style.expressions]
        self._weights = list(style.expressions.values())

    def any_type(self, lanes=None, among=DTYPES):
        scalars = [each for each in self.scalars if each in among] or list(among)
        return Type(self._rng.choice(scalars), lanes or self._rng.choice(self._lanes))

    def make(self, type_, depth):
        """Never a constant: clang folds those before numetal can define their arithmetic."""
        for attempt in range(2 * _ATTEMPTS):
            form = self._rng.choices(self._forms, self._weights)[0]
            if type_.scalar == "bool" and self._rng.random() < 0.8:
                form = self._test
            try:
                is_leaf = depth <= 0 or attempt >= _ATTEMPTS
                if made := self._leaves(type_) if is_leaf else form(type_, depth - 1):
                    made = cast(reshape(made, type_.lanes, self._rng), type_.scalar)
                    made.evaluate(self.state.copy())
                    return made
            except Unspecified:
                pass
        raise Unspecified

    def literal(self, type_):
        count = self._rng.choice([1, type_.lanes])
        return literal(type_, values.sample(self.numbers, type_.dtype, count))

    def index(self, count, depth=0):
        if self._rng.random() < 0.3:
            return literal(UINT, self._rng.randrange(count))
        x = self.make(UINT, depth)
        return Expression(UINT, f"({{}} % {count}u)", lambda _, v: v % count, (x,), is_bounded=True)

    def _operand(self, type_, depth):
        if self._rng.random() < 0.35:
            return self.literal(type_)
        return self.make(type_, self._rng.randint(0, depth))

    def _operands(self, type_, depth, count):
        made = [self.make(type_, depth), *(self._operand(type_, depth) for _ in range(count - 1))]
        return made[::-1] if self._rng.random() < 0.2 else made

    def _binary(self, symbol, type_, depth):
        a, b = self._operands(type_, depth, 2)
        if self._rng.random() < 0.3 and not a.is_literal:
            if type_.lanes > 1:
                b = self._operand(Type(type_.scalar), depth)
            elif type_.scalar != "bfloat":
                among = (*INTEGERS, "half", "float") if type_.scalar in FLOATS else INTEGERS
                b = self._operand(self.any_type(1, among), depth)
        return binary(symbol, a, b)

    def symbol(self, type_):
        if type_.scalar == "bool":
            return self._rng.choice("&|^")
        more = [] if type_.scalar in FLOATS else ["%", "&", "|", "^", "<<", ">>", ">>"]
        return self._rng.choice([*"++-**/", *more])

    def _arithmetic(self, type_, depth):
        return self._binary(self.symbol(type_), type_, depth)

    def _unary(self, type_, depth):
        x = self.make(type_, depth)
        symbol = "!" if type_.scalar == "bool" else self._rng.choice("-~")
        symbol = "-" if type_.scalar in FLOATS else symbol
        if type_.lanes == 1 and symbol != "!":
            type_ = Type(values.promoted(type_.scalar))

        def model(state, v):
            return operators.unary(state, symbol, v.astype(type_.dtype))

        return Expression(type_, f"({symbol}{{}})", model, (x,))

    def _test(self, type_, depth):
        kind = self._rng.random()
        if kind < 0.15:
            return binary(self._rng.choice(["&&", "||"]), *self._operands(type_, depth, 2))
        if kind < 0.25 and (lanes := self._rng.choice(self._lanes)) > 1:
            name = self._rng.choice(["all", "any"])
            x = self.make(Type("bool", lanes), depth)
            return call(BOOL, name, lambda _, v: getattr(v, name)(1, keepdims=True), x)
        compared = self.any_type(type_.lanes, (*INTEGERS, *FLOATS))
        if kind < 0.4 and compared.scalar in ("half", "float"):
            name, model = self._rng.choice(list(functions.PREDICATES.items()))
            return call(type_, name, model, self.make(compared, depth))
        return self._binary(self._rng.choice(list(operators.COMPARISONS)), compared, depth)

    def _conversion(self, type_, depth):
        among = self._rng.choice([self.scalars, self.scalars, self.scalars, list(DTYPES)])
        return self.make(type_.of(self._rng.choice(among)), depth)

    def _of_size(self, size, among):
        types = [Type(scalar, lanes) for scalar in among for lanes in (1, 2, 4)]
        types = [each for each in types if each.size == size]
        weights = [3 if each.lanes in self._lanes else 1 for each in types]
        return self._rng.choices(types, weights)[0] if types else None

    def _reinterpretation(self, type_, depth):
        source = self._of_size(type_.size, (*INTEGERS, *FLOATS))
        if source and type_.scalar != "bool" and type_.lanes != 3:
            return as_type(self.make(source, depth), type_)

    def _float_bits(self, type_, depth):
        """A computed float's bits as integers, which `make` then widens, narrows or converts."""
        source = self.any_type(among=FLOATS)
        if target := self._of_size(source.size, INTEGERS):
            x = self._arithmetic(source, depth) if self._rng.random() < 0.5 else None
            return as_type(cast(x, source.scalar) if x else self.make(source, depth), target)

    def _choice(self, type_, depth):
        a, b = self._operand(type_, depth), self._operand(type_, depth)
        if self._rng.random() < 0.5:
            condition = self.make(type_.of("bool"), depth + 1)
            return call(type_, "select", lambda _, x, y, c: np.where(c, y, x), a, b, condition)
        operands = self.make(BOOL, depth + 1), a, b
        return Expression(type_, "({} ? {} : {})", lambda _, *xs: np.where(*xs), operands)

    def _lanes_moved(self, type_, depth):
        if type_.lanes > 1 and self._rng.random() < 0.6:
            first = self._rng.randint(1, type_.lanes - 1)
            sizes = self._rng.choice([[first, type_.lanes - first], [1] * type_.lanes])
            parts = [self.make(Type(type_.scalar, each), depth // 2) for each in sizes]
            return call(type_, type_, lambda _, *xs: np.hstack(xs), *parts)
        x = self.make(Type(type_.scalar, self._rng.randint(2, 4)), depth)
        if type_.lanes > 1 or self._rng.random() < 0.5:
            return swizzle(x, self._rng.choices(range(x.type.lanes), k=type_.lanes))
        operands = x, self.index(x.type.lanes)
        return Expression(type_, "{}[{}]", lambda _, v, k: np.take_along_axis(v, k, 1), operands)

    def _function(self, type_, depth):
        if type_.scalar in ("bool", "bfloat"):
            type_ = self.any_type(type_.lanes, (*INTEGERS, "half", "float"))
        table = functions.FLOAT if type_.scalar in FLOATS else functions.INTEGER
        name, (count, model) = self._rng.choice(list(table.items()))
        arguments = self._operands(type_, depth, count)
        if name == "clamp":
            bounds = np.sort(values.sample(self.numbers, type_.dtype, 2))
            arguments = [self.make(type_, depth), *(literal(type_, each) for each in bounds)]
        if name == "absdiff":
            type_ = type_.of("u" + type_.scalar.removeprefix("u"))
        return call(type_, name, model, *arguments)

    def _bit_field(self, type_, depth):
        type_ = type_ if type_.scalar in INTEGERS else self.any_type(type_.lanes, INTEGERS)
        offset = self._rng.randrange(8 * type_.dtype.itemsize)
        count = self._rng.randint(1, 8 * type_.dtype.itemsize - offset)
        name, arity = self._rng.choice([("extract_bits", 1), ("insert_bits", 2)])
        return Expression(
            type_,
            f"{name}({'{}, ' * arity}{offset}, {count})",
            lambda _, *xs: getattr(functions, name)(*xs, offset, count),
            tuple(self._operands(type_, depth, arity)),
        )

    def _scaling(self, type_, depth):
        type_ = self.any_type(type_.lanes, ("half", "float"))
        operands = self.make(type_, depth), self._operand(type_.of("int"), depth)
        return call(type_, "ldexp", functions.ldexp, *operands)

    def _approximation(self, type_, depth):
        name, (count, _, _) = self._rng.choice(list(functions.APPROXIMATE.items()))
        source = self.any_type(type_.lanes, ("half", "float"))
        if source.scalar == "half" or type_.scalar in ("float", "bool"):
            type_ = type_.of("half")
        return Expression(
            type_,
            f"{type_}({name}({', '.join(['{}'] * count)}))",
            lambda state, *xs: functions.approximate(state, name, type_.dtype, *xs),
            tuple(self._operands(source, depth, count)),
        )
