"""The page's whole state on the server, and what a person can do to it."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from activebasis.analysis.summary import Study
from activebasis.api.model import Model
from activebasis.api.provenance import release
from activebasis.app.catalogue import Image, images_of, keep_dropped
from activebasis.app.edits import (
    Count,
    Drop,
    Edit,
    Learn,
    Load,
    Mark,
    Omit,
    Rename,
    Restart,
    Teaching,
)
from activebasis.app.history import History, Step, digest
from activebasis.app.results import Results, Search
from activebasis.app.store import DROPPED, Store
from activebasis.errors import InputError, require
from activebasis.files.model_file import encode_model
from activebasis.reading.pages import Page

NOTICES = 20
"""The latest are kept, for a tab that was not looking."""


@dataclass(frozen=True, eq=False)
class Errand:
    """A file that someone is waiting for."""

    what: str
    image: str | None = None
    marks: Sequence[str] = ()
    file: Future[Path] = field(default_factory=Future)


@dataclass(frozen=True)
class Task:
    """Work for the worker. All but `work` is called while holding the workspace's lock."""

    title: str
    work: Callable[[], Any]
    finish: Callable[[Any], object]
    fail: Callable[[InputError], object]
    wanted: Callable[[], bool]


@dataclass
class Activity:
    """What the worker is doing."""

    title: str
    done: int = 0
    total: int = 0
    since: float = field(default_factory=time.time)


