"""A process for the long work, so that the page answers meanwhile and any of it can be stopped."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from activebasis.errors import InputError, InputWarning
from activebasis.progress import Listener, listening

Result = TypeVar("Result")

PATIENCE = 0.05
"""Seconds between looks at whether the work is still wanted."""
DIED = "the work ended abruptly, most likely for want of memory"


class StoppedError(Exception):
    """The work was no longer wanted."""


class DiedError(InputError):
    """The process ended by itself, or met a fault that is not the input's."""


class AwayError(InputError):
    """An image cannot be read just now, which says nothing against an edit on it."""


class Worker:
    """Runs one function at a time. The process is started when it is needed."""

    def __init__(self) -> None:
        self._running: tuple[BaseProcess, Connection] | None = None

    def run(
        self, work: Callable[[], Result], listener: Listener, wanted: Callable[[], bool]
    ) -> Result:
        """Return what a function that can be pickled does, unless it stops being wanted."""
        try:
            connection = self._connection()
            connection.send(work)
            while True:
                if not connection.poll(PATIENCE):
                    if wanted():
                        continue
                    self.stop()
                    raise StoppedError
                news, content = connection.recv()
                if news == "progress":
                    listener(*content)
                elif news == "error":
                    raise content
                else:
                    return content  # type: ignore[no-any-return]
        except (EOFError, OSError):
            self.stop()
            raise DiedError(DIED) from None

    def stop(self) -> None:
        """End the process at once."""
        if self._running:
            (process, connection), self._running = self._running, None
            process.kill()
            process.join()
            connection.close()

    def _connection(self) -> Connection:
        if not (self._running and self._running[0].is_alive()):
            context = multiprocessing.get_context("spawn")  # A fork would copy held locks.
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._running = process, ours
        return self._running[1]


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle.
    warnings.simplefilter("ignore", InputWarning)  # The page shows them with each image.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with listening(lambda *progress: connection.send(("progress", progress))):
        try:
            while True:
                connection.send(_outcome(connection.recv()))
        except (EOFError, OSError):
            return


def _outcome(work: Callable[[], Any]) -> tuple[str, Any]:
    try:
        return "result", work()
    except InputError as error:
        return "error", (AwayError if isinstance(error, AwayError) else InputError)(str(error))
    except Exception as error:  # The page must go on, and say what happened.
        return "error", DiedError(f"the work failed with {type(error).__name__}: {error}")


def _end_with_parent() -> None:
    """End even if the server is killed, so that nothing writes in a folder that is not locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
