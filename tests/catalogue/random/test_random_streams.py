"""Seeds, saved states, spawning, and the module's generator among threads and processes."""

import copy
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numetal as nm
from numetal.random import Generator, RandomState, SeedSequence, default_rng


def next_of(rng):
    return tuple(rng.random(3).tolist())


def test_the_forms_of_one_seed_agree():
    nm.random.seed(nm.asarray(5))
    forms = [
        nm.random,
        RandomState(5),
        RandomState([5]),
        Generator(seed=5),
        default_rng(np.uint8(5)),
    ]
    forms += [
        default_rng(SeedSequence(5)),
        default_rng(nm.asarray([5])),
        default_rng(RandomState(5)),
    ]
    assert {next_of(each) for each in forms} == {next_of(default_rng(5))}
    assert next_of(RandomState([5, 1])) == next_of(RandomState(np.array([5, 1])))
    assert len({next_of(RandomState(seed)) for seed in (5, [5, 0], [5, 0, 0], [5, 0, 2])}) == 4
    assert len({next_of(default_rng(seed)) for seed in (5, [5, 1], 2**100, None, None)}) == 5


@pytest.mark.parametrize("kind", [nm.random.PCG64, nm.random.MT19937, np.random.default_rng])
def test_numpys_generators_give_seeds(kind):
    source = kind(1)
    first, second = next_of(Generator(source)), next_of(Generator(source))
    assert next_of(default_rng(kind(1))) == next_of(RandomState(kind(1))) == first != second
    assert next_of(Generator(bit_generator=kind(2))) != first


def test_a_state_repeats_the_draws():
    for legacy in (True, False):
        nm.random.rand()
        state = pickle.loads(pickle.dumps(nm.random.get_state(legacy)))
        expected, other = next_of(nm.random), RandomState()
        nm.random.set_state(state)
        other.set_state(state)
        assert next_of(nm.random) == next_of(other) == expected
    rng, other = default_rng(), default_rng()
    rng.poisson()
    other.bit_generator.state = json.loads(json.dumps(rng.bit_generator.state))
    assert next_of(rng) == next_of(other)


def test_a_bad_state_is_refused_and_changes_nothing():
    rng = RandomState(1)
    ours = rng.get_state(legacy=False)
    for state, message in [
        (np.random.RandomState(0).get_state(), "MT19937.*seed"),
        (np.random.PCG64(0).state, "PCG64.*seed"),
        (ours | {"state": {"key": 1}}, "lacks 'calls'"),
        (ours | {"state": {"key": 1, "calls": -1}}, "uint64"),
    ]:
        with pytest.raises(ValueError, match=message):
            rng.set_state(state)
    assert next_of(rng) == next_of(RandomState(1))


def test_a_copy_goes_on_alone_but_a_bit_generator_is_shared():
    for rng in (default_rng(1), RandomState(1)):
        first = next_of(rng)
        copies = [copy.copy(rng), copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
        assert {next_of(each) for each in copies} == {next_of(rng)} != {first}
    rng, twin = default_rng(1), default_rng(1)
    assert (next_of(Generator(rng.bit_generator)), next_of(rng)) == (next_of(twin), next_of(twin))


def test_spawning_follows_the_seed_sequence():
    rng = default_rng(1)
    children = rng.spawn(2) + pickle.loads(pickle.dumps(rng)).spawn(1)
    expected = [next_of(default_rng(seed)) for seed in SeedSequence(1).spawn(3)]
    assert [next_of(child) for child in children] == expected
    jumps = [next_of(Generator(rng.bit_generator.jumped(count))) for count in (1, 2)]
    assert len({*expected, *jumps, next_of(rng)}) == 6


def test_jumped_streams_spawn_children_of_their_own():
    stream = default_rng(1).bit_generator
    parents = [stream.jumped(1), stream.jumped(2), stream]
    assert len({next_of(Generator(parent.spawn(1)[0])) for parent in parents}) == 3


def test_a_copy_keeps_the_attributes_of_a_subclass():
    class Labelled(Generator):
        pass

    rng = Labelled(1)
    rng.label = "noise"
    twin = copy.deepcopy(rng)
    assert (twin.label, next_of(twin)) == ("noise", next_of(rng))


def test_a_fused_function_draws_anew():
    rng = default_rng(1)
    noisy = nm.fuse(lambda x: x + rng.exponential(x))
    assert len({tuple(noisy(nm.ones(3)).tolist()) for _ in range(4)}) == 4


def test_functions_and_methods_pickle_by_their_public_names():
    for function in (nm.random.rand, nm.random.gamma, Generator.poisson, RandomState.poisson):
        assert b"_functions" not in pickle.dumps(function)
        assert pickle.loads(pickle.dumps(function)) is function


def test_the_modules_stream_goes_on_across_devices():
    twin = default_rng(1)
    nm.random.seed(1)
    for name in ("cpu:discrete", "cpu"):
        with nm.device(name):
            draws = nm.random.rand(3)
        assert (draws.device.id, tuple(draws.tolist())) == (name, next_of(twin))


def test_threads_share_out_the_modules_stream():
    twin = default_rng(1)
    nm.random.seed(1)
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(next_of, [nm.random] * 200))
    assert sorted(draws) == sorted(next_of(twin) for _ in range(200))


FORKING = """
import os, numetal as nm

def child_keeps_the_key():
    key = nm.random.get_state()[1].tolist()
    if not (child := os.fork()):
        os._exit(nm.random.get_state()[1].tolist() == key)
    return os.waitpid(child, 0)[1] != 0

print(child_keeps_the_key(), nm.random.seed(1), child_keeps_the_key())
"""


def test_a_forked_child_has_its_own_stream_unless_there_was_a_seed():
    printed = subprocess.check_output([sys.executable, "-c", FORKING], text=True)
    assert printed.split() == ["False", "None", "True"]
