"""Progress reports from long work to whoever listens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the total number of steps."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of this thread's work to a listener."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def steps(stage: str, items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items, and report each as one step of a stage."""
    tell = _listener.get() or (lambda *_: None)
    try:
        for done, item in enumerate(items):
            tell(stage, done, len(items))
            yield item
    finally:
        tell(stage, len(items), len(items))
