"""Which compiler is accepted, how to install it, and how long it is kept at a source."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

import numetal as nm
from compiler.support import library, output_of
from numetal._compiler import installation, processes, toolchain
from numetal._compiler.clang import repairs
from numetal._compiler.extras import INSTALL_COMPILER

pytestmark = pytest.mark.portable

ROOT = Path(__file__).parents[2]
SOURCE = "kernel void k(device int* out) { *out = 5; }"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 0.16.2", "is zig 0.16.2, not a release of 0.17"),
        ("echo 0.170.0", "is zig 0.170.0, not"),
        ("echo 0.17.0-dev.12+abc", "is zig 0.17.0-dev.12.abc, not"),
        ("echo 'clang version 22.1.8'", "is not a working zig.*clang version"),
        ("echo 0.17.1; exit 3", "is not a working zig.*status 3"),
        ("true", "is not a working zig"),
        ("exec sleep 60", "does not answer"),
    ],
)
def test_another_compiler_is_refused(tmp_path, monkeypatch, script, message):
    zig = tmp_path / "zig"
    zig.write_text(f"#!/bin/sh\n{script}\n")
    zig.chmod(0o700)
    monkeypatch.setenv("NUMETAL_ZIG", str(zig))
    if "sleep" in script:
        monkeypatch.setattr(toolchain, "_VERSION_SECONDS", 0.05)
    with pytest.raises(nm.DeviceError, match=f"{tmp_path.name}.*{message}.*ziglang.*NUMETAL_ZIG"):
        library(SOURCE, device="cpu")


def test_the_version_is_asked_once_and_only_for_a_compile(tmp_path, monkeypatch):
    commands, start = [], processes._start
    monkeypatch.setattr(processes, "_start", lambda c: commands.append(c[1]) or start(c))
    monkeypatch.setenv("NUMETAL_CACHE_DIR", str(tmp_path / "cache"))
    # Whatever zig would keep for itself would be in these.
    (home := tmp_path / "home").mkdir()
    for name in ("HOME", "XDG_CACHE_HOME", "TMPDIR"):
        monkeypatch.setenv(name, str(home))

    def as_a_new_process():
        commands.clear()
        toolchain._check_version.cache_clear()
        with nm.device("cpu"):
            assert output_of(library(SOURCE).k, 1) == [5]

    as_a_new_process()
    assert commands[0] == "version" and commands.count("version") == 1 and "clang" in commands
    as_a_new_process()
    assert commands == []
    assert list(home.iterdir()) == []


def test_advice_installs_what_the_project_pins():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    assert shlex.split(INSTALL_COMPILER)[2:] == extras["portable"]
    assert extras["portable"] == [f"ziglang=={installation.ZIG_VERSION}.*"]

    pinned = {requirement for extra in extras.values() for requirement in extra}
    allowed = pinned | {f".[{name}]" for name in extras}
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("python/**/*.py")]
    files += (path for path in ROOT.glob("src/**/*") if path.is_file())
    for path in files:
        text = path.read_text()
        assert not re.search(r"numetal\[|pip install numetal", text), path
        for quoted in re.findall(r"pip install((?: '[^']*')+)", text):
            assert set(shlex.split(quoted)) <= allowed, path


def test_a_repair_that_never_helps_is_given_up(monkeypatch):
    attempts = []

    def always_refuse(text, *_):
        attempts.append(text)
        column = text.split("\n")[2].index("x") + 1
        raise nm.CompileError(
            f"file.metal:9:{column}:{{3:{column}-3:{column + 1}}}: error: "
            "cast from 'half' (aka '_Float16') to 'bfloat' is not allowed"
        )

    monkeypatch.setattr(toolchain, "compile_msl", always_refuse)
    mender = repairs.Repairs()
    for _ in range(2):
        attempts.clear()
        with pytest.raises(nm.CompileError, match="split it into simpler statements") as raised:
            mender.compile_msl("first line\nbfloat(x)", (), ())
        assert (raised.value.file, raised.value.line) == ("file.metal", 9)
        assert len(attempts) == 9 and "castable" not in attempts[0]


def test_a_line_is_repaired_for_as_long_as_that_helps():
    # Until one variable has a type, clang says nothing of the next. This takes 40 rounds.
    steps = " ".join(f"STEP(x{i}, x{i + 1})" for i in range(20))
    source = f"""#define STEP(a, b) auto b = bfloat(half(a));
        kernel void k(device int* out) {{ bfloat x0 = bfloat(7); {steps} *out = int(x20); }}"""
    assert output_of(library(source).k, 1) == [7]
