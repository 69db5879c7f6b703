"""What a command says: results on standard output, and all else on standard error."""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from activebasis.errors import InputWarning
from activebasis.progress import listening

COMPILING = "Compiling for this computer. This happens once for each kind of job and image."
noted: set[str] = set()


def complain(message: str, level: str = "error") -> None:
    """Print one line on standard error."""
    print(f"{level}:", " ".join(message.splitlines()), file=sys.stderr)


def print_counts(counts: Mapping[str, int]) -> None:
    """Print a line for each name and its count."""
    width = max(map(len, counts), default=0)
    for name, count in counts.items():
        print(f"  {name:<{width}}  {count:>6,}")


def note_once(note: str) -> None:
    """Print a note, unless this run already has."""
    if note not in noted:
        noted.add(note)
        complain(note, "note")


@contextmanager
def notes() -> Iterator[None]:
    """Print each warning about the input as a note."""

    def show(message: Warning | str, category: type[Warning], *more: Any, **named: Any) -> None:
        if issubclass(category, InputWarning):
            note_once(str(message))
        else:
            usual(message, category, *more, **named)

    with warnings.catch_warnings(action="always", category=InputWarning):
        usual, warnings.showwarning = warnings.showwarning, show
        yield


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show a bar for each stage of the work under way, if there is a terminal to show it on."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}

    def show(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)
        if done == total:
            bars.remove_task(tasks.pop(stage))

    compiling, depth = bars.add_task("Compiling", total=None, visible=False), 0

    def show_compiling(change: int) -> None:
        """Count the kernels. Numba compiles one at a time, and within it those that it calls."""
        nonlocal depth
        depth += change
        bars.update(compiling, visible=depth > 0, advance=depth == 0)

    with bars, listening(show), _on_compiling(show_compiling):
        yield


def compile_notice() -> AbstractContextManager[object]:
    """Explain the wait, once, if Numba compiles a kernel that it finds in no cache."""
    say_once = cache(lambda: print(COMPILING, file=sys.stderr))
    return _on_compiling(lambda _: say_once())


@contextmanager
def _on_compiling(tell: Callable[[int], object]) -> Iterator[None]:
    """Tell 1 when Numba begins to compile a function, and -1 when it is done."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        on_start, on_end = staticmethod(lambda _: tell(1)), staticmethod(lambda _: tell(-1))

    with event.install_listener("numba:compile", Listener()):
        yield
