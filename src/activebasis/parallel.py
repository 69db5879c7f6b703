"""Work on many images, or on many parts of one, at once. Results never depend on how."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from numbers import Integral
from typing import Any, Generic, TypeVar

import cv2
from threadpoolctl import ThreadpoolController

from activebasis.errors import require

Item = TypeVar("Item")
Result = TypeVar("Result")

_asked: ContextVar[int | None] = ContextVar("n_jobs", default=None)
_given_up: ContextVar[threading.Event | None] = ContextVar("given_up", default=None)
"""In a worker, what is set once its result is no longer wanted. Elsewhere, None."""
unwanted = threading.Event()
"""While this is set, no thread of the process begins another item."""


class cached(Generic[Result]):  # noqa: N801
    """A `cached_property` without the lock that, in Python 3.11, all objects share."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, owner: object, _: type) -> Result:
        if owner is None:
            return self  # type: ignore[return-value]
        value: Result = vars(owner).setdefault(self.compute.__name__, self.compute(owner))
        return value


@contextmanager
def jobs(n_jobs: int | None) -> Iterator[None]:
    """Use this many workers: -1 is every core, and None leaves the choice as it was."""
    whole = n_jobs is None or isinstance(n_jobs, Integral)
    require(whole, f"n_jobs must be a whole number, not {n_jobs!r}")
    require(n_jobs != 0, "n_jobs must not be 0: 1 is one thread, and -1 is every core")
    token = _asked.set(n_jobs or _asked.get())
    try:
        with _single_threaded_libraries:
            yield
    finally:
        _asked.reset(token)


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return a function of each item, in order: in threads, or where joblib is configured to."""
    with stream(function, items) as results:
        return list(results)


def each_thread(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return a function of each item, in order, always in this process's threads."""
    with _in_threads(function, list(items), ordered=True) as results:
        return list(results)


def stream(
    function: Callable[[Item], Result], items: Iterable[Item], *, ordered: bool = True
) -> AbstractContextManager[Iterator[Result]]:
    """Give what `each` returns, as it becomes ready. Leaving the context gives up the rest."""
    items = list(items)
    backend, _ = _configured(prefer="threads")
    here = _alone(items) or not backend or type(backend).__name__ == "ThreadingBackend"
    return (_in_threads if here else _through_joblib)(function, items, ordered)


@contextmanager
def _in_threads(
    function: Callable[[Item], Result], items: list[Item], ordered: bool
) -> Iterator[Iterator[Result]]:
    """Use threads that Python waits for at exit. It kills joblib's, which aborts inside OpenCV."""
    threads = 1 if _alone(items) else _threads(_n_jobs())
    if threads == 1:
        yield map(partial(_unless_given_up, function), items)
        return
    pool, given_up = _pool(threads, os.getpid()), threading.Event()
    work = partial(_as_worker, function, given_up=given_up)
    try:
        if ordered:
            yield pool.map(work, items)
        else:
            yield map(Future.result, as_completed([pool.submit(work, item) for item in items]))
    finally:
        given_up.set()


@contextmanager
def _through_joblib(
    function: Callable[[Item], Result], items: list[Item], ordered: bool
) -> Iterator[Iterator[Result]]:
    import joblib

    # Dask would keep a large argument on one worker only, and lose it if that worker died.
    tasks = [partial(_as_worker, function, item) for item in items]
    if not joblib.parallel.get_active_backend()[0].supports_return_generator:
        # That is `multiprocessing`, which cannot pickle a local function either.
        wrapped = (joblib.wrap_non_picklable_objects(task, keep_wrapper=False) for task in tasks)
        yield iter(joblib.Parallel(_n_jobs(), batch_size=1)((task, (), {}) for task in wrapped))
        return
    return_as = "generator" if ordered else "generator_unordered"
    run = joblib.Parallel(_n_jobs(), return_as=return_as, batch_size=1)
    results = run(joblib.delayed(task)() for task in tasks)
    try:
        yield results
    finally:
        with warnings.catch_warnings(action="ignore"):  # It advises against stopping early.
            results.close()


def _alone(items: Sized) -> bool:
    """Whether to start no workers: inside one, or for a lone item, whose parts may use them."""
    return len(items) < 2 or _given_up.get() is not None


def _as_worker(
    function: Callable[[Item], Result], item: Item, given_up: threading.Event | None = None
) -> Result:
    token = _given_up.set(given_up or threading.Event())
    try:
        with _single_threaded_libraries:
            return _unless_given_up(function, item)
    finally:
        _given_up.reset(token)


def _unless_given_up(function: Callable[[Item], Result], item: Item) -> Result:
    """Do one item, unless cancelled. After Ctrl-C a thread then ends with its current tile."""
    if unwanted.is_set() or ((given_up := _given_up.get()) and given_up.is_set()):
        raise CancelledError
    return function(item)


def _n_jobs() -> int:
    return _asked.get() or _configured()[1] or -1


def _configured(**hints: str) -> Any:
    """Return joblib's backend and jobs. It is slow to import, and until then nobody has set any."""
    joblib = sys.modules.get("joblib")
    return joblib.parallel.get_active_backend(**hints) if joblib else (None, None)


@cache
def _threads(n_jobs: int) -> int:
    if n_jobs > 0:
        return n_jobs
    import joblib  # It knows a container's share of the cores.

    return max(int(joblib.cpu_count()) + 1 + n_jobs, 1)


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
        self.opencv_threads = 1

    def before_fork(self) -> None:
        """End OpenCV's threads, which start again when needed, and keep other threads out."""
        self.lock.acquire()
        self.opencv_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)

    def after_fork(self) -> None:
        cv2.setNumThreads(self.opencv_threads)
        self.lock.release()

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

if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    # A child would wait for ever for OpenCV's threads, which it lacks.
    os.register_at_fork(
        before=_single_threaded_libraries.before_fork,
        after_in_parent=_single_threaded_libraries.after_fork,
        after_in_child=_single_threaded_libraries.after_fork,
    )
