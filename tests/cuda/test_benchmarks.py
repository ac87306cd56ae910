"""The benchmark runs and can fail. Nothing here judges speed."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def repository_on_path(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])


def test_it_writes_a_table_json_and_a_chart(tmp_path):
    from benchmarks.__main__ import main

    rows = ["a + b", "float64: a + b", "kernel: tree reduction", "raw launch", "loop of c = a + b"]
    assert main([*rows, "--power=12", "--seconds=0", f"--out={tmp_path}"]) == 0

    (saved,) = tmp_path.glob("*.json")
    results = json.loads(saved.read_text())["rows"]
    assert list(results) == rows
    assert results["a + b"]["comparisons"][0]["ratio"] > 0
    assert all(results["loop of c = a + b"]["claims"].values())
    assert all(f"| {row} |" in saved.with_suffix(".md").read_text() for row in rows)
    assert "a + b" in "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())


def test_a_wrong_answer_fails_the_run_and_is_not_timed(tmp_path, monkeypatch, capsys):
    from benchmarks.__main__ import main

    monkeypatch.setattr("numetal.exp", lambda a: a + a)
    assert main(["exp", "--power=12", "--seconds=0", f"--out={tmp_path}"]) == 1
    printed = capsys.readouterr()
    assert "numetal is out by" in printed.err
    assert "| exp |" not in printed.out


@pytest.mark.portable  # Metal may have no peer for a single call.
def test_whole_programs_have_a_table_and_a_panel_of_their_own(tmp_path):
    from benchmarks.__main__ import main

    rows = ["program: heat, with slices", "program: small time loop", "sum over axis 0"]
    assert main([*rows, "--power=12", "--seconds=0", f"--out={tmp_path}"]) == 0

    (saved,) = tmp_path.glob("*.json")
    results = json.loads(saved.read_text())
    heat, loop = (results["rows"][row]["comparisons"][0] for row in rows[:2])
    mean = results["geometric_means"][heat["peer"]]
    assert mean == pytest.approx((heat["ratio"] * loop["ratio"]) ** 0.5)
    programs, calls = saved.with_suffix(".md").read_text().split("| Work |")
    assert programs.count(f"within {heat['peer']}'s") == 2
    assert f"{mean:.2f}" in programs
    assert "| sum over axis 0 |" in calls
    chart = "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert chart.index("Whole programs") < chart.index("Single calls")


def test_the_chart_shows_the_faster_of_two_libraries(tmp_path):
    from benchmarks import report
    from benchmarks.harness import Result

    seconds = {"numetal": 4.0, "CuPy": 6.0, "PyTorch": 3.0, "copy bandwidth": 1.0}
    setting = {"device": "cuda:0", "hardware": "", "versions": {"CuPy": "", "PyTorch": ""}}
    report.write_json(tmp_path / "run.json", setting, {"unique": Result(seconds)})
    report.draw_chart(tmp_path / "chart.svg", [tmp_path / "run.json"])
    chart = "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert "unique (PyTorch)" in chart and "0.75" in chart


def test_the_mean_against_jax_leaves_out_small_programs():
    from benchmarks.harness import Result
    from benchmarks.report import geometric_means

    results = [
        Result({"numetal": 1, "CuPy": 2, "JAX": 0.5}, ["CuPy"], program_elements=2**24),
        Result({"numetal": 1, "CuPy": 8, "JAX": 100}, ["CuPy"], program_elements=1000),
        Result({"numetal": 1, "CuPy": 100}, ["CuPy"]),
    ]
    assert geometric_means(results) == pytest.approx({"CuPy": 4, "JAX": 0.5})


def test_a_program_with_a_wrong_answer_fails_the_run(tmp_path, monkeypatch, capsys):
    from benchmarks.__main__ import main

    monkeypatch.setattr("numetal.exp", lambda a: a + a)
    assert main(["program: softmax", "--power=12", "--seconds=0", f"--out={tmp_path}"]) == 1
    assert "numetal is out by" in capsys.readouterr().err


@pytest.mark.parametrize("tolerance", [0, 1e-3])
@pytest.mark.parametrize("got", [[1, np.nan], [1, 2.1], [1], [[1, 2]]])
def test_the_check_refuses(got, tolerance):
    from numetal._benchmark.contenders import WrongAnswer, check

    with pytest.raises(WrongAnswer):
        check("it", np.array(got), np.array([1.0, 2.0]), tolerance)
