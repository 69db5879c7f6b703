"""The images that the page may read: those that were named, and those dropped on it."""

import filecmp
import os
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from activebasis.app.history import digest
from activebasis.app.store import DROPPED
from activebasis.errors import InputError, InputWarning, require
from activebasis.files.whole import writing
from activebasis.names import as_text
from activebasis.reading.folders import READABLE, UNREADABLE
from activebasis.reading.pages import Page, pages_of

LONGEST_NAME = 200
"""In bytes. File systems allow 255, and a number may be added."""


@dataclass(frozen=True)
class Image:
    """A page, under a key that stays the same from one run to the next."""

    key: str
    page: Page
    stamp: str
    """Changes if its file or its name does."""


def images_of(paths: Iterable[Path], out: Path) -> tuple[dict[str, Image], list[str]]:
    """Return the images of some absolute paths by key, and what is wrong with any path."""
    images: dict[str, Image] = {}
    problems = []
    for path in paths:
        try:
            with warnings.catch_warnings(record=True, action="always") as notes:
                pages = pages_of(path)
            problems += [str(note.message) for note in notes or () if note.category is InputWarning]
            images |= {one.key: one for one in (_image(page, out) for page in pages)}
        except InputError as error:
            problems.append(as_text(str(error)))
    return images, problems


def _image(page: Page, out: Path) -> Image:
    path, stamps = page.paths[0], []
    for part in page.paths:
        with suppress(OSError):
            stamps.append((part.stat().st_size, part.stat().st_mtime_ns))
    # Dropped images move with the output folder, so their keys do not depend on where it is.
    key = digest((bytes(_within(path, out)), page.index))
    name = as_text(_within(path, Path.cwd()).as_posix())
    return Image(key, replace(page, name=name), digest((name, stamps)))


def _within(path: Path, folder: Path) -> Path:
    return path.relative_to(folder) if path.is_relative_to(folder) else path


def plain_name(name: str) -> str:
    """Return an image's name as one visible file's, or refuse a name that is no image's."""
    path = Path(re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", name).lstrip(". ") or "image")
    require(path.suffix.lower() in READABLE | UNREADABLE, f"{name}: this is not an image")
    return path.stem.encode(errors="replace")[:LONGEST_NAME].decode(errors="ignore") + path.suffix


def keep_dropped(received: Path, name: str, out: Path) -> Path:
    """Move a received file among the dropped images, replacing none, and return its place."""
    first = out / DROPPED / plain_name(name)
    places = (first.with_stem(f"{first.stem} ({n})") if n > 1 else first for n in count(1))
    with writing(out):
        first.parent.mkdir(exist_ok=True)
        place = next(p for p in places if not p.exists() or filecmp.cmp(p, received, False))
        if not os.path.exists(place):
            received.replace(place)
    return place
