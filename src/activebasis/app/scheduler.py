"""The thread that gives the worker its tasks, and applies their results."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from activebasis.app.tasks import next_task
from activebasis.app.worker import DiedError, StoppedError, Worker
from activebasis.app.workspace import Activity, Task, Workspace
from activebasis.errors import InputError
from activebasis.names import MODEL


@contextmanager
def working(space: Workspace) -> Iterator[None]:
    """Do a workspace's work in the background."""
    scheduler = _Scheduler(space)
    thread = threading.Thread(target=scheduler.run, name="activebasis-scheduler", daemon=True)
    thread.start()
    try:
        yield
    finally:
        with space.changing():
            scheduler.closing = True
        thread.join()


class _Scheduler:
    def __init__(self, space: Workspace) -> None:
        self.space, self.worker, self.closing = space, Worker(), False
        self.saved: str | None = None
        """The version of the model that is in the output folder."""

    def run(self) -> None:
        space = self.space
        while not self.closing:
            try:
                if task := self._wait_for_task():
                    self._do(task)
            except InputError as error:  # The folder cannot be written; trying on would not help.
                with space.changing():
                    space.stuck = str(error)
                    space.fail_downloads(str(error))
        self.worker.stop()

    def _wait_for_task(self) -> Task | None:
        space = self.space
        with space.lock:
            while not self.closing:
                if not space.stuck:
                    self._save_model()
                    if task := next_task(space):
                        with space.changing():
                            space.activity = Activity(task.title)
                        return task
                space.activity, space.busy, space.revision = None, False, space.revision + 1
                space.lock.wait()
        return None

    def _save_model(self) -> None:
        store, version = self.space.store, self.space.learned
        if version and version != self.saved:
            store.write(store.out / MODEL, store.read(store.model_file(version)))
            self.saved = version

    def _do(self, task: Task) -> None:
        space, cancels = self.space, self.space.cancels

        def wanted() -> bool:
            with space.lock:
                if self.closing or (space.cancels != cancels and not task.wanted()):
                    self.worker.stop()
                    raise StoppedError
                return task.wanted()

        def listen(stage: str, done: int, total: int) -> None:
            with space.changing():
                if space.activity:
                    told = (stage, done, total) if done < total else (task.title, 0, 0)
                    space.activity = Activity(*told, since=space.activity.since)

        run = partial(self.worker.run, task.work, listen, wanted, interruptible=task.interruptible)
        try:
            try:
                result = run()
            except DiedError:  # The system may have killed it for another program's sake.
                result = run()
        except StoppedError:
            return
        except InputError as error:
            with space.changing():
                task.fail(error)
        else:
            with space.changing():
                task.finish(result)
