"""Keeps a forked child from holding a compiler's input open, which would make that wait for more.

The package imports this at once, because handlers run before a fork in reverse order. So one that a
higher layer registers, to wait for a compile, runs before the lock is taken.
"""

import os
import threading
from typing import IO

# Held while a pipe is made or closed.
lock = threading.RLock()
open_inputs: set[IO[bytes]] = set()


def _close_in_child() -> None:
    while open_inputs:
        open_inputs.pop().close()
    lock.release()


os.register_at_fork(
    before=lock.acquire, after_in_parent=lock.release, after_in_child=_close_in_child
)
