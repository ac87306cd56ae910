"""Holds the built-in and generated kernels to C++14, MSL 3.0 and the checks that a user's get.

    NUMETAL_BUILTIN_TEXTS=FOLDER make test test-sweeps
    python tests/mac/check_builtin_kernels.py FOLDER

At run time these kernels skip the checks, and the front end takes later C++ and MSL than the
compiler of macOS 13 does. Here every warning is an error, and so is a file or a kernel of
metal/kernels/ that is in none of the texts, and memory that is taken for `bool`.
"""

import re
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from numetal import CompileError
from numetal._compiler.clang.syntax_tree import DUMP_FLAGS, SyntaxTree
from numetal._compiler.compiler import Compiler
from numetal._compiler.reflection.signature import Reflection
from numetal._compiler.source.rewrite import Translation
from numetal._compiler.source.tokens import Token, tokenize
from numetal._compiler.types import Source, Type

KERNELS = Path(__file__).parents[2] / "metal" / "kernels"

# The standard library is C++23, so -std=c++14 cannot be had. Clang warns of most of the difference.
_LATER_CXX_FLAGS = tuple(f"-Wpre-c++{year}-compat-pedantic" for year in (17, 20, 23, 26))
_HEXADECIMAL_FLOAT = "hexadecimal floating literals"  # MSL has these.
# The tests plant each kind of node here and in _CASTS, and so fail if the dump's format changes.
_LATER_NODES = {
    "LambdaExpr": "a lambda needs MSL 3.2",
    "CXXRewrittenBinaryOperator": "only C++20 derives this operator from another; define it",
}
_LATER_ATTRIBUTES = {"fallthrough", "likely", "maybe_unused", "nodiscard", "unlikely"}
_LATER_NAMES = {
    "3.1": re.compile(r"(?:packed_|simdgroup_)?bfloat(?:[234]|8x8)?|[\d.][\d.e+-]*bf|nextafter"),
    "3.2": re.compile(
        r"atomic_thread_fence|coherent|memory_order_seq_cst|os_log\w*|thread_scope\w*"
    ),
    "4.0": re.compile(r"required_threads_per_threadgroup|user_annotation"),
}
_LATER_PRAGMA = re.compile(r"\s*#\s*pragma\s+METAL\s+fp\s+math_mode")
_CASTS = ("CXXReinterpretCastExpr", "CStyleCastExpr")
_POINTER_TO_BOOLS = re.compile(r"\bbool[234]?\b[^']*\*'")
_NO_BOOLS = "an array's bool may be any byte, and loading one above 1 is undefined; use bool_byte"
_RESERVED_NAME = re.compile(r"\b__(?!attribute__|restrict|VA_ARGS__)\w+")


@dataclass
class Verdict:
    faults: list[str] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    kernels: set[tuple[str, int]] = field(default_factory=set)  # The file and line of each name.


def _later_words(translation: Translation, tokens: list[Token]) -> Iterator[tuple[Token, str]]:
    """`tokens` are with macros expanded."""
    for i, (before, token) in enumerate(zip(tokens[:1] + tokens, tokens, strict=False)):
        # nm::float64 has a `nextafter` of its own, which is declared and then called so.
        is_ours = before.text == "float64" or (before.text == "::" and tokens[i - 2].text == "nm")
        for version, names in _LATER_NAMES.items():
            if names.fullmatch(token.text.lower()) and not is_ours:
                yield token, f"'{token.text}' needs MSL {version}"
        if before.text == "[" and token.text in _LATER_ATTRIBUTES:
            yield token, f"[[{token.text}]] is not in C++14"
    outline = translation.outline
    for function, _ in outline.all_declarations():
        if function.parameters is not None:
            for i in outline.walk(function.parameters + 1, outline.partner[function.parameters]):
                if outline.text(i) == "auto":
                    yield outline.tokens[i], "an 'auto' parameter needs C++20"
    for variable in translation.scope_variables:
        yield variable.parameter.token, "an input or a binding at program scope needs MSL 3.1"


