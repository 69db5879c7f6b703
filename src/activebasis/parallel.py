"""Work on many images, or on many parts of one, at once. Results never depend on how."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from typing import TypeVar

import cv2
import joblib
from threadpoolctl import ThreadpoolController

from activebasis.errors import require

Item = TypeVar("Item")
Result = TypeVar("Result")

_asked: ContextVar[int | None] = ContextVar("n_jobs", default=None)
_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


@contextmanager
def jobs(n_jobs: int | None) -> Iterator[None]:
    """Use this many workers: -1 is every core, and None leaves the choice as it was."""
    require(n_jobs != 0, "n_jobs must not be 0: 1 is one thread, and -1 is every core")
    token = _asked.set(n_jobs or _asked.get())
    try:
        with _single_threaded_libraries:
            yield
    finally:
        _asked.reset(token)


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return a function of each item, in order: in threads, or where joblib is configured to."""
    return list(stream(function, items))


def stream(
    function: Callable[[Item], Result], items: Iterable[Item], *, ordered: bool = True
) -> Iterator[Result]:
    """Yield what `each` returns, as it becomes ready."""
    items = list(items)
    if len(items) < 2 or _in_worker.get():  # A lone item keeps the threads for its own parts.
        return map(function, items)
    return_as = "generator" if ordered else "generator_unordered"
    run = joblib.Parallel(_n_jobs(), prefer="threads", return_as=return_as, batch_size=1)
    # Dask would keep a large argument on one worker only, and lose it if that worker died.
    calls = (joblib.delayed(partial(_as_worker, function, item))() for item in items)
    results: Iterator[Result] = run(calls)
    return results


def each_thread(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return a function of each item, in order, always in this process's threads."""
    items = list(items)
    threads = 1 if len(items) < 2 or _in_worker.get() else _threads(_n_jobs())
    if threads == 1:
        return list(map(function, items))
    return list(_pool(threads, os.getpid()).map(partial(_as_worker, function), items))


def _as_worker(function: Callable[[Item], Result], item: Item) -> Result:
    token = _in_worker.set(True)
    try:
        with _single_threaded_libraries:
            return function(item)
    finally:
        _in_worker.reset(token)


def _n_jobs() -> int:
    return _asked.get() or joblib.parallel.get_active_backend()[1] or -1


@cache
def _threads(n_jobs: int) -> int:
    return n_jobs if n_jobs > 0 else max(int(joblib.cpu_count()) + 1 + n_jobs, 1)


@lru_cache(maxsize=4)
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Keep threads between calls. A forked process inherits none, so it gets a pool of its own."""
    return ThreadPoolExecutor(threads, thread_name_prefix="activebasis")


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> ThreadpoolController:
    """Look for BLAS libraries, which takes milliseconds, only after something was imported."""
    return ThreadpoolController()


class _SingleThreadedLibraries:
    """Holds OpenCV and BLAS to one thread each, for as long as any thread is inside."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.inside = 0
        self.undo = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.inside:
                self.undo.enter_context(_libraries(len(sys.modules)).limit(limits=1))
                self.undo.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)
            self.inside += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.inside -= 1
            if not self.inside:
                self.undo.close()


_single_threaded_libraries = _SingleThreadedLibraries()
