"""numetal's interface, with NumPy behind it. Every call goes through `Model.call`."""

import functools
import operator

import numpy as np

import numetal as nm
from differential import differences
from differential.differences import require

_OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "matmul": "matmul",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "left_shift",
    "rshift": "right_shift",
}
_PLAIN_OPERATORS = {
    "neg": "negative",
    "abs": "absolute",
    "invert": "invert",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
# Their second argument says where, and is no operand. So does the first of `where`.
_INDEXED = {"getitem", "take", "take_along_axis", "repeat", "put_along_axis", "setitem", "add.at"}


def _mapped(change, value):
    if isinstance(value, dict):
        return {key: _mapped(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_mapped(change, item) for item in value)
    return change(value)


def _leaves(value):
    found = []
    _mapped(found.append, value)
    return found


def plain(value):
    return _mapped(lambda x: x.data if isinstance(x, ModelArray) else x, value)


def _is_array(value):
    return isinstance(value, np.ndarray | np.generic)


def has_odd_bools(x):
    return _is_array(x) and x.dtype == bool and (np.asarray(x).view(np.uint8) > 1).any()


def _operands(name, args):
    if name in _INDEXED or name == "where":
        args = args[1:] if name == "where" else (args[0], *args[2:])
    numbers = int | float | complex if name in differences.RULES else ()
    return [x for x in _leaves(args) if _is_array(x) or isinstance(x, numbers)]


class Model:
    """Plays the `numetal` module. Pass axes, dtypes and other options by keyword.

    `leeway` is set by a call whose result may differ from numetal's.
    """

    device = staticmethod(nm.device)

    def __init__(self):
        self.leeway = None

    def call(self, name, function, args, kwargs, updates_first=False):
        given = [x for x in _leaves([args, kwargs]) if isinstance(x, ModelArray)]
        args, kwargs = plain(args), plain(kwargs)
        target = args[0] if updates_first else kwargs.get("out")
        options = kwargs | ({"out": target} if isinstance(target, np.ndarray) else {})
        if name == "add.at":
            options["count"] = np.size(target[args[1]])
        operands = _operands(name, args)
        leeway = differences.leeway_of(name, operands, options)
        odd = any(map(has_odd_bools, operands))

        def prepared(x):
            # NumPy sorts bools by their bytes, and some of its stores overwrite their own source.
            if leeway and has_odd_bools(x):
                return x.view(np.uint8) != 0
            return x.copy() if target is not None and isinstance(x, np.ndarray) else x

        args = [*args[:updates_first], *_mapped(prepared, args[updates_first:])]
        kwargs = {key: x if key == "out" else prepared(x) for key, x in kwargs.items()}
        result = function(*args, **kwargs)
        # Of a byte such as 255, NumPy's scalar keeps only that it is True.
        require(not (odd and name == "getitem" and np.isscalar(result)))
        if result is not target:
            dtypes = [x for x in _leaves([args, kwargs]) if not _is_array(x)]
            narrows = not differences.has_double([*operands, *dtypes])
            result = _mapped(lambda x: self._wrapped(name, x, given, narrows), result)
        written = _leaves(plain(target if result is None else result))
        if leeway and any(_may_differ(x, leeway, odd) for x in written):
            self.leeway = leeway
        return next((x for x in given if x.data is result), result)

    def _wrapped(self, name, result, given, narrows):
        if isinstance(result, bool) or result is None:
            return result
        result = np.int64(result) if isinstance(result, int) else result
        if isinstance(result, np.void) and name == "getitem":
            return ModelArray(self, result)  # Of all NumPy's scalars, only a record is a view.
        for source in given:
            if isinstance(result, np.ndarray) and _owner(result) is _owner(source.data):
                result.flags.writeable = differences.is_writable(result)
                return ModelArray(self, result, source.private)
        return ModelArray(self, differences.as_new_array(result, name, narrows))

    def __getattr__(self, name):
        return _Function(self, name, differences.STAND_INS.get(name) or getattr(np, name))

    def asarray(self, source, *, copy=None, storage=None):
        if copy is False:
            differences.check_adoption(source)
            return ModelArray(self, source[...])
        require(copy or not isinstance(source, ModelArray))
        data = np.asarray(source)
        narrows = not (isinstance(source, ModelArray) or (_is_array(source) and data.ndim))
        return ModelArray(self, differences.as_new_array(data, None, narrows), storage == "private")

    def zeros(self, shape, dtype, *, storage=None):
        return ModelArray(self, np.zeros(shape, dtype), storage == "private")

    def evaluate(self, *arrays):
        pass

    def fuse(self, function):
        return lambda *args: self.call("fuse", function, args, {})


def _owner(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _may_differ(result, leeway, odd_operands):
    if not _is_array(result):
        return False
    parts = differences.real_parts(result)
    if not parts.size:
        return result.dtype.kind == "V" or (odd_operands and result.dtype == bool)
    unusual = ~(abs(parts) >= np.finfo(np.float32).tiny.astype(float))  # NaN too.
    return bool(leeway.relative_error) or (unusual & ((parts != 0) | leeway.zero_signs)).any()


class _Function:
    def __init__(self, model, name, function):
        self._model, self._name, self._function = model, name, function

    def __call__(self, *args, **kwargs):
        stores = self._name in ("copyto", "put_along_axis", "add.at")
        return self._model.call(self._name, self._function, args, kwargs, stores)

    def __getattr__(self, method):
        name = f"{self._name}.at" if method == "at" else self._name
        return _Function(self._model, name, getattr(self._function, method))


class ModelArray:
    """Plays an Array. `data` is an ndarray, or a NumPy scalar."""

    def __init__(self, model, data, private=False):
        self.model, self.data, self.private = model, data, private

    def _call(self, name, function, *others, stores=False):
        return self.model.call(name, function, (self, *others), {}, stores)

    def __getattr__(self, name):
        if name in ("T", "mT", "real", "imag"):
            return self._call(name, operator.attrgetter(name))
        if name in ("item", "tolist", "tobytes", "shape", "dtype") or name.startswith("_"):
            return object.__getattribute__(self if name.startswith("_") else self.data, name)

        def method(data, *args, **kwargs):
            stand_in = differences.STAND_INS.get(name)
            return stand_in(data, **kwargs) if stand_in else getattr(data, name)(*args, **kwargs)

        return lambda *args, **kwargs: self.model.call(name, method, (self, *args), kwargs)

    def __getitem__(self, key):
        return self._call("getitem", operator.getitem, key)

    def __setitem__(self, key, value):
        require(not np.isscalar(self.data))
        target = self
        if not self.data.flags.writeable:
            # It is the part that is written which must not repeat elements.
            target, key = self[key], ...
            require(target.data.ndim and _owner(target.data) is _owner(self.data))
        target._call("setitem", operator.setitem, key, value, stores=True)

    def fill(self, value):
        self[...] = value

    def sort(self, axis):
        self[...] = self.model.sort(self, axis=axis)

    def astype(self, dtype):
        return self.model.call(
            "astype", lambda x, dtype: x.astype(dtype), (self,), {"dtype": dtype}
        )

    def view(self, dtype):
        differences.check_view(self.data, dtype)
        return self._call("view", lambda x: x.view(dtype))

    def numpy(self, writable=True):
        require(not np.isscalar(self.data))
        view = self.data.copy() if self.private else self.data[...]
        view.flags.writeable &= writable
        return view

    def __array__(self, dtype=None, copy=None):
        if copy or np.isscalar(self.data):
            return np.array(self.data, dtype, order="C").copy()  # A record's would be a view.
        return np.asarray(self.numpy(), dtype)

    def __copy__(self):
        return ModelArray(self.model, differences.as_new_array(self.data), self.private)

    def __deepcopy__(self, memo):
        return self.__copy__()

    def __hash__(self):
        return hash(self.data)

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
        function = getattr(self.model, ufunc.__name__)
        return (function if method == "__call__" else getattr(function, method))(*args, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        return getattr(self.model, function.__name__)(*args, **kwargs)


def _operate(self, *others, name, function, stores=False):
    return self._call(name, function, *others, stores=stores and not np.isscalar(self.data))


def _reflect(self, other, name, function):
    return self.model.call(name, function, (other, self), {})


def _define(method, action, name, function, **options):
    bound = functools.partialmethod(action, name=name, function=function, **options)
    setattr(ModelArray, f"__{method}__", bound)


for _key, _name in (_OPERATORS | _PLAIN_OPERATORS).items():
    _define(_key, _operate, _name, getattr(operator, f"__{_key}__"))
for _key, _name in _OPERATORS.items():
    _define(f"r{_key}", _reflect, _name, getattr(operator, f"__{_key}__"))
    _define(f"i{_key}", _operate, _name, getattr(operator, f"__i{_key}__"), stores=True)
