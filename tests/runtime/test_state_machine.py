"""Random programs over every kind of host and device access, against a NumPy model."""

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import numetal as nm
from deferred.modes import running
from runtime.support import STORAGES, basics, timer_stopped

pytestmark = pytest.mark.filterwarnings("ignore:a live NumPy view")

SIZE = 96
SLOTS = 3
slots = st.integers(0, SLOTS - 1)
starts = st.integers(0, SIZE // 2)
lengths = st.integers(1, SIZE // 2)
values = st.integers(0, 999)


class Coherence(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.arrays, self.models = [None] * SLOTS, [None] * SLOTS
        # Pairs of host memory and the part of a model that it must always equal.
        self.views = []
        # Pairs of a result, which may be pending, and the values that it must turn out to have.
        self.results = []
        for slot, storage in enumerate(STORAGES):
            self.replace(slot, storage, slot)

    def pick(self, slot, start, length):
        return self.arrays[slot][start : start + length], self.models[slot][start : start + length]

    @rule(slot=slots, kind=st.sampled_from([*STORAGES, "managed", "adopted", "plain"]), seed=values)
    def replace(self, slot, kind, seed):
        self.arrays[slot] = None
        self.models[slot] = np.arange(SIZE, dtype=np.int32) + seed
        data = self.models[slot].copy()
        if kind in STORAGES:
            self.arrays[slot] = nm.asarray(data, storage=kind)
            return
        adopt = kind == "adopted" and nm.device()._traits.wraps_host_memory
        self.arrays[slot] = nm.asarray(data, copy=False) if adopt else data
        self.views.append((data, self.models[slot]))

    @rule(slot=slots, storage=st.sampled_from(STORAGES))
    def replace_with_zeros(self, slot, storage):
        self.arrays[slot] = None
        self.arrays[slot] = nm.zeros(SIZE, nm.int32, storage=storage)
        self.models[slot] = np.zeros(SIZE, np.int32)

    @rule(slot=slots, start=starts, length=lengths)
    def increment(self, slot, start, length):
        array, model = self.pick(slot, start, length)
        basics().increment(array, threads=length)
        model += 1

    @rule(source=slots, to=slots, start=starts, other_start=starts, length=lengths)
    def accumulate(self, source, to, start, other_start, length):
        from_array, from_model = self.pick(source, start, length)
        to_array, to_model = self.pick(to, other_start, length)
        if source == to and 0 < abs(start - other_start) < length:
            with pytest.raises(nm.ArgumentError, match="overlap"):
                basics().accumulate(from_array, to_array, threads=length)
            return
        basics().accumulate(from_array, to_array, threads=length)
        to_model[:] = (to_model + from_model) % 9973

    @rule(slot=slots, start=starts, length=lengths, writable=st.booleans())
    def take_view(self, slot, start, length, writable):
        array, model = self.pick(slot, start, length)
        if isinstance(array, nm.Array) and array.storage != "private":
            self.views.append((array.numpy(writable=writable), model))

    @rule(which=values, index=values, value=values)
    def write_through_view(self, which, index, value):
        if self.views:
            view, model = self.views[which % len(self.views)]
            if view.flags.writeable:
                view[index % len(view)] = model[index % len(view)] = value

    @rule(slot=slots, start=starts, length=lengths, value=values)
    def write_through_brief_view(self, slot, start, length, value):
        array, model = self.pick(slot, start, length)
        if getattr(array, "storage", None) != "private":
            np.asarray(array)[:] = model[:] = value

    @rule(which=values)
    def drop_view(self, which):
        if self.views:
            del self.views[which % len(self.views)]

    @rule(slot=slots, start=starts, length=lengths)
    def copy_out(self, slot, start, length):
        array, model = self.pick(slot, start, length)
        assert np.array(array).tolist() == model.tolist()

    @rule(slot=slots, start=starts, length=lengths, value=values)
    def compute(self, slot, start, length, value):
        array, model = self.pick(slot, start, length)
        self.results.append((nm.bitwise_xor(array, value), model ^ value))

    @rule(source=slots, to=slots)
    def replace_with_a_copy(self, source, to):
        self.arrays[to], self.models[to] = nm.array(self.arrays[source]), self.models[source].copy()

    @rule(slot=slots, value=values)
    def update_whole(self, slot, value):
        self.arrays[slot][...] = nm.bitwise_xor(self.arrays[slot], value)
        self.models[slot] ^= value

    @rule(which=values, slot=slots, start=starts)
    def store_result(self, which, slot, start):
        if self.results:
            result, expected = self.results[which % len(self.results)]
            array, model = self.pick(slot, start, len(result))
            array[...], model[...] = result, expected

    @rule(which=values)
    def read_result(self, which):
        if self.results:
            result, expected = self.results.pop(which % len(self.results))
            assert result.tolist() == expected.tolist()

    @invariant()
    def live_views_are_true(self):
        for view, model in self.views:
            assert view.tolist() == model.tolist()

    def teardown(self):
        for array, model in [*zip(self.arrays, self.models, strict=True), *self.results]:
            assert np.array(array).tolist() == model.tolist()


def check_programs(device, mode, count):
    with running(mode), timer_stopped(device):
        run_state_machine_as_test(
            Coherence,
            settings=settings(
                max_examples=count,
                stateful_step_count=40,
                derandomize=True,
                database=None,
                deadline=None,
                suppress_health_check=list(HealthCheck),
            ),
        )


def test_random_programs_match_numpy(device):
    check_programs(device, "deferred", 40)


@pytest.mark.parametrize("mode", ["eager", "fused"])
def test_they_do_in_the_other_modes(real_device, mode):
    check_programs(real_device, mode, 15)
