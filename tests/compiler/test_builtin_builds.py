"""The short cuts that built-in kernels take, and compiling beside other threads and forks."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import numetal as nm
from numetal._compiler import processes
from numetal._compiler.source.pruning import prune
from numetal._compiler.source.tokens import tokenize
from numetal._runtime import builtin, grids
from runtime.support import run_python

pytestmark = pytest.mark.portable

TEXT = """#line 10 "first.metal"
namespace nm {
inline int unused(int x) {
#pragma clang loop unroll(full)
  for (int i = 0; i < 2; ++i) x += only_for_unused(x);
  return x;
}
template <typename T> inline T twice(T x) { return x + x; }
}
inline int trailing(int x) noexcept { return x; }
struct Pair { int a, b; };
inline Pair operator+(Pair p, Pair q) { return Pair{nm::twice(p.a), q.b}; }
constexpr int only_for_unused(int x) { return x; }
inline int only_for_other() { return '}'; }
#line 50 "second.metal"
[[max_total_threads_per_threadgroup(64)]]
kernel void other(device int* x) { *x = only_for_other(); }
kernel void chosen(device Pair* x) { x[0] = x[1] + x[2]; }
"""


def test_only_what_a_kernel_names_is_kept():
    text, _ = prune(TEXT, "chosen")
    assert not any(word in text for word in ("unused", "other", "unroll"))
    assert all(word in text for word in ("T twice", "operator+", "trailing", "void chosen"))
    assert "only_for_other() {" in prune(TEXT, "other")[0]
    assert all(f"void {name}" in prune(TEXT, None)[0] for name in ("other", "chosen"))


def test_the_tokens_that_are_read_keep_their_places():
    text, skipped = prune(TEXT, "chosen")
    read, every = tokenize(text, skipped)[0], tokenize(text)[0]
    assert set(read) < set(every) and "twice" not in [token.text for token in read]
    assert (read[-1].file, read[-1].line) == ("second.metal", 52)


def stored(number, salt):
    """By a kernel that the cache has not seen."""
    text = f"kernel void k(device int* x) {{ *x = {number}; }} // {salt}"
    result = nm.empty(1, nm.int32, device="cpu")
    builtin.kernel_of_text(text, "k").launch(grids.Grid(1, 1), [], [result], [])
    return result.item()


def test_threads_compile_at_once_and_leave_no_process(monkeypatch):
    monkeypatch.delenv("NUMETAL_BUILTIN_TEXTS", raising=False)  # A broken text is not for checking.
    started, start, salt = [], processes._start, time.time_ns()
    monkeypatch.setattr(processes, "_start", lambda c: started.append(start(c)) or started[-1])
    numbers = [1, 1, 2, 3, 4, 2]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(stored, numbers, [salt] * 6)) == numbers
    with pytest.raises(nm.CompileError, match="undeclared"):
        stored("missing", salt)
    assert all(process.returncode is not None for process in started)


def test_a_command_of_the_last_builds_starts_a_step_early(monkeypatch):
    started, start, kind = [], processes._start, object()
    monkeypatch.setattr(processes, "_start", lambda c: started.append(c[-1]) or start(c))

    def build(*names):
        started.clear()
        with processes.starting_early(kind):
            for name in names:
                done = processes.run(("sh", "-c", "cat", name), name.encode(), foreseeable=True)
                assert done.stdout == name.encode()
                started.append(f"{name} done")
        return ", ".join(started)

    assert build("a", "b") == "a, a done, b, b done"
    assert build("a", "b") == "a, b, a done, b done"
    assert build("a", "c") == "a, b, a done, c, c done"
    assert build("a", "c") == "a, a done, c, c done"


def test_a_forked_child_does_not_hold_up_a_compiler():
    result = run_python(
        """
        import os
        from numetal._compiler import processes
        process = processes._start(("cat",))
        alive, parent = os.pipe()
        if os.fork() == 0:
            os.close(parent)
            os._exit(len(os.read(alive, 1)))
        processes._end_input(process)
        print(process.wait(60))
        """,
        nm.device("cpu"),
    )
    assert result.stdout.split() == ["0"]


def test_a_fork_lets_a_compile_in_the_background_start_its_processes():
    result = run_python(
        """
        import os, threading
        from numetal._compiler import processes
        from numetal._runtime import compiling
        forking = threading.Event()
        def load(request):
            forking.wait()
            return processes.run(("cat",), b"compiled").stdout.decode()
        compiling._loaded_or_none = load
        os.register_at_fork(before=forking.set)
        compiling.load_later(print)
        if os.fork() == 0:
            os._exit(0)
        """,
        nm.device("cpu"),
    )
    assert result.stdout.split() == ["compiled"]
