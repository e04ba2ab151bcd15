"""Threads that survive a fork, and waits that Ctrl-C can end."""

import os
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

MOST_THREADS = 4096


def shared_pool() -> ThreadPoolExecutor:
    """It starts threads only as they are needed. A forked child has none of its parent's, and gets its own pool."""
    return _pool(os.getpid())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_THREADS)


def result_of[T](future: Future[T]) -> T:
    """On Windows, Ctrl-C cannot interrupt a wait that has no time limit."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()
