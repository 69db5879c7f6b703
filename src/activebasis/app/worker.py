"""A process for the long work, so that the page answers meanwhile and any of it can be stopped."""

import _thread
import gc
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from activebasis.errors import InputError, InputWarning
from activebasis.progress import Listener, listening

Result = TypeVar("Result")

PATIENCE = 0.05
"""Seconds between looks at whether the work is still wanted."""
GRACE = 1.5
"""Seconds that work may go on after it has become useless: about a new worker's start."""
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
        self._running: tuple[BaseProcess, Connection, Connection] | None = None
        self._number = 0

    def run(
        self,
        work: Callable[[], Result],
        listener: Listener,
        wanted: Callable[[], bool],
        *,
        interruptible: bool = False,
    ) -> Result:
        """Return what a function that can be pickled does, unless it stops being wanted.

        Work that is interrupted keeps its process, and so the candidates that a click needs.
        """
        try:
            _, connection, bell = self._started()
            self._number += 1
            connection.send((self._number, work))
            last_wanted = time.monotonic()
            while True:
                if not connection.poll(PATIENCE):
                    if wanted():
                        last_wanted = time.monotonic()
                    elif time.monotonic() - last_wanted > GRACE:
                        self.stop()
                        raise StoppedError
                    elif interruptible:
                        bell.send(self._number)
                    continue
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
            (process, *pipes), self._running = self._running, None
            process.kill()
            process.join()
            for pipe in pipes:
                pipe.close()

    def _started(self) -> tuple[BaseProcess, Connection, Connection]:
        if not (self._running and self._running[0].is_alive()):
            context = multiprocessing.get_context("spawn")  # A fork would copy held locks.
            (connection, bell), theirs = zip(context.Pipe(), context.Pipe(), strict=True)
            process = context.Process(target=_Server(*theirs).run, daemon=True)
            process.start()
            for pipe in theirs:
                pipe.close()
            self._running = process, connection, bell
        return self._running


class _Server:
    """The worker's own side. The bell names the work to interrupt."""

    def __init__(self, connection: Connection, bell: Connection) -> None:
        self.connection, self.bell = connection, bell
        self.working, self.unwanted = 0, -1

    def run(self) -> None:
        signal.signal(signal.SIGINT, self._interrupt)
        warnings.simplefilter("ignore", InputWarning)  # The page shows them with each image.
        gc.set_threshold(100_000)  # Or collecting takes a third of the time on 10,000 marks.
        threading.Thread(target=self._listen, daemon=True).start()
        telling = listening(lambda *progress: self.connection.send(("progress", progress)))
        with telling, suppress(EOFError, OSError):
            while True:
                self.connection.send(self._outcome(*self.connection.recv()))

    def _interrupt(self, *_: object) -> None:
        if self.working == self.unwanted:  # Ctrl-C is the server's to handle.
            self.working = 0
            raise KeyboardInterrupt

    def _outcome(self, number: int, work: Callable[[], Any]) -> tuple[str, Any]:
        try:
            try:
                self.working = number
                return "result", work()
            finally:
                self.working = 0
        except KeyboardInterrupt:
            return "error", StoppedError()
        except InputError as error:
            return "error", (AwayError if isinstance(error, AwayError) else InputError)(str(error))
        except Exception as error:  # The page must go on, and say what happened.
            return "error", DiedError(f"the work failed with {type(error).__name__}: {error}")

    def _listen(self) -> None:
        """End even if the server is killed, so that nothing writes in an unlocked folder."""
        with suppress(EOFError, OSError):
            while True:
                self.unwanted = self.bell.recv()
                _thread.interrupt_main()
        os._exit(1)
