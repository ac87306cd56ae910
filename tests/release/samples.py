"""What a release is held to: objects to pickle, and the description of its public names.

This runs on every release, so it uses only what the first one had.
"""

import inspect

import numpy as np

import numetal as nm

NAMESPACES = {"numetal": nm, "numetal.linalg": nm.linalg, "numetal.random": nm.random}
UFUNC_METHODS = ("accumulate", "at", "outer", "reduce")
RECORD = np.dtype([("tag", "u1"), ("weight", "f4")])
SOURCE = """
#include <metal_stdlib>
using namespace metal;
constant int pace [[function_constant(0)]];
kernel void store(device int* out) { out[0] = VALUE; }
kernel void advance(device int* out) { out[0] += pace; }
"""
# Of the members that Python adds to a class, these differ between its versions.
_PYTHON_MEMBERS = {
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__firstlineno__"),
    *("__static_attributes__", "__orig_bases__", "__replace__", "__slots__", "__slotnames__"),
    *("__dict__", "__weakref__", "__doc__", "__module__"),
}


def functions():
    """Every public function and class, by the expression that names it."""
    found = {
        f"{space}.{name}": getattr(module, name)
        for space, module in NAMESPACES.items()
        for name in module.__all__
    }
    return {name: value for name, value in found.items() if callable(value)}


def results():
    """An object of each class that a program gets from a call, and has no public name for."""
    library = nm.Library(SOURCE, defines={"VALUE": 7})
    data = nm.asarray([3, 1, 3], nm.int32)
    with nm.profile() as profile:
        library.store(nm.zeros(1, nm.int32), threads=1)
    return {
        "unique_all": nm.unique_all(data),
        "unique_counts": nm.unique_counts(data),
        "unique_inverse": nm.unique_inverse(data),
        "finfo": nm.finfo(nm.float16),
        "limits": nm.device().limits,
        "stats": nm.device().stats(),
        "parameter": library.store.parameters[0],
        "constant": library.advance.constants[0],
        "profile": profile,
        "event": next(event for event in profile.events if event.kind == "kernel"),
    }


def objects():
    library = nm.Library(SOURCE, defines={"VALUE": 7})
    generator = nm.random.default_rng(5)
    generator.integers(100, size=3)
    return {
        "array": nm.asarray([[1, 2, 3], [4, 5, 6]], nm.int16, storage="private").T,
        "0-d array": nm.asarray(2.5),
        "records": nm.asarray(np.array([(1, 0.5), (2, 1.5)], RECORD)),
        "library": library,
        "kernel": library.store,
        "specialized kernel": library.advance.specialize(pace=2),
        "generator": generator,
        "device": nm.device(),
        "sampler": nm.Sampler("linear", "repeat"),
        "threadgroup memory": nm.ThreadgroupMemory(8),
        "namespace info": nm.__array_namespace_info__(),
        "error": nm.ArgumentError("it does not fit"),
        "fault": nm.KernelFault([nm.Finding("race", "k.metal", 3, "out", ((0, 0, 0),), "a race")]),
        "bound method": nm.asarray([1, 2, 3]).sum,
        "methods": [
            *(nm.add.at, nm.Array.tolist, nm.Array.__getitem__),
            *(nm.Device.synchronize, nm.Kernel.specialize, nm.Texture.numpy, nm.Completion.wait),
            *(nm.Library.__getitem__, nm.random.Generator.normal),
        ],
        "functions": functions(),
        **results(),
    }


def _signature(value):
    """As text. None for what is not callable, or is not ours to keep."""
    # A special method that is written in C++ has only its class to tell where it is from.
    module = getattr(getattr(value, "__objclass__", value), "__module__", None) or ""
    if not callable(value) or not module.startswith("numetal"):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    bare = [each.replace(annotation=each.empty, default=_spelled(each)) for each in parameters]
    return str(inspect.Signature(bare))


def _spelled(parameter):
    default = parameter.default
    is_plain = default is parameter.empty or isinstance(default, int | float | str | tuple | None)
    return default if is_plain else f"<{default}>"


def _members(owner, instance=None):
    inherited = next(base for base in owner.__mro__ if not base.__module__.startswith("numetal"))
    names = {*dir(owner), *getattr(instance, "__dict__", ())} - _PYTHON_MEMBERS
    for name in sorted(names - set(dir(inherited))):
        if not name.startswith("_") or name.endswith("__"):
            yield name, _signature(getattr(owner, name, None))


def interface():
    """Each public name, with its signature if it has one."""
    library = nm.Library(SOURCE, defines={"VALUE": 7})
    instances = {nm.Device: nm.device(), nm.Kernel: library.store}
    instances |= {nm.CompileError: nm.CompileError(""), nm.KernelFault: nm.KernelFault([])}
    found = {}
    for space, module in NAMESPACES.items():
        for name in module.__all__:
            path, value = f"{space}.{name}", getattr(module, name)
            found[path] = _signature(value)
            if isinstance(value, type) and value.__module__.startswith("numetal"):
                members = _members(value, instances.get(value))
                found |= {f"{path}.{member}": signature for member, signature in members}
            for method in UFUNC_METHODS:
                if hasattr(value, method):
                    found[f"{path}.{method}"] = _signature(getattr(value, method))
    for name, result in results().items():
        found |= {f"<{name}>.{member}": text for member, text in _members(type(result), result)}
    return dict(sorted(found.items()))
