"""A process for the long work, so that the page answers meanwhile and any of it can be stopped."""

import _thread
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import takewhile
from queue import Empty, SimpleQueue
from types import FrameType
from typing import IO, Any, TypeVar

from activebasis.errors import InputError, InputWarning
from activebasis.parallel import unwanted
from activebasis.progress import Listener, listening

Result = TypeVar("Result")

PATIENCE = 0.05
"""Seconds between looks at whether the work is still wanted."""
GRACE = 1.5
"""Seconds that work may go on after it has become useless: about a new worker's start."""
INTERRUPT = None
"""The message that is sent in place of work, to interrupt the last."""
DIED = "the work ended abruptly, most likely for want of memory"


class StoppedError(Exception):
    """The work was no longer wanted."""


class DiedError(InputError):
    """The process ended, or raised an error other than `InputError`."""


class AwayError(InputError):
    """An image cannot be read just now, so an edit on it is kept for later."""


class Worker:
    """Runs one function at a time. The process is started when it is needed."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._news: SimpleQueue[tuple[str, Any]] = SimpleQueue()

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
        if not self._process or self._process.poll() is not None:
            self._start()
        self._tell(pickle.dumps(work))  # Unpickled by `_outcome`, which reports any failure.
        last_wanted = time.monotonic()
        while True:
            try:
                news, content = self._news.get(timeout=PATIENCE)
            except Empty:
                if wanted():
                    last_wanted = time.monotonic()
                elif time.monotonic() - last_wanted > GRACE:
                    self.stop()
                    raise StoppedError from None
                elif interruptible:
                    self._tell(INTERRUPT)
                continue
            if news == "progress":
                listener(*content)
            elif news == "error":
                if isinstance(content, DiedError):
                    self.stop()
                raise content
            else:
                return content  # type: ignore[no-any-return]

    def stop(self) -> None:
        """End the process at once."""
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()  # type: ignore[union-attr]

    def _start(self) -> None:
        """Start it out of reach of Ctrl-C, which is the server's to handle.

        A child of `multiprocessing` prints a traceback if that comes, or its parent ends, early.
        """
        self.stop()
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError:
            raise DiedError(DIED) from None
        self._news = SimpleQueue()
        threading.Thread(
            target=_relay, args=(self._process.stdout, self._news), daemon=True
        ).start()

    def _tell(self, message: object) -> None:
        with suppress(OSError):  # `_relay` reports a process that has ended.
            _send(self._process.stdin, message)  # type: ignore[union-attr, arg-type]


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _received(pipe: IO[bytes]) -> Iterator[Any]:
    """Yield messages until the other process ends."""
    with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def _relay(pipe: IO[bytes], news: SimpleQueue[tuple[str, Any]]) -> None:
    try:
        for message in _received(pipe):
            news.put(message)
    finally:
        news.put(("error", DiedError(DIED)))


def serve() -> None:
    """Be the worker: do what comes on standard input, and answer on standard output."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints is no answer.

    def answer(*message: object) -> None:
        try:
            _send(answers, message)
        except OSError:
            os._exit(1)

    signal.signal(signal.SIGINT, _interrupt)
    warnings.simplefilter("ignore", InputWarning)  # The page shows them with each image.
    gc.set_threshold(100_000)  # Or collecting takes a third of the time on 10,000 marks.
    asked: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(asked,), daemon=True).start()
    with listening(lambda *progress: answer("progress", progress)):
        while True:
            answer(*_outcome(asked.get()))


def _listen(asked: SimpleQueue[bytes]) -> None:
    """Take in work, and end with the server, so that nothing writes in an unlocked folder."""
    try:
        for work in _received(sys.stdin.buffer):
            if work is INTERRUPT:
                unwanted.set()
                _thread.interrupt_main()
            else:
                unwanted.clear()
                asked.put(work)
    finally:
        os._exit(1)


def _interrupt(_: int, frame: FrameType | None) -> None:
    """Raise only in work that is wholly in this package's code. The server asks again soon.

    Elsewhere it would leave a module half imported, or be printed and ignored by a finaliser.
    """
    stack = (one for one, _ in traceback.walk_stack(frame))
    own = takewhile(lambda one: one.f_globals.get("__name__", "").startswith("activebasis."), stack)
    if unwanted.is_set() and _do.__code__ in (one.f_code for one in own):
        raise KeyboardInterrupt


def _do(work: Callable[[], Result]) -> Result:
    """Mark on the stack where the work begins, for `_interrupt`."""
    return work()


def _outcome(work: bytes) -> tuple[str, Any]:
    try:
        return "result", _do(pickle.loads(work))
    except (KeyboardInterrupt, CancelledError):
        return "error", StoppedError()
    except InputError as error:
        return "error", (AwayError if isinstance(error, AwayError) else InputError)(str(error))
    except Exception as error:  # The page must go on, and say what happened.
        return "error", DiedError(f"the work failed with {type(error).__name__}: {error}")
