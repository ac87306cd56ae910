"""The kinds of step. Each takes a Writer, and gives one line of Python.

A line makes at most one call that may differ from NumPy's. It names first the value that it writes,
unless that is its `out=`.
"""

import numpy as np

from differential.comparison import NAME
from differential.writer import NoStep, spelled

KINDS = {}
_SYMBOLS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "floor_divide": "//",
    "remainder": "%",
    "power": "**",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "left_shift": "<<",
    "right_shift": ">>",
}
_COMPARISONS = {"equal": "==", "not_equal": "!=", "less": "<", "greater_equal": ">="}
FUSED = {
    "multiply_add": "lambda x, y: x * y + x",
    "larger": "lambda x, y: np.where(x > y, x, y + y)",
    "stencil": "lambda x, y: x[1:] + y[:-1]",
    "total": "lambda x, y: (x + y).max(axis=-1)",
}


def kind(weight):
    def register(function):
        KINDS[function] = weight
        return function

    return register


def _call(w, name, *arguments, out=False):
    """A call that makes a new value, or with `out` may write an old one."""
    call = f"{w.choice(['nm', 'nm', 'np'])}.{name}({', '.join(filter(None, arguments))}"
    if not out or w.chance(0.6):
        return f"{w.new()} = {call})"
    result, near = w.value(f"{call})"), w.value(arguments[0])
    dtype = w.choice(w.theme.computed) if w.rarely(0.2) else result.dtype
    is_ufunc = isinstance(getattr(np, name), np.ufunc) and name not in ("matmul", "vecdot")
    if not is_ufunc and not np.can_cast(result.dtype, dtype):
        raise NoStep
    near = near if isinstance(near, np.ndarray) else None
    target = w.fitted(result.shape, dtype, near=near, host=w.chance(0.1))
    if not NAME.match(target) or np.isscalar(w.value(target)):
        raise NoStep
    where = f", where={w.mask(result.shape)}" if is_ufunc and w.rarely(0.2) else ""
    return f"{call}{where}, out={target})"


@kind(6)
def create(w):
    shape, dtype, storage = w.shape(), w.dtype(), w.storage()
    if w.adopts:
        hosts = w.names(lambda x: (x.shape, x.dtype) == (shape, dtype), host=True)
        if not hosts or w.chance(0.2):
            return f"{w.new('h')} = {w.data(shape, dtype)}"
        return f"{w.new()} = nm.asarray({w.choice(hosts)}, copy=False)"
    if w.chance(0.15):
        return f"{w.new()} = nm.zeros({shape}, {spelled(dtype)}, storage={storage!r})"
    return f"{w.new()} = nm.asarray({w.data(shape, dtype)}, storage={storage!r})"


@kind(1)
def create_on_host(w):
    return f"{w.new('h')} = {w.data(w.shape(), w.dtype())}"


@kind(1.5)
def upload_or_adopt(w):
    options = w.choice(["copy=False", "copy=False", f"storage={w.storage()!r}"])
    return f"{w.new()} = nm.asarray({w.window(w.array(host=True))}, {options})"


@kind(3)
def drop(w):
    return f"del {w.one_of(w.comparison.names)}"


@kind(2)
def copy(w):
    forms = ["{}.copy()", "{}.flatten()", "copy.copy({})", "copy.deepcopy({})"]
    forms += [
        "pickle.loads(pickle.dumps({}))",
        f"nm.asarray({{}}, copy=True, storage={w.storage()!r})",
    ]
    return f"{w.new()} = {w.choice(forms).format(w.window(w.array(scalars=True)))}"


@kind(5)
def index(w):
    a = w.array()
    return f"{w.new()} = {a}[{w.basic_key(w.value(a))}]"


@kind(1)
def index_by_a_result(w):
    """A scalar chooses a view, and a 0-d array a copy."""
    a = w.array(lambda x: x.ndim and x.size)
    place = w.indices(w.value(a).shape[0], (1,)).removesuffix(".tolist()")
    return f"{w.new()} = {a}[{place}[{w.choice(['0', '0, ...'])}]]"