class Workspace:
    """Read it while holding `lock`, and change it only inside `changing`."""

    def __init__(self, store: Store, paths: Sequence[Path]) -> None:
        """Take up the work saved in a folder, if there is any, with some more images."""
        self.store, self.results, self.lock = store, Results(store), threading.Condition()
        self.revision = 0
        self.sources, self.history = store.read_work()
        self.sources = list(dict.fromkeys([*self.sources, *map(os.fsencode, paths)]))
        dropped = [store.out / DROPPED] if any(store.out.glob(f"{DROPPED}/*")) else []
        paths = [*(Path(os.fsdecode(source)) for source in self.sources), *dropped]
        self.images, problems = images_of(paths, store.out)
        self.notices = deque(((uuid4().hex, text) for text in problems), NOTICES)
        self.viewed: str | None = None
        """The image that was last looked at, which is searched first."""
        self.paused = False
        """Whether the other images are left unsearched."""
        self.stuck = False
        """Whether the folder could not be written, so that nothing is tried until asked for."""
        self.busy = True
        """Whether there may be work to do. The scheduler clears it on finding none."""
        self.cancels = 0
        self.one_by_one = False
        """Whether marks are taught singly, to find the one that was refused."""
        self.activity: Activity | None = None
        self.errands: list[Errand] = []
        self.published: str | None = None
        """A digest of the searches whose tables are in the folder."""
        self.study = Study()
        store.write_work(self.sources, self.history)
        store.clear_passing()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold the lock, and then tell the scheduler and the tabs to look again."""
        with self.lock:
            try:
                yield
            finally:
                self.revision, self.busy = self.revision + 1, True
                self.lock.notify_all()

    @property
    def counted(self) -> list[Image]:
        """The images that are not left out."""
        return [image for key, image in self.images.items() if key not in self.history.omitted]

    @property
    def learned(self) -> str | None:
        """The latest version of the model that exists."""
        versions = (step.version for step in reversed(self.history.steps))
        return next((v for v in versions if self.store.model_file(v).exists()), None)

    @property
    def unlearned(self) -> list[Step]:
        """The edits that come after it."""
        versions = [None, *(step.version for step in self.history.steps)]
        return self.history.steps[versions.index(self.learned) :]

    def image(self, key: str | None) -> Image:
        """Return an image by its key."""
        require(key in self.images, "there is no such image")
        return self.images[str(key)]

    def search_of(self, image: Image) -> Search:
        """Return the search that takes every edit into account."""
        version, region = self.history.version or "", self.history.region_of(image.key)
        return Search(image.key, image.stamp, version, region, self.history.pixel_size, release())

    def set_history(self, history: History) -> None:
        """Save the edits, and only then take them for done."""
        with self.changing():
            self.store.write_work(self.sources, history)
            self.history, self.stuck = history, False

    def tell(self, *notices: str) -> None:
        """Show some sentences in every tab."""
        with self.changing():
            self.notices.extend((uuid4().hex, text) for text in notices)

    def edit(self, edit: Edit) -> None:
        """Make an edit, unless it makes no sense now, as when another tab came first."""
        with self.lock:
            if any(edit.id == earlier.id for earlier in self.history.done):
                return
            has_model = bool(self.history.steps)
            if isinstance(edit, Learn):
                require(not has_model, "there is a model already; start again to learn another")
            elif isinstance(edit, Load):
                require(self.store.model_file(edit.version).exists(), "there is no such model")
            elif isinstance(edit, Teaching) and not isinstance(
                edit, Restart | Rename | Drop | Count
            ):
                boxed = isinstance(edit, Mark) and edit.box
                require(has_model or boxed, "there is no model yet; draw a box, or learn first")
            if key := getattr(edit, "image", None):
                self.viewed = self.image(key).key
            self.set_history(self.history.adding(edit))
            self.paused &= not isinstance(edit, Learn | Load)

    def step(self, edit: str, *, back: bool) -> None:
        """Undo or redo an edit, which is named so that two tabs do not each take one."""
        with self.lock:
            history = self.history
            next_one = history.done[-1:] if back else history.undone[:1]
            require([one.id for one in next_one] == [edit], "another tab has changed the work")
            self.set_history(history.at(len(history.done) + (-1 if back else 1)))

    def load(self, model: Model, name: str, *, again: bool = True) -> None:
        """Go on from a saved model. Unless `again`, not from one that the work already has."""
        content = encode_model(model.dictionary)
        version = digest(content)
        with self.lock:
            known = any(step.version == version for step in self.history.every_step)
            if self.learned:
                known |= self.store.read(self.store.model_file(self.learned)) == content
            if again or not known:
                self.store.write(self.store.model_file(version), content)
                self.edit(Load(uuid4().hex, name, version))

    def plan(self, rules: dict[Any, Any], study: Study, excluded: Collection[Page]) -> None:
        """Take a command's rules and the images that it leaves out as edits, unless they are."""
        self.study = study
        if not rules.items() <= self.history.rules().items():
            self.edit(Count(uuid4().hex, rules))
        for image in self.counted:
            if image.page in excluded:
                self.edit(Omit(uuid4().hex, image.key))
        self.viewed = None

    def add_image(self, received: Path, name: str) -> list[str]:
        """Keep a file that was dropped on the page, and return the keys of its images."""
        with self.changing():
            images, _ = images_of([keep_dropped(received, name, self.store.out)], self.store.out)
            self.images |= images
            for key in self.history.omitted.intersection(images):
                self.edit(Omit(uuid4().hex, key, back=True))
            return list(images)

    def view(self, key: str) -> None:
        """Have an image searched before the others."""
        with self.changing():
            self.viewed = self.image(key).key

    def ask(self, errand: Errand) -> None:
        """Have a file made once the work that it needs is done."""
        with self.changing():
            require(self.history.steps, "there is no model yet")
            self.errands.append(errand)
            self.stuck = False

    def cancel(self) -> None:
        """Stop the work under way. Edits that were not learned are undone, so redo has them."""
        with self.changing():
            self.fail_errands("the download was cancelled")
            if unlearned := self.unlearned:
                self.set_history(self.history.at(self.history.done.index(unlearned[0].edit)))
            self.paused, self.viewed, self.cancels = True, None, self.cancels + 1

    def resume(self) -> None:
        """Go on searching the images."""
        with self.changing():
            self.paused = self.stuck = False

    def fail_errands(self, reason: str) -> None:
        """Tell all who wait for a file that it will not come."""
        with self.changing():
            while self.errands:
                self.errands.pop().file.set_exception(InputError(reason))
