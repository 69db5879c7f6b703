"""The page's whole state on the server, and what a person can do to it."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from msgspec import UNSET, Struct, structs

from activebasis.api.model import Model
from activebasis.api.provenance import digest
from activebasis.app.catalogue import Catalogue, Image
from activebasis.app.edits import (
    Amend,
    Count,
    Drop,
    Edit,
    Learn,
    Load,
    Mark,
    Omit,
    Plan,
    Region,
    Rename,
    Replace,
    Restart,
    Stack,
    Teaching,
    images_of,
)
from activebasis.app.history import History, Step
from activebasis.app.results import Results, Search, Summary
from activebasis.app.stacks import region_holders, searches_of
from activebasis.app.store import Store
from activebasis.app.tiles import View
from activebasis.errors import InputError, require
from activebasis.files.model_file import encode_model
from activebasis.reading.pages import Page

LOOK_AGAIN = 2.0
"""Seconds between looks at whether an image has changed on the disk."""
BOXES_AWAY = "the images with the boxes are not there; put them back, or draw another box"


class Download(Struct, eq=False):
    """A file that the browser has asked for."""

    what: str
    image: str | None = None
    marks: list[str] = []
    view: View = View()


@dataclass(frozen=True)
class Task:
    """Work for the worker. All but `work` is called while holding the workspace's lock."""

    title: str
    work: Callable[[], Any]
    finish: Callable[[Any], object]
    fail: Callable[[InputError], object]
    wanted: Callable[[], bool]
    interruptible: bool = False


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
        sources, self.history, known = store.read_work()
        sources = list(dict.fromkeys([*sources, *map(os.fsencode, paths)]))
        edited = {key for one in self.history.done + self.history.undone for key in images_of(one)}
        self.catalogue = Catalogue(store.out, sources, known, edited)
        self.looked = time.monotonic()
        self.notes: list[str] = []
        """The warnings of the last learning."""
        self.viewed: str | None = None
        """The image that was last looked at, which is searched first."""
        self.prepared: Search | None = None
        """The search whose candidates the worker keeps for the next click."""
        self.paused = False
        """Whether the other images are left unsearched."""
        self.halted = False
        """Whether learning is stopped too, as it is from a cancel until the next edit."""
        self.stuck = ""
        """An error that stops all work until the next edit or resume, such as a full disk."""
        self.busy = True
        """Whether there may be work to do. The scheduler clears it on finding none."""
        self.cancels = 0
        self.activity: Activity | None = None
        self.downloads: dict[Download, Future[Path]] = {}
        self.published: str | None = None
        """A digest of the searches whose tables are in the folder."""
        self._searches: tuple[int, dict[str, Search]] = -1, {}
        self._retry()
        store.clear_temporary()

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
    def images(self) -> dict[str, Image]:
        """The images that are there, by key."""
        return self.catalogue.images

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
        """The steps that have no model yet."""
        versions = [None, *(step.version for step in self.history.steps)]
        return self.history.steps[versions.index(self.learned) :]

    def image(self, key: str | None) -> Image:
        """Return an image by its key."""
        require(key in self.images, "there is no such image")
        return self.images[str(key)]

    def search_of(self, image: Image) -> Search:
        """Return the search that takes every edit into account."""
        if self._searches[0] != self.revision:
            self._searches = self.revision, searches_of(self.images, self.history)
        return self._searches[1][image.key]

    def result_of(self, image: Image) -> Summary | None:
        """Return the result of that search, if it is done."""
        return self.results.get(self.search_of(image))

    def with_stacks(self, images: Sequence[Image]) -> list[tuple[Search, Image]]:
        """Return the searches of some images, and of all the slices that are linked with them."""
        wanted = {self.search_of(image).stack or image.key for image in images}
        every = ((self.search_of(image), image) for image in self.images.values())
        return [(search, image) for search, image in every if (search.stack or image.key) in wanted]

    def is_away(self, edit: Edit) -> bool:
        """Return whether an edit is on an image that is not there."""
        return not images_of(edit) <= self.images.keys()

    def set_history(self, history: History) -> None:
        """Write the edits to the disk, and only then make them current."""
        with self.changing():
            self.store.write_work(self.catalogue.sources, history, self.catalogue.known)
            self.history, self.stuck = history, ""

    def _retry(self) -> None:
        self.set_history(self.history.retrying(lambda edit: not self.is_away(edit)))

    def look_again(self, *, surely: bool = False) -> None:
        """List the images again if any has changed. Unless `surely`, look every few seconds."""
        with self.lock:
            if surely or time.monotonic() - self.looked > LOOK_AGAIN:
                if surely or not self.catalogue.is_current:
                    self.catalogue.scan()
                    self.results.forget_failures()
                    self._retry()
                self.looked = time.monotonic()

    def edit(self, edit: Edit) -> None:
        """Make an edit, unless it makes no sense now, as when another tab came first."""
        with self.lock:
            if any(edit.id == earlier.id for earlier in self.history.done):
                return
            self._require_sense(edit)
            viewed = getattr(edit, "image", None) or self.viewed
            if isinstance(edit, Replace):
                own = [self.images[edit.image]] if edit.image in self.images else []
                keys = [image.key for _, image in self.with_stacks(own)]
                stack = Stack(keys, self.history.min_score) if keys[1:] else UNSET
                edit = structs.replace(edit, stack=stack)
            if isinstance(edit, Region) and edit.image:
                holder = region_holders(self.images, self.history).get(edit.image, edit.image)
                edit = structs.replace(edit, image=holder)
            self.set_history(self.history.adding(edit))
            self.viewed, self.halted = viewed, False
            if isinstance(edit, Learn | Load | Restart):
                self.paused, self.notes = False, []

    def _require_sense(self, edit: Edit) -> None:
        has_model, examples = bool(self.history.steps), self.history.examples
        # The image need not be there now: it may have gone while the edit was sent.
        require(images_of(edit) <= self.catalogue.known.keys(), "there is no such image")
        if isinstance(edit, Learn):
            require(not has_model, "there is a model already; start again to learn another")
            require(not examples or not all(map(self.is_away, examples)), BOXES_AWAY)
            require(examples or not edit.exact, "an exact model needs a box around one part")
        elif isinstance(edit, Load):
            require(self.store.model_file(edit.version).exists(), "there is no such model")
        elif isinstance(edit, Amend):
            require(edit.example in (box.id for box in examples), "there is no such box")
            only = "this is the model's only box; move it, or start again"
            require(edit.box or not has_model or len(examples) > 1, only)
        elif isinstance(edit, Teaching) and not isinstance(edit, Restart | Rename | Drop | Count):
            boxed = isinstance(edit, Mark) and edit.box
            require(has_model or boxed, "there is no model yet; draw a box, or learn first")

    def step(self, edit: str, *, back: bool) -> None:
        """Undo or redo an edit, which is named so that two tabs do not each take one."""
        with self.lock:
            history = self.history
            next_one = history.done[-1:] if back else history.undone[:1]
            require([one.id for one in next_one] == [edit], "another tab has changed the work")
            self.set_history(history.at(len(history.done) + (-1 if back else 1)))
            self.halted = False

    def load(self, model: Model, name: str, *, again: bool = True) -> None:
        """Go on from a saved model. Unless `again`, ignore one that the work already has."""
        content = encode_model(model.dictionary)
        version = digest(content)
        with self.lock:
            known = any(step.version == version for step in self.history.every_step)
            if self.learned:
                known |= self.store.read(self.store.model_file(self.learned)) == content
            if again or not known:
                self.store.write(self.store.model_file(version), content)
                self.edit(Load(uuid4().hex, name, version))

    def plan(self, rules: dict[Any, Any], plan: Plan, excluded: Collection[Page]) -> None:
        """Make an edit of each of the command's rules, plan and exclusions that is new."""
        earlier = self.history.plan
        parts = [getattr(plan, n) or getattr(earlier, n) for n in ("group", "gates", "sheet")]
        if Plan(earlier.id, *parts) != earlier:
            self.edit(Plan(uuid4().hex, *parts))
        if not rules.items() <= self.history.rules().items():
            self.edit(Count(uuid4().hex, rules))
        for image in self.counted:
            if image.page in excluded:
                self.edit(Omit(uuid4().hex, image.key))
        self.viewed = None

    def add_image(self, received: Path, name: str) -> tuple[list[str], bool]:
        """Keep a dropped file. Return the keys of its images, and whether it was not yet here."""
        with self.changing():
            keys, is_new = self.catalogue.add(received, name)
            if self.history.waiting:
                self._retry()
            return keys, is_new

    def view(self, key: str) -> None:
        """Have an image searched before the others."""
        with self.changing():
            self.viewed = self.image(key).key

    def ask(self, download: Download) -> Future[Path]:
        """Have a file made once the work that it needs is done."""
        with self.changing():
            require(self.history.steps, "there is no model yet")
            self.stuck, self.halted = "", False
            return self.downloads.setdefault(download, Future())

    def cancel(self) -> None:
        """Stop the work under way. Every edit stays, and is learned when the work goes on."""
        with self.changing():
            self.fail_downloads("the download was cancelled")
            self.paused = self.halted = True
            self.viewed, self.prepared, self.cancels = None, None, self.cancels + 1

    def resume(self) -> None:
        """Go on with the work, and try again all that has failed."""
        with self.changing():
            self.paused = self.halted = False
            self.look_again(surely=True)

    def fail_downloads(self, reason: str) -> None:
        """Tell all who wait for a file that it will not come. Call it while holding the lock."""
        while self.downloads:
            self.downloads.popitem()[1].set_exception(InputError(reason))