@kind(4)
def view(w):
    a = w.window(w.array())
    x = w.value(a)
    axes = tuple(w.sample(range(x.ndim), x.ndim))
    shape = tuple(x.shape[axis] for axis in axes)
    forms = [f"{a}.T", f"{a}.transpose({axes})", f"{a}.ravel()", f"{a}.squeeze()"]
    forms += [f"{a}.reshape({shape}, order={w.choice('CCF')!r})", f"{a}.reshape(-1)"]
    forms += [f"nm.flip({a}, axis={w.axis(x)})", f"{a}.diagonal({w.randint(-1, 1)})"]
    if x.ndim < w.theme.axes:
        forms += [f"{a}.reshape(2, -1)", f"nm.broadcast_to({a}, {(w.randint(1, 3), *x.shape)})"] * 2
    return f"{w.new()} = {w.choice(forms)}"


@kind(2)
def part(w):
    a = w.array(lambda x: x.dtype.names or x.dtype.kind == "c")
    fields = w.value(a).dtype.names
    suffix = f"[{w.choice(fields)!r}]" if fields else w.choice([".real", ".imag"])
    return f"{w.new()} = {a}{suffix}"


@kind(2)
def reinterpret(w):
    a, dtype = w.array(), w.choice([w.dtype(), w.choice(w.theme.dtypes)])
    x = w.value(a)
    if x.ndim and x.flags.c_contiguous and x.nbytes > 2 * dtype.itemsize and w.chance(0.5):
        start = w.randrange(dtype.itemsize)
        stop = x.nbytes - (x.nbytes - start) % dtype.itemsize
        a += f".reshape(-1).view('uint8')[{start}:{stop}]"
    return f"{w.new()} = {a}.view({spelled(dtype)})"


@kind(1)
def convert(w):
    if not w.theme.varied:
        mask = w.fitted(w.shape(), np.dtype(bool))
        return f"{w.new()} = {mask}.astype({spelled(w.theme.computed[0])})"
    return f"{w.new()} = {w.number_array(scalars=True)}.astype({spelled(w.choice(w.theme.dtypes))})"


@kind(3)
def read(w):
    a = w.window(w.array(scalars=True))
    x = w.value(a)
    forms = [f"np.array({a})", f"{a}.tobytes()"]
    if x.size == 1 and x.dtype.kind in "biufc":
        forms += [f"{a}.item()", f"{a}.tolist()"]
    if np.isscalar(x) and x.dtype.kind in "biufc" and x == x:
        forms += [f"hash({a})"]
    return f"{w.new('h')} = {w.choice(forms)}"


@kind(2.5)
def live_view(w):
    form = w.choice(["np.asarray({})", "{}.numpy()", "{}.numpy(writable=False)"])
    return f"{w.new('h')} = {form.format(w.window(w.array()))}"


@kind(5)
def write_on_host(w):
    """Through a view that is kept, or one that lasts for this line. For choice it changes what the
    last lines read, whose work may still be queued."""
    brief = w.chance(0.4)
    recent = set(NAME.findall(" ".join(w.comparison.lines[-2:]))) & set(w.names())

    def is_in_use(x):
        return any(np.may_share_memory(x, w.value(name)) for name in recent)

    name = w.one_of(w.names(is_in_use, host=not brief) or w.names(host=not brief))
    x = w.value(name)
    key = w.choice(["...", w.basic_key(x)])
    place = w.value(f"{name}[{key}]")
    value = w.data(place.shape, x.dtype)
    return f"np.asarray({name})[{key}] = {value}" if brief else f"{name}[{key}] = {value}"


@kind(6)
def assign(w):
    a = w.array()
    key = w.basic_key(w.value(a))
    place = w.value(f"{a}[{key}]")
    if w.chance(0.1) and not np.isscalar(place):
        return f"nm.copyto({a}[{key}], {w.operand(place, scalars=False)})"
    return f"{a}[{key}] = {w.operand(place)}"


@kind(0.5)
def write_to_a_broadcast(w):
    a = w.array(lambda x: x.size and w.is_computed(x))
    x = w.value(a)
    write = w.choice(["[...] =", "[:] +="])
    return f"nm.broadcast_to({a}, {(2, *x.shape)}){write} {w.scalar(x.dtype)}"


def _fancy(w):
    a = w.number_array(1) if not w.rarely(0.3) else w.window(w.array(lambda x: x.ndim))
    return a, w.fancy_key(w.value(a))


@kind(3)
def gather(w):
    return "{} = {}[{}]".format(w.new(), *_fancy(w))


