"""Each size, offset and number that Python shares with a C++ header, checked by a static_assert.

A table maps a C++ expression to the value that Python takes it to have.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from numetal import CompileError
from numetal._checker import findings, mirror
from numetal._compiler import compiler, toolchain
from numetal._compiler.cpu import loops, regions, slots
from numetal._compiler.instrument import checks, hooks
from numetal._compiler.nvptx import entry
from numetal._compiler.reflection import debug_types, signature
from numetal._compiler.source import constants, kernels
from numetal._compiler.target import find_target
from numetal._runtime import texture
from numetal._runtime.arguments import layout

pytestmark = pytest.mark.portable

SRC = Path(__file__).parents[2] / "src"
WORD = 8  # The IR indexes structs of pointers as arrays of i64.


def offset(struct, member):
    return f"__builtin_offsetof({struct}, {member})"


def size(struct, member):
    return f"sizeof({struct}::{member})"


def numbered(prefix, names):
    return {f"{prefix}{name}": number for number, name in enumerate(names)}


def constant_names(names):
    """`clamp_to_edge` is `kClampToEdge` in C++, and `2d_array` is `k2dArray`."""
    return ["k" + "".join(map(str.capitalize, name.split("_"))) for name in names]


def number_in(ir, pattern):
    """A number that is written straight into the text of some IR."""
    [number] = set(re.findall(pattern, ir))
    return int(number)


def hook_word(name):
    """The byte offset from which an instrumented kernel loads this value."""
    return WORD * number_in(hooks.definitions(4), rf"%{name}\.at = getelementptr i64, .* i64 (\d+)")


def reflection_values():
    kinds, access = debug_types._TEXTURE_KINDS, debug_types._TEXTURE_ACCESS
    handles = ("device int*", "metal::texture2d<float>", "metal::sampler")
    handle_bytes = layout.dtype_of({"kind": "pointer", "size": debug_types._HANDLE_BYTES}).itemsize
    return {
        **dict(zip(constant_names(kinds.values()), kinds, strict=True)),
        **numbered("metal::access::", ["sample", *access[1:]]),
        **{f"address_space<{space} int>": n for n, space in enumerate(signature._SPACES)},
        **{f"sizeof({handle})": debug_types._HANDLE_BYTES for handle in handles},
        **{f"alignof({handle})": debug_types._HANDLE_BYTES for handle in handles},
        size("Launch", "arguments[0]"): handle_bytes,
        "kMaxGroupSize": signature.MAX_GROUP_SIZE,
        "kMaxArguments": sum(kernels.SLOT_COUNTS.values()),
    }


def source_values():
    return {
        **{f"sizeof({name})": bytes_ for name, bytes_ in constants._SCALARS.values()},
        **{f"sizeof({name})": bytes_ for bytes_, name in constants._UNSIGNED_TYPES.items()},
        **{f"__is_class(input::{name})": True for name in kernels.INPUTS},
        "alignof(storage<char>)": compiler._THREADGROUP_ALIGNMENT,
    }


def texture_values():
    """Python passes an encoding or an address mode as its position in a tuple."""
    return {
        **numbered("TextureDescriptor::", constant_names(texture._ENCODINGS)),
        **numbered("SamplerBits::", constant_names(texture._ADDRESS_MODES)),
        **numbered("metal::address::", texture._ADDRESS_MODES),
    }


def cpu_values():
    ir = loops.entry_point("", "", "")
    launch_bytes = number_in(ir, r"dereferenceable\((\d+)\) %launch")
    return {
        offset("Group", "size"): loops._GROUP_SIZE,
        offset("Group", "scratch"): loops._GROUP_SCRATCH,
        offset("Group", "context"): loops._GROUP_CONTEXT,
        size("Group", "size[0]"): number_in(ir, r"%size0\.narrow = load i(\d+)") // 8,
        "sizeof(Group)": number_in(ir, r"dereferenceable\((\d+)\) %group"),
        f"sizeof(Launch) >= {launch_bytes}": True,
        offset("Scratch", "sites"): 0,  # The IR uses the pointer to the Scratch as %sites.
        f"(1 << 8 * {size('Scratch', 'sites[0]')}) - 1": regions.FINISHED,
        "int(kEveryThread)": loops.EVERY_THREAD,
        f"{size('Scratch', 'sites')} / {size('Scratch', 'sites[0]')} % {slots.LANES}": 0,
    }


def checker_values():
    thread_bits = number_in(hooks.definitions(4), r"%above\.thread = lshr i64 \S+ (\d+)")
    return {
        offset("Launch", "observer"): hook_word("hooks"),
        "__builtin_ctz(kMaxGroupSize)": thread_bits,
        **{f"metal::mem_flags::{name}": 1 << n for n, name in findings._BARRIER_FLAGS.items()},
    }


def nvptx_values():
    first = entry._FORMAT_OFFSET
    fields = ("encoding", "channels", "bits", "bgra")
    return {
        "sizeof(Grid)": entry._GRID_BYTES,
        "sizeof(TextureDescriptor)": entry._DESCRIPTOR_BYTES,
        **{offset("TextureDescriptor", name): first + 4 * n for n, name in enumerate(fields)},
        f"(sizeof(TextureDescriptor) - {first}) / 4": entry._FORMAT_FIELDS,
    }


def stdlib_values(target):
    values = reflection_values() | source_values() | texture_values()
    return values | (nvptx_values() if target == "sm_90" else cpu_values() | checker_values())


def extension_values():
    """What Python shares with the headers in src/, which no kernel includes."""
    fields = {"tiles": "tiles", "now": "now", "simd_width": "width", "states": "states"}
    encodings = ["float_" if name == "float" else name for name in texture._ENCODINGS]
    unbound = checks.TAGGED | checks.UNBOUND
    return {
        "kTagged": checks.TAGGED,
        "kRegionShift": checks._REGION_SHIFT,
        "kMaxRegions": checks.MAX_REGIONS,
        # The pointer of an unbound argument must not belong to any region.
        f"{unbound}ul >= kTagged + (1ul * kMaxRegions << kRegionShift)": True,
        **{offset("Hooks", name): WORD * n for n, name in enumerate(hooks.HOOKS)},
        **{offset("Hooks", member): hook_word(name) for member, name in fields.items()},
        **{offset("Hooks::Tile", name): hook_word(name) for name in ("settled", "memory")},
        "sizeof(Hooks::Tile)": WORD * number_in(hooks.definitions(4), r"%tile = .*\[(\d+) x ptr"),
        "sizeof(Stamp)": number_in(hooks.definitions(4), r"%stamp = load volatile i(\d+)") // 8,
        **{f"{space.name.lower()}_memory": space.value for space in mirror.Space},
        **numbered("numetal::PixelFormat::Encoding::", encodings),
        **numbered("numetal::SamplerDescriptor::Address::", texture._ADDRESS_MODES),
    }


def assertions(values):
    return "".join(
        f'static_assert((unsigned long)({expression}) == {value % 2**64}ul, "@{expression}@");\n'
        for expression, value in values.items()
    )


def stdlib_log(values, target):
    text = "using namespace __numetal;\n" + assertions(values)
    try:
        toolchain.compile_msl(text, find_target(target).flags, ("-fsyntax-only", "-ferror-limit=0"))
    except CompileError as error:
        return str(error)
    return ""


def extension_log(values):
    text = '#include "cpu/checker/worker.h"\nusing namespace numetal::checker;\n'
    command = ["c++", "-std=c++20", "-fsyntax-only", "-w", f"-I{SRC}", "-x", "c++", "-"]
    done = subprocess.run(command, input=text + assertions(values), capture_output=True, text=True)
    return done.stderr if done.returncode else ""


def blamed(log):
    return set(re.findall(r"error: .*@(.+)@", log))


TARGETS = pytest.mark.parametrize("target", ["x86-64", "aarch64", "sm_90"])
needs_cxx = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")


@TARGETS
def test_python_agrees_with_the_standard_library(target):
    assert stdlib_log(stdlib_values(target), target) == ""


@TARGETS
def test_every_mismatch_with_the_standard_library_is_found(target):
    wrong = {expression: value + 1 for expression, value in stdlib_values(target).items()}
    assert blamed(stdlib_log(wrong, target)) == set(wrong)


@needs_cxx
def test_python_agrees_with_the_extension():
    assert extension_log(extension_values()) == ""


@needs_cxx
def test_a_mismatch_with_the_extension_is_found(monkeypatch):
    monkeypatch.setattr(checks, "_REGION_SHIFT", 42)
    assert blamed(extension_log(extension_values())) == {"kRegionShift"}
