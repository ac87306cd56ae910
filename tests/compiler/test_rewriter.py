"""Properties of the token rewriter, which need no compiler."""

import random
import re

import pytest

from compiler.support import THOROUGH
from compiler.test_language import CONSTANTS, TEMPLATES
from numetal import CompileError
from numetal._compiler.source.rewrite import Translation
from numetal._compiler.source.tokens import tokenize

pytestmark = pytest.mark.portable

METHODS = """
struct S { int a [[id(1)]], b[2]; S() thread : a{1} {} S() device {} union { int c; };
  template <int N> int f(int b) const device { return a + this->c + f<N>(b); }
  int operator()() threadgroup; };
int S::operator()() threadgroup { return a; }
kernel void g(device S* s, constant int (&n)[2]) { threadgroup vec<int, 2> x[4], *p = x, y = 1; }
"""
SEEDS = [re.sub(r"#define.*\n.*\n.*", "", TEMPLATES), CONSTANTS, METHODS]
WORDS = sorted({token.text for seed in SEEDS for token in tokenize(seed)[0]})
STRAYS = [
    '"',
    "'",
    "/*",
    "//",
    "\n#",
    "\n#line 7\n",
    "\\",
    'R"(',
    "é",
    "\0",
    "[[",
    "]]",
    "{}",
    "()",
]
ROUNDS = 100_000 if THOROUGH else 1500


def rewritten(text):
    translation = Translation(text, *tokenize(text), builtin=False)
    return translation.source(translation.kernels), list(translation.kernels)


def test_damaged_sources_are_rewritten_or_refused():
    rng, outcomes = random.Random(0), set()
    for _ in range(ROUNDS):
        words = [token.text for token in tokenize(rng.choice(SEEDS))[0]]
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(words))
            inserted = rng.choices(rng.choice([WORDS, WORDS, STRAYS]), k=rng.randint(0, 2))
            words[at : at + rng.randint(0, 2)] = inserted
        try:
            rewritten(" ".join(words))
            outcomes.add("rewritten")
        except CompileError as error:
            assert error.line is not None
            outcomes.add("refused")
    assert outcomes == {"rewritten", "refused"}


@pytest.mark.parametrize("seed", SEEDS, ids=["templates", "constants", "methods"])
def test_spacing_and_comments_change_nothing(seed):
    def essence(text):
        output, names = rewritten(text)
        return [token.text for token in tokenize(output)[0]], names

    rng, expected = random.Random(1), essence(seed)
    gaps = [" ", "\t", "\n", " /* kernel ]] { */ ", ' // threadgroup " \n']
    for _ in range(30):
        text = "".join(token.text + rng.choice(gaps) for token in tokenize(seed)[0])
        assert essence(text) == expected


@pytest.mark.parametrize("seed", SEEDS, ids=["templates", "constants", "methods"])
def test_statements_keep_their_lines_and_columns(seed):
    def places(text):
        tokens = tokenize(text)[0]
        return {(t.text, t.line, t.column) for t in tokens if t.text in ("return", "sizeof", "?")}

    assert places(seed) and places(seed) <= places(rewritten(seed)[0])