@kind(4)
def scatter(w):
    a, key = _fancy(w)
    try:
        value = w.operand(w.value(f"{a}[{key}]"))
    except NoStep:
        value = w.scalar(w.value(a).dtype)
    if w.chance(0.25) and w.is_computed(w.value(a)):
        return w.choice([f"{a}[{key}] += {value}", f"np.add.at({a}, np.s_[{key}], {value})"])
    if w.chance(0.3):
        value = w.fitted(w.value(f"{a}[{key}]").shape, w.value(a).dtype, near=w.value(a))
    return f"{a}[{key}] = {value}"


@kind(3)
def unary(w):
    return _call(w, w.function("unary"), w.number_array(scalars=True), out=True)


@kind(8)
def binary(w):
    name, a = w.function("binary"), w.number_array(scalars=True)
    operands = [a, w.operand(w.value(a))][:: w.choice([1, 1, -1])]
    if (symbol := (_SYMBOLS | _COMPARISONS).get(name)) and w.chance(0.4):
        return f"{w.new()} = {operands[0]} {symbol} {operands[1]}"
    return _call(w, name, *operands, out=True)


@kind(8)
def update(w):
    symbol = _SYMBOLS.get(w.function("binary"), "+")
    if w.chance(0.1):
        h = w.window(w.array(w.is_computed, host=True)).removesuffix(".T")
        x = w.value(h)
        return f"{h} {symbol}= {w.fitted(x.shape, x.dtype, near=x)}"
    a = w.number_array(scalars=True).removesuffix(".T")
    return f"{a} {symbol}= {w.operand(w.value(a))}"


@kind(1)
def update_a_kept_scalar(w):
    a = w.array(lambda x: not x.ndim and w.is_computed(x), scalars=True)
    return f"{w.new()} = {a}" if w.chance(0.5) else f"{a} += {w.scalar(w.value(a).dtype)}"


@kind(2)
def ternary(w):
    name, a = w.function("ternary"), w.number_array()
    x = w.value(a)
    if name == "where":
        return _call(w, name, w.mask(x.shape), a, w.operand(x))
    return _call(w, name, a, w.operand(x), w.operand(x), out=True)


@kind(3)
def reduce(w):
    name, a = w.function("reduction"), w.number_array(1)
    axis = w.choice([None, w.axis(w.value(a)), w.axis(w.value(a))])
    keepdims = "keepdims=True" * w.chance(0.2)
    return _call(w, name, a, f"axis={axis}", keepdims, out=name != "count_nonzero")


@kind(2)
def scan(w):
    name, a = w.function("scan"), w.number_array(1)
    return _call(w, name, a, f"axis={w.axis(w.value(a))}", out=name != "diff")


@kind(2)
def sort(w):
    name, a = w.function("sort"), w.number_array(1)
    axis = f"axis={w.axis(w.value(a))}"
    return f"{a}.sort({axis})" if name == "sort" and w.chance(0.5) else _call(w, name, a, axis)


@kind(2)
def search(w):
    name, a = w.function("search"), w.number_array(1)
    if name == "array_equal":
        return f"{w.new('h')} = nm.array_equal({a}, {w.operand(w.value(a), scalars=False)})"
    if name == "searchsorted":
        ordered = f"nm.sort({a}, axis=None)"
        return _call(w, name, ordered, w.number_array(), f"side={w.choice(['left', 'right'])!r}")
    return _call(w, name, a, w.number_array() if name == "isin" else "")


@kind(2)
def product(w):
    name, a = w.function("product"), w.number_array(1)
    x = w.value(a)
    matrix = (x.shape[-1], w.choice(w.theme.extents) % 300)
    shape = {"vecdot": x.shape, "outer": (3,)}.get(name, w.choice([matrix, matrix, matrix[:1]]))
    if np.prod(shape) > 10**5:
        raise NoStep
    b = w.fitted(shape, w.choice(w.theme.computed), near=x, host=w.chance(0.1))
    return _call(w, name, a, b, out=name != "dot")


@kind(2)
def join(w):
    name, a = w.function("join"), w.window(w.array(lambda x: x.ndim))
    x = w.value(a)
    if name == "stack" and x.ndim >= w.theme.axes:
        name = "concatenate"
    parts = [a, *[w.operand(x, scalars=False) for _ in range(w.randint(0, 2))]]
    return _call(w, name, f"[{', '.join(parts)}]", f"axis={w.axis(x)}", out=True)


