"""Where the page's work lies in the output folder. Every file is written whole or not at all."""

import os
import shutil
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

import msgspec

from activebasis.api.model import Model, load
from activebasis.app.edits import Edit, Region
from activebasis.app.history import History
from activebasis.app.identity import Seen, content_of
from activebasis.errors import InputError, require
from activebasis.files.model_file import Header
from activebasis.files.whole import Content, write_whole, writing
from activebasis.names import RUN_FOLDER
from activebasis.reading.folders import image_files

FORMAT, VERSION = "activebasis page", 2
DROPPED = "dropped"
"""The subfolder of the images that were dropped on the page."""
SAMPLED = 8
"""Files that are read to tell whether a folder is one that was renamed."""


class _WorkFile(Header):
    sources: list[bytes]
    """Absolute paths, as bytes because a path need not be Unicode."""
    done: tuple[Edit, ...]
    undone: tuple[Edit, ...]
    held: dict[str, str] = msgspec.field(default_factory=dict)
    images: dict[str, Seen] = msgspec.field(default_factory=dict)
    """By key. Version 1 has none, and `Catalogue` finds its keys."""


def _from_version_1(edit: Edit) -> Edit:
    """In version 1, a region for every image also removed those of single images."""
    clears = isinstance(edit, Region) and not edit.image
    return msgspec.structs.replace(edit, common=True) if clears else edit


class Store:
    """The files under one output folder."""

    def __init__(self, out: Path) -> None:
        self.out, self.private = out, out / RUN_FOLDER / "page"
        self.work_file = self.private / "work.json"
        self.temporary = self.private / "passing"
        """The folder of files on their way from or to the browser."""

    def clear_temporary(self) -> None:
        """Make the folder of temporary files, without what an earlier run left in it."""
        shutil.rmtree(self.temporary, ignore_errors=True)
        with writing(self.out):
            self.temporary.mkdir(parents=True, exist_ok=True)

    def read_work(self) -> tuple[list[bytes], History, dict[str, Seen]]:
        """Return the paths that were given, the edits and the images, which may all be none."""
        if not self.work_file.exists():
            return [], History(), {}
        try:
            text = self.work_file.read_bytes()
            newer = msgspec.json.decode(text, type=Header).version > VERSION
            require(not newer, f"{self.work_file}: a newer release saved it; upgrade activebasis")
            work = msgspec.json.decode(text, type=_WorkFile)
        except (OSError, msgspec.DecodeError) as error:
            advice = "give the folder's model.json as --model, with another --out"
            raise InputError(f"{self.work_file}: it cannot be read ({error}); {advice}") from None
        done, undone = work.done, work.undone
        if work.version == 1:
            done, undone = (tuple(map(_from_version_1, edits)) for edits in (done, undone))
        return work.sources, History(done, undone, work.held), work.images

    def write_work(self, sources: list[bytes], history: History, images: dict[str, Seen]) -> None:
        """Save what `read_work` returns."""
        edits = history.done, history.undone, dict(history.held)
        work = _WorkFile(FORMAT, VERSION, sources, *edits, images)
        self.write(self.work_file, msgspec.json.encode(work))

    def model_file(self, version: str) -> Path:
        """Return where a version of the model is kept."""
        return self.private / "models" / f"{version}.json"

    def model(self, version: str) -> Model:
        """Return a version of the model that is kept."""
        return _load(self.model_file(version))

    def keep_models(self, versions: Collection[str]) -> None:
        """Remove every other version of the model."""
        for path in self.private.glob("models/*.json"):
            if path.stem not in versions:
                with suppress(OSError):
                    path.unlink()

    def read(self, path: Path) -> bytes:
        """Return one file's bytes, or say why not."""
        try:
            return path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None

    def write(self, path: Path, content: Content) -> None:
        """Write one file, or say that the folder cannot take it."""
        with writing(self.out):
            write_whole(path, content)


def default_folder(images: Sequence[Path]) -> Path:
    """Return a folder named after the first image or folder, unless that holds another's work."""
    if not images:
        return Path("activebasis-counts")
    first = Path(os.path.abspath(images[0]))
    name = f"{first.stem or 'activebasis'}-counts"
    folders = (Path(f"{name}-{number}" if number > 1 else name) for number in count(1))
    own = next(folder for folder in folders if _may_hold(Store(folder), os.fsencode(first)))
    others = [] if own.exists() else sorted(Path().glob("*-counts*"))
    return next((folder for folder in others if _held_before(Store(folder), first)), own)


def _may_hold(store: Store, source: bytes) -> bool:
    """Return whether the work is of these images, or of none that exist, as after a move."""
    sources, *_ = store.read_work()
    return source in sources or not any(map(os.path.exists, sources))


def _held_before(store: Store, source: Path) -> bool:
    """Return whether the work is of these images under an earlier name, judging by a sample."""
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        sources, _, images = store.read_work()
        if os.fsencode(source) in sources:
            return len(sources) > 1 and not os.path.exists(sources[0])
        if sources and not any(map(os.path.exists, sources)):
            contents = {seen.content for seen in images.values()} - {""}
            return any(content_of([file]) in contents for file in image_files(source)[:SAMPLED])
    return False


_load = lru_cache(maxsize=2)(load)
"""A version's file never changes."""