def _written_faults(text: str) -> Iterator[tuple[Token, str]]:
    """What preprocessing would hide, such as a branch on __METAL_VERSION__."""
    tokens, directives = tokenize(text)
    for token in tokens + directives:
        if found := _RESERVED_NAME.search(token.text.partition("//")[0]):
            yield token, f"'{found[0]}' differs between compilers, and one text serves them all"
        elif _LATER_PRAGMA.match(token.text):
            yield token, "this pragma needs MSL 3.2"


def _holds_bool(type_: Type) -> bool:
    parts = [member["type"] for member in type_.get("members", [])]
    parts += [type_["element"]] if "element" in type_ else []
    return type_.get("scalar") == "bool" or any(map(_holds_bool, parts))


def _bool_parameters(compiler: Compiler) -> Iterator[tuple[Token, str]]:
    translation = compiler._translation
    module = compiler._whole or compiler._compile(translation.kernels, None)
    for kernel in translation.kernels.values():
        for binding in Reflection(module, translation, kernel).signature:
            if _holds_bool(binding["type"]):
                yield kernel.token, f"'{binding['name']}': {_NO_BOOLS}"


def _dialect_faults(compiler: Compiler, text: str) -> list[str]:
    translation = compiler._translation
    action = (*DUMP_FLAGS, *_LATER_CXX_FLAGS)
    whole = translation.source(translation.kernels)
    dump, log = compiler._repairs.compile_msl(whole, compiler._flags, action)
    faults = [*_later_words(translation, compiler._tokens), *_written_faults(text)]
    tree = SyntaxTree(dump, {token.file for token in compiler._tokens})
    faults += [(tree.place(i), _LATER_NODES[tree.kind(i)]) for i in tree.find(_LATER_NODES)]
    casts = (i for i in tree.find(_CASTS) if _POINTER_TO_BOOLS.search(tree.lines[i]))
    faults += [(tree.place(i), _NO_BOOLS) for i in casts]
    faults += _bool_parameters(compiler)
    log += "".join(token.diagnostic("error", message) + "\n" for token, message in faults)
    return [each for each in compiler._restate(log) if _HEXADECIMAL_FLOAT not in each]


def check(text: str) -> Verdict:
    verdict = Verdict()
    try:
        compiler = Compiler(Source(text), "host", builtin=False)
        verdict.files = {Path(name).name for name in {token.file for token in compiler._tokens}}
        names = (kernel.token for kernel in compiler._translation.kernels.values())
        verdict.kernels = {(Path(name.file).name, name.line) for name in names}
        verdict.faults += compiler.summarize()["warnings"]
        verdict.faults += _dialect_faults(compiler, text)
    except CompileError as error:
        verdict.faults.append(str(error))
    return verdict


def uncovered(verdicts: list[Verdict], folder: Path) -> Iterator[str]:
    files = set().union(*(verdict.files for verdict in verdicts))
    kernels = set().union(*(verdict.kernels for verdict in verdicts))
    for path in sorted(folder.rglob("*.metal")):
        if path.name not in files:
            yield f"{path}: no test compiled this file"
            continue
        tokens = tokenize(path.read_text())[0]
        for keyword, result, name in zip(tokens, tokens[1:], tokens[2:], strict=False):
            is_kernel = (keyword.text, result.text) == ("kernel", "void")
            if is_kernel and (path.name, name.line) not in kernels:
                yield f"{path}:{name.line}: no test compiled the kernel '{name.text}'"


def _is_real_builtin(text: str) -> bool:
    """Tests pass sources of their own off as built in."""
    return '"<generated>"' in text


def main(folder: Path) -> None:
    texts = {path: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.metal"))}
    paths = [path for path, text in texts.items() if _is_real_builtin(text)]
    if not paths:
        sys.exit(f"{folder} has no texts. Run the tests with NUMETAL_BUILTIN_TEXTS set to it")
    with ProcessPoolExecutor() as pool:
        verdicts = list(pool.map(check, map(texts.get, paths)))
    # A fault in a header appears in hundreds of texts, so name only one of them.
    examples = {f: path for path, each in zip(paths, verdicts, strict=True) for f in each.faults}
    faults = [f"{fault}\n(as in {path})" for fault, path in examples.items()]
    if faults := faults + list(uncovered(verdicts, KERNELS)):
        sys.exit("\n".join(faults))
    print(f"Checked {len(paths)} texts, which cover every file and kernel in {KERNELS}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