@kind(2)
def rearrange(w):
    name, a = w.function("rearrangement"), w.number_array(1)
    if name[:3] == "tri" and w.value(a).shape[-1] > 300:
        raise NoStep  # A vector would become a square.
    count, axis = w.randint(0, 3), w.axis(w.value(a))
    mode = w.choice(["constant", "edge", "reflect", "symmetric", "wrap"])
    options = {"roll": f"axis={axis}", "repeat": f"axis={axis}", "pad": f"mode={mode!r}"}
    return _call(
        w, name, a, f"k={count - 1}" if name[:3] == "tri" else str(count), options.get(name)
    )


@kind(2)
def look_up(w):
    name, a = w.function("lookup"), w.number_array(1)
    x = w.value(a)
    axis = w.randrange(x.ndim)
    shape = (3,) if name == "take" else (*x.shape[:axis], 3, *x.shape[axis + 1 :])
    indices = w.indices(x.shape[axis], shape).removesuffix(".tolist()")
    if name == "put_along_axis":
        return f"nm.{name}({a}, {indices}, {w.fitted(shape, x.dtype, near=x)}, axis={axis})"
    return _call(w, name, a, indices, f"axis={axis}", out=name == "take")


@kind(2)
def fuse(w):
    """The function is named once, so that later calls meet its plans."""
    name = w.choice(sorted(FUSED)) if w.theme.varied else "multiply_add"
    if name not in w.comparison.expected:
        return f"{name} = nm.fuse({FUSED[name]})"
    a = w.number_array(1)
    x = w.value(a)
    return f"{w.new()} = {name}({a}, {w.fitted(x.shape, x.dtype, near=x, host=w.chance(0.1))})"


@kind(14)
def repeat(w):
    """An earlier line, on values that look the same and may alias each other in another way."""
    line = w.one_of([line for line in w.comparison.lines[-12:] if not line.startswith("del")])
    made, equals, rest = line.partition(" = ")
    start = f"{w.new(made[0])} = " if equals and NAME.fullmatch(made) else ""

    def lookalike(match):
        x = w.value(match[0])

        def same(y):
            return (type(y), y.shape, y.strides, y.dtype) == (type(x), x.shape, x.strides, x.dtype)

        return w.array(same, host=match[0][0] == "h", scalars=True)

    return start + NAME.sub(lookalike, rest if start else line)


def _difference(w, a):
    """An expression in the shape of `a`, through a temporary."""
    x = w.value(a)
    if x.dtype.kind not in "iuf":
        raise NoStep
    first = w.choice([f"({a} - {w.operand(x)})", f"({a} - {w.operand(x)})", f"{a}.copy()"])
    if x.ndim and w.chance(0.4):
        first = w.choice([f"nm.flip({first})", f"{first}.T.reshape({x.shape})", f"{first}[:1]"])
    return first if w.chance(0.5) else f"({first} - {w.operand(x)})"


def chain(w):
    return f"{w.new()} = {_difference(w, w.number_array())}"


def feed_back(w):
    """A target takes an expression of itself."""
    a = w.array(lambda x: w.is_computed(x) and x.flags.writeable)
    target = f"{a}[{w.choice(['...', w.basic_key(w.value(a))])}]"
    return f"{target} {w.choice(['=', '=', '-='])} {_difference(w, target)}"


def evaluate(w):
    return f"nm.evaluate({', '.join(w.array() for _ in range(w.randint(1, 3)))})"


# The weights that a theme with `chains` has in place of the usual ones.
CHAINS = {chain: 14, feed_back: 8, evaluate: 1, binary: 10, view: 8, index: 8, copy: 4, drop: 5}


def ending(w):
    """Reads every Array. Then overwrites each value and reads again, to show who aliases whom."""

    reads = [f"h0 = np.array({name})" for name in w.comparison.names if name[0] == "a"]
    writable = w.names(lambda x: x.flags.writeable) + w.names(
        lambda x: x.flags.writeable, host=True
    )
    w.shuffle(writable)
    values = [(name, w.value(name)) for name in writable]
    writes = [f"{name}[...] = {w.data(x.shape, x.dtype)}" for name, x in values]
    return [*reads, *writes, *reads, "nm.device().synchronize()"]
