"""Where a generator's bits come from: seeds, the state, and spawning."""

import os
import threading
from typing import Any

import numpy as np

from numetal._algorithms.random import Counter
from numetal._arrays.array import Array
from numetal._arrays.strides import as_integer
from numetal._registry import public, public_values
from numetal._runtime.host_data import refuse_masked

public_values(
    "numetal.random",
    SeedSequence=np.random.SeedSequence,
    BitGenerator=np.random.BitGenerator,
    MT19937=np.random.MT19937,
    PCG64=np.random.PCG64,
    PCG64DXSM=np.random.PCG64DXSM,
    Philox=np.random.Philox,
    SFC64=np.random.SFC64,
)

ALGORITHM = "Philox4x32"
NUMPYS_GENERATORS = (np.random.BitGenerator, np.random.Generator, np.random.RandomState)
_KEY_STEP = 0xD1342543DE82EF95  # Any odd number would reach every key.
_LOCK = threading.Lock()
# A child must not inherit the lock from a thread that it does not have.
os.register_at_fork(
    before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
)


def host_seed(seed: Any) -> Any:
    """The seed, with Python's numbers in place of Arrays."""
    refuse_masked(seed)
    if isinstance(seed, list | tuple):
        return [host_seed(item) for item in seed]
    return seed.tolist() if isinstance(seed, Array) else seed


def _seed_sequence(seed: Any) -> Any:
    if isinstance(seed, np.random.bit_generator.ISeedSequence):
        return seed
    if isinstance(seed, NUMPYS_GENERATORS):
        source = np.random.Generator(seed) if isinstance(seed, np.random.BitGenerator) else seed
        return np.random.SeedSequence(np.frombuffer(source.bytes(16), "<u4").tolist())
    if isinstance(seed, type):
        raise ValueError(f"{seed.__name__} is a class; pass an instance, or an integer seed")
    return np.random.SeedSequence(host_seed(seed))


def _state_of(counter: Counter) -> dict[str, Any]:
    return {"bit_generator": ALGORITHM, "state": {"key": counter.key, "calls": counter.call}}


class Cursor:
    """A place in a stream: a key, and the number of calls so far. It belongs to no device, and each
    call, from whichever thread, gets a number of its own."""

    def __init__(self, seed: Any) -> None:
        self.restart(seed)

    def restart(self, seed: Any) -> None:
        seeds = _seed_sequence(seed)
        start = Counter(int(seeds.generate_state(1, np.uint64)[0]), 0)
        with _LOCK:
            self.seeds, self.counter, self.is_repeatable = seeds, start, seed is not None

    def move_to(self, counter: Counter) -> None:
        with _LOCK:
            self.counter, self.is_repeatable = counter, True

    def advance(self) -> Counter:
        with _LOCK:
            counter = self.counter
            self.counter = Counter(counter.key, (counter.call + 1) % 2**64)
        return counter


class Seeded:
    """Whatever has a cursor. One that is made from another shares it, but a copy does not."""

    def __init__(self, seed: Any = None) -> None:
        self._cursor: Cursor = seed._cursor if isinstance(seed, Seeded) else Cursor(seed)  # noqa: SLF001

    def __repr__(self) -> str:
        return f"{type(self).__name__}({ALGORITHM})"

    def __getstate__(self) -> dict[str, Any]:
        key, calls = self._cursor.counter
        state = vars(self) | {"_key": key, "_calls": calls, "_seeds": self._cursor.seeds}
        del state["_cursor"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = dict(state)
        counter = Counter(attributes.pop("_key"), attributes.pop("_calls"))
        # The first release kept no seed, so its generators spawn from their key.
        self._cursor = Cursor(attributes.pop("_seeds", counter.key))
        self._cursor.move_to(counter)
        vars(self).update(attributes)  # Those of a subclass.


@public(module="numetal.types")
class BitStream(Seeded):
    """A Generator's `bit_generator`, by which its place in its stream is saved and restored."""

    @property
    def seed_seq(self) -> np.random.SeedSequence:
        """The SeedSequence that it started from."""
        return self._cursor.seeds

    @property
    def state(self) -> dict[str, Any]:
        """A dict of strings and integers. Assign it later to repeat the draws from here."""
        return _state_of(self._cursor.counter)

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        if not isinstance(state, dict):
            raise TypeError(f"a state is a dict, not {type(state).__name__}")
        require_our_state(state.get("bit_generator"))
        try:
            counter = Counter(*(as_integer(state["state"][name]) for name in ("key", "calls")))
        except KeyError as error:
            raise ValueError(f"the state lacks {error}; pass one as it was read") from None
        if not all(0 <= number < 2**64 for number in counter):
            raise ValueError(f"a state's key and calls must fit in uint64, unlike {tuple(counter)}")
        self._cursor.move_to(counter)

    def jumped(self, jumps: int = 1) -> "BitStream":
        """A new stream, which is independent of this one and differs for each number of jumps."""
        key, calls = self._cursor.counter
        key = (key + as_integer(jumps) * _KEY_STEP) % 2**64
        other = BitStream(key)  # With this one's seed, it would spawn the same children.
        other.state = _state_of(Counter(key, calls))
        return other

    def spawn(self, n_children: int) -> list["BitStream"]:
        """New streams, independent of this one and of all that it has spawned."""
        if (count := as_integer(n_children)) < 0:
            raise ValueError(f"n_children must not be negative, but is {count}")
        if not hasattr(self._cursor.seeds, "spawn"):
            raise TypeError("its seed cannot spawn; start from an integer or a SeedSequence")
        with _LOCK:
            children = self._cursor.seeds.spawn(count)
        return [BitStream(child) for child in children]


def require_our_state(algorithm: Any) -> None:
    if algorithm != ALGORITHM:
        raise ValueError(
            f"the state is of {algorithm!r}, but numetal draws from {ALGORITHM!r}; pass a state "
            "that numetal gave, or start from a seed"
        )
