"""The images that the page may read: those that were named, and those dropped on it."""

import os
import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from pathlib import Path

from activebasis.api.provenance import digest
from activebasis.app.identity import Seen, content_of, recognised, status_of
from activebasis.app.store import DROPPED
from activebasis.app.worker import AwayError
from activebasis.errors import InputError, InputWarning, require
from activebasis.files.whole import writing
from activebasis.names import as_text
from activebasis.reading.folders import READABLE, UNREADABLE
from activebasis.reading.pages import Page, distinct, pages_of

LONGEST_NAME = 200
"""In bytes. File systems allow 255, and a number may be added."""
DEEPEST = 8
"""Folders that are kept of a dropped file's path."""


@dataclass(frozen=True)
class Image:
    """A page, under a key that follows its content from one run to the next."""

    key: str
    page: Page = field(compare=False)
    seen: Seen

    @property
    def stamp(self) -> str:
        """Changes if its content or its name does."""
        return digest((self.page.name, self.seen.content))

    @property
    def is_unchanged(self) -> bool:
        """Whether its files are as they were when it got its key."""
        return status_of(self.page.paths) == self.seen.status

    def loaded(self) -> Page:
        """Return the page with its pixels, unless the file has changed since it got its key."""
        try:
            page = _decoded(self)
        except InputError as error:
            raise AwayError(plainly(str(error))) from None
        if not self.is_unchanged:
            raise AwayError(f"{self.page}: the file has just changed")
        return page


@lru_cache(maxsize=1)
def _decoded(image: Image) -> Page:
    """Keep the latest image, as decoding would be a quarter of the work on each click."""
    return image.page.loaded()


def plainly(problem: str) -> str:
    """Return why an image cannot be read, without the decoder's own words."""
    return re.sub(r"(cut off or damaged|format cannot be read) \(.*", r"\1", problem, flags=re.S)


class Catalogue:
    """The images that are there now, and the keys of all that were seen before."""

    def __init__(
        self, out: Path, sources: list[bytes], known: Mapping[str, Seen], edited: Collection[str]
    ) -> None:
        """List the images of some absolute paths. `edited` are the keys that edits name."""
        self.out, self.sources, self.known = out, sources, dict(known)
        self._edited = edited
        self.scan()

    @property
    def roots(self) -> list[Path]:
        """The files and folders that hold the images, of those that exist."""
        paths = [*(Path(os.fsdecode(source)) for source in self.sources), self.out / DROPPED]
        return [path for path in paths if os.path.exists(path)]

    @property
    def is_current(self) -> bool:
        """Whether no image has been moved or written, and none is back."""
        files = {image.page.source: image for image in self.images.values()}
        same = self.roots == self._roots and not any(map(os.path.exists, self._absent))
        return same and all(image.is_unchanged for image in files.values())

    def scan(self) -> None:
        """List the images again."""
        self._roots, self.notes, pages = self.roots, list[str](), []
        self.filled = []
        """The roots that hold an image."""
        for root in self._roots:
            try:
                with warnings.catch_warnings(record=True, action="always") as notes:
                    pages += pages_of(root)
                self.filled.append(root)
                self.notes += [str(n.message) for n in notes or () if n.category is InputWarning]
            except InputError as error:
                self.notes += [as_text(str(error))] * (root != self.out / DROPPED)
        self.images: dict[str, Image] = {}
        self._take(distinct(pages))
        away = [seen.path for key, seen in self.known.items() if key not in self.images]
        paths = {self.out / os.fsdecode(path) for path in away}
        self._absent = [path for path in paths if not os.path.exists(path)]
        for source in self.sources:
            lacking = not self.images or any(path.startswith(source) for path in away)
            if lacking and not os.path.exists(source):
                advice = "its edits are kept; put it back, or open it where it is now"
                self.notes.append(f"{as_text(os.fsdecode(source))} is not there: {advice}.")

    def add(self, received: Path, name: str) -> tuple[list[str], bool]:
        """Keep a dropped file unless it is here already. Return its keys, and whether it is new."""
        content = content_of([received])
        if keys := [key for key, image in self.images.items() if image.seen.content == content]:
            return keys, False
        first = self.out / DROPPED / plain_name(name)
        places = (first.with_stem(f"{first.stem} ({n})") if n > 1 else first for n in count(1))
        with writing(self.out):
            first.parent.mkdir(parents=True, exist_ok=True)
            place = received.replace(next(path for path in places if not path.exists()))
        self._roots, self.filled = self.roots, [*dict.fromkeys([*self.filled, self.out / DROPPED])]
        return self._take(pages_of(place)), True

    def _take(self, pages: Sequence[Page]) -> list[str]:
        contents = {(one.path, one.status): one.content for one in self.known.values()}
        present = []
        for page in pages:
            path, status = bytes(within(page.paths[0], self.out)), status_of(page.paths)
            content = contents.get((path, status)) or content_of(page.paths)
            present.append(Seen(path, page.index, content, status))
        free = {key: one for key, one in self.known.items() if key not in self.images}
        keys = recognised(present, free)
        for page, seen in zip(pages, present, strict=True):
            keys[seen] = key = keys.get(seen) or self._new_key(page, seen)
            name = as_text(within(page.paths[0], Path.cwd()).as_posix())
            self.images[key], self.known[key] = Image(key, replace(page, name=name), seen), seen
        return [keys[seen] for seen in present]

    def _new_key(self, page: Page, seen: Seen) -> str:
        """Return a key. Work of version 1 named an image by its path, which may have changed."""
        unknown = [key for key in self._edited if key not in self.known]
        paths = [seen.path, *self._former_paths(page.paths[0])] if unknown else []
        former = (digest((path, seen.page)) for path in paths)
        return next((key for key in former if key in unknown), digest((seen, len(self.known))))

    def _former_paths(self, path: Path) -> Iterable[bytes]:
        gone = [Path(os.fsdecode(one)) for one in self.sources if not os.path.exists(one)]
        yield from (bytes(one) for one in gone if one.name == path.name)
        for root in filter(path.is_relative_to, self._roots):
            yield from (bytes(one / path.relative_to(root)) for one in gone if root != path)


def within(path: Path, folder: Path) -> Path:
    """Return a path from a folder if it lies in that, and else as it is."""
    return path.relative_to(folder) if path.is_relative_to(folder) else path


def plain_name(name: str) -> str:
    """Return a dropped image's path as visible folders and a file, or refuse what is no image."""
    parts = (re.sub(r'[\x00-\x1f\\:*?"<>|]', "_", part).lstrip(". ") for part in name.split("/"))
    *folders, file = [part for part in parts if part] or ["image"]
    stem, suffix = os.path.splitext(file)
    require(suffix.lower() in READABLE | UNREADABLE, f"{name}: this is not an image")
    names = (n.encode(errors="replace")[:LONGEST_NAME] for n in (*folders[-DEEPEST:], stem))
    return b"/".join(names).decode(errors="ignore") + suffix
