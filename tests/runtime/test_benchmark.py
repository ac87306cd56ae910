"""`nm.benchmark` and `numetal benchmark`. Nothing here judges speed."""

import dataclasses
import itertools
import re
import sys
from importlib.machinery import ModuleSpec
from unittest import mock

import numpy as np
import pytest

import numetal as nm
from machine import has
from numetal.__main__ import main
from numetal._benchmark import libraries, table
from numetal._runtime import timing
from runtime.support import basics, standin_control, timer_stopped

TIME = r"[\d.]+ [mµ]?s"


@pytest.fixture(autouse=True)
def fewest_calls(monkeypatch):
    monkeypatch.setattr(timing, "_BUDGET", 0)
    monkeypatch.setattr(table, "_BUDGET", 0)


def test_each_call_is_waited_for_on_whichever_device_it_uses(sample_device):
    other = nm.device("cpu:discrete" if sample_device.id == "cpu" else "cpu")
    arrays = [nm.zeros(4, nm.int32, device=each) for each in (sample_device, other)]
    completions = []

    def launch(step, *, function):
        assert (step, function) == (1, "its own")
        assert all(each.done() for each in completions)
        completions.extend(basics().increment(values, threads=4) for values in arrays)

    with timer_stopped(sample_device), timer_stopped(other):
        result = nm.benchmark(launch, 1, function="its own")
        assert all(each.done() for each in completions)
    assert arrays[0][0].item() == len(completions) / 2 > 5
    assert 0 < result.minimum <= result.median
    assert result.gpu_time > 0 or not has("GPU timestamps")
    assert re.fullmatch(f"median {TIME}, minimum {TIME}, on the device {TIME}", str(result))


def test_the_first_call_is_left_out_of_the_median_and_the_minimum(monkeypatch):
    clock, costs = mock.Mock(now=0), itertools.chain([1, 9, 3, 2, 50, 4], itertools.repeat(0))
    clock.perf_counter = lambda: clock.now
    monkeypatch.setattr(timing, "time", clock)
    result = nm.benchmark(lambda: setattr(clock, "now", clock.now + next(costs)))
    assert (result.median, result.minimum, result.gpu_time) == (4, 2, 0)


def test_failures_are_raised():
    with pytest.raises(ZeroDivisionError):
        nm.benchmark(lambda: 1 / 0)
    with pytest.raises(TypeError, match=r"not Array; write benchmark\(f, x\)"):
        nm.benchmark(nm.zeros(1))


def test_failed_work_is_not_timed(sample_device):
    values, increment = nm.zeros(4, nm.int32), basics().increment
    increment(values, threads=4).wait()
    with standin_control(sample_device).failing(), pytest.raises(nm.DeviceError, match="failed"):
        nm.benchmark(increment, values, threads=4)


@pytest.fixture
def command(capsys):
    def run(*options):
        status = main(["benchmark", "--power=12", *options])
        printed = capsys.readouterr().out
        lines = printed.split("\n\n")[1].splitlines()
        rows = {row: cells for row, *cells in (re.split(r" {2,}", line) for line in lines)}
        return status, rows, printed

    return run


def test_the_table_has_a_time_in_every_cell(command, monkeypatch):
    monkeypatch.setattr(libraries, "find_spec", lambda _: None)
    status, rows, printed = command("--device", nm.device().id)
    assert (status, rows.pop("")) == (0, ["numetal", "NumPy"])
    assert len(rows) == 10
    for cells in rows.values():
        assert re.fullmatch(rf"{TIME} {TIME} \([\d.]+\)", " ".join(cells))
    assert printed.startswith(nm.device().id) and "MLX is not installed" in printed


def test_a_peers_failure_is_shown_and_the_run_goes_on(command, monkeypatch):
    xp = mock.Mock(wraps=np, __version__="1", exp=np.sin, sort=lambda a: 1 / 0)
    peer = dataclasses.replace(libraries.NUMPY, name="Flawed", xp=xp)
    monkeypatch.setattr(table, "_PEERS", {"Broken": lambda _: [][0], "Flawed": lambda _: peer})
    status, rows, printed = command()
    assert (status, rows["exp"][2], rows["sort"][2]) == (0, "wrong", "failed")
    assert re.match(TIME, rows["a + b on 256"][2])
    for note in ("Broken did not start. IndexError", "Flawed, sort. ZeroDivisionError"):
        assert note in printed


def test_a_wrong_answer_of_ours_is_not_timed_and_fails_the_run(command, monkeypatch):
    monkeypatch.setattr(table, "_PEERS", {})
    monkeypatch.setattr(nm, "exp", lambda a: a + a)
    status, rows, printed = command()
    assert (status, rows["exp"][0]) == (1, "wrong") and "numetal is out by" in printed


def test_a_long_cell_does_not_run_into_its_neighbour(command, monkeypatch):
    monkeypatch.setattr(table, "_seconds", lambda _, library: 0.2 if library.xp is np else 1e-6)
    _, rows, _ = command("--device", "cpu")
    assert rows["a + b"][:2] == ["1.00 µs", "200 ms (200000.00)"]


@pytest.mark.parametrize(("name", "module"), [("MLX", "mlx.core"), ("PyTorch", "torch")])
def test_an_installed_peer_gives_every_answer(command, monkeypatch, name, module):
    pytest.importorskip(module)
    monkeypatch.setattr(table, "_PEERS", {name: table._PEERS[name]})
    _, rows, printed = command("--device", "cpu")
    assert rows.pop("")[2] == name
    assert all(re.match(f"{TIME}|-", cells[2]) for cells in rows.values()), printed


@pytest.fixture
def installed(monkeypatch):
    """Mocks of the peers, since CI has no GPU that they can use."""
    monkeypatch.setattr(libraries, "find_spec", lambda name: ModuleSpec(name, None))
    modules = {name: mock.Mock() for name in ("mlx.core", "torch")}
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    return modules


@pytest.mark.parametrize(
    ("id", "place", "backend"), [("metal:0", "mps", "mps"), ("cuda:1", "cuda:1", "cuda")]
)
def test_pytorch_runs_on_the_same_gpu_and_is_waited_for(installed, id, place, backend):
    torch, library = installed["torch"], libraries.pytorch_on(mock.Mock(id=id))
    library.contender(lambda tensor: tensor, library.put("data")).median_seconds(0)
    torch.tensor.assert_called_once_with("data", device=place)
    assert getattr(torch, backend).synchronize.call_count == 6


def test_mlx_runs_on_the_gpu_if_it_has_one_and_each_result_is_evaluated(installed):
    mx, gpu = installed["mlx.core"], mock.Mock(id="metal:0")
    libraries.mlx_on(gpu).contender(lambda: "result").median_seconds(0)
    mx.Device.assert_called_once_with(mx.gpu, 0)
    assert mx.eval.call_args_list == [mock.call("result")] * 6
    mx.metal.is_available.return_value = False
    with pytest.raises(libraries.Absent, match="no metal device"):
        libraries.mlx_on(gpu)
