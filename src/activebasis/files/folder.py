"""A folder of results, which changes only once all of a run's files have been written."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout

from activebasis.errors import InputError, require
from activebasis.files.whole import Content, write_whole, writing
from activebasis.names import MODEL, RUN_FOLDER


class OccupiedError(InputError):
    """A folder or file holds results that the caller has not asked to replace."""


class BusyError(InputError):
    """Another run is writing in a folder."""


@contextmanager
def claimed(folder: Path, names: Iterable[str], *, overwrite: bool) -> Iterator[None]:
    """Hold a folder for one run, once sure that files of these names can be written and are new.

    The lock is the operating system's, so it ends with the process however that ends.
    """
    with ExitStack() as stack:
        with writing(folder):
            (folder / RUN_FOLDER).mkdir(parents=True, exist_ok=True)
            for place in (folder, folder / RUN_FOLDER):
                tempfile.TemporaryFile(dir=place).close()
            path = folder.resolve() / RUN_FOLDER / "lock"
            try:
                stack.enter_context(FileLock(path, timeout=0, is_singleton=True))
            except Timeout:
                raise BusyError(f"{folder}: another run is writing in this folder") from None
        taken = [name for name in names if os.path.lexists(folder / name)]
        if taken and not overwrite:
            raise OccupiedError(f"{folder}: the folder already holds results ({taken[0]})")
        yield


def claim_file(path: Path, *, overwrite: bool) -> None:
    """Check, before any long work, that a file can be written and replaces none."""
    require(not os.path.isdir(path), f"{path}: this is a folder, and a file's name is needed")
    if os.path.lexists(path) and not overwrite:
        raise OccupiedError(f"{path}: it already exists")
    with writing(path):
        nearest = next(folder for folder in path.parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def publish(folder: Path, *files: Iterable[tuple[str, Content]], series: str = "written") -> None:
    """Write every file aside, then move them all in and remove those left from the last run.

    Runs of different series share a folder without removing each other's files.
    """
    drafts, listing = folder / RUN_FOLDER / "drafts", folder / RUN_FOLDER / series
    with writing(folder):
        try:
            names = []
            for name, content in chain(*files):
                write_whole(drafts / name, content)
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                names.append(name)
            earlier = listing.read_text("utf-8", "replace").split("\0") if listing.exists() else []
            write_whole(listing, ["\0".join(names)])
            for name in names:
                (drafts / name).replace(folder / name)
        finally:
            shutil.rmtree(drafts, ignore_errors=True)
        # The model stays: `find` may well be reading the one that `learn` left here.
        for name in set(earlier) - {*names, MODEL}:
            _remove(folder.resolve(), name)


def _remove(folder: Path, name: str) -> None:
    """Remove a file, and the subfolders that this empties."""
    path = (folder / name).resolve()
    if folder in path.parents:
        with suppress(OSError):
            path.unlink()
            os.removedirs(path.parent)
