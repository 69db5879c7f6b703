"""A folder of results, which changes only once all of a run's files have been written."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from uuid import uuid4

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
    """Lock a folder for one run, and check that the named files can be written and are new.

    The lock is the operating system's, so it is released even if the process is killed.
    """
    with ExitStack() as stack:
        with writing(folder):
            (folder / RUN_FOLDER).mkdir(parents=True, exist_ok=True)
            for place in (folder, folder / RUN_FOLDER):
                _try_writing(place)
            path = folder.resolve() / RUN_FOLDER / "lock"
            try:
                stack.enter_context(FileLock(path, timeout=0, is_singleton=True))
            except Timeout:
                raise BusyError(f"{folder}: another run is writing in this folder") from None
        taken = [name for name in names if os.path.lexists(folder / name)]
        if taken and not overwrite:
            raise OccupiedError(f"{folder}: the folder already holds results ({taken[0]})")
        for path in filter(Path.is_file, (folder / name for name in taken)):
            with _replacing(path):  # Windows refuses even this while Excel has the file open.
                path.rename(path)
        yield


def claim_file(path: Path, *, overwrite: bool) -> None:
    """Check, before any long work, that a file can be written and replaces none."""
    require(not os.path.isdir(path), f"{path}: this is a folder, and a file's name is needed")
    if os.path.lexists(path) and not overwrite:
        raise OccupiedError(f"{path}: it already exists")
    with writing(path):
        nearest = next(folder for folder in path.parents if folder.exists())
        _try_writing(nearest)


def _try_writing(folder: Path) -> None:
    """Make and remove a file. On Windows, `tempfile` retries for hours where it is denied."""
    path = folder / f".{uuid4().hex}.part"
    path.touch()
    path.unlink()


def publish(folder: Path, *files: Iterable[tuple[str, Content]], series: str = "written") -> None:
    """Write files as drafts, then replace the last run's files with them: all of them, or none.

    Runs of different `series` share a folder without removing each other's files.
    """
    drafts, listing = folder / RUN_FOLDER / "drafts", f"{RUN_FOLDER}/{series}"
    with writing(folder):
        shutil.rmtree(drafts, ignore_errors=True)
        try:
            names = []
            for name, content in chain(*files):
                write_whole(drafts / "new" / name, content)
                names.append(name)
            write_whole(drafts / "new" / listing, ["\0".join(names)])
            # The model stays: `find` may well be reading the one that `learn` left here.
            left = sorted(_listed(folder, listing) - {*names, MODEL})
            # These go first: where case is ignored, a new file may have one of their names.
            removed = [(name, None) for name in left]
            written = [(name, drafts / "new" / name) for name in (*names, listing)]
            _replace_all(folder, [*removed, *written], drafts)
        finally:
            shutil.rmtree(drafts, ignore_errors=True)
    for name in left:
        with suppress(OSError):
            os.removedirs((folder / name).parent)


def _listed(folder: Path, listing: str) -> set[str]:
    """Return the files that the last run wrote, of those that are still in its folder."""
    path = folder / listing
    names = path.read_text("utf-8", "replace").split("\0") if path.exists() else []
    paths = {name: (folder / name).resolve() for name in names}
    return {n for n, file in paths.items() if folder.resolve() in file.parents and file.is_file()}


def _replace_all(folder: Path, changes: Iterable[tuple[str, Path | None]], spare: Path) -> None:
    """Replace or remove each named file. On any failure, put back those that were changed."""
    with ExitStack() as undo:
        for number, (name, draft) in enumerate(changes):
            path, backup = folder / name, spare / str(number)
            with _replacing(path):
                for parent in reversed(path.parents):
                    if not parent.exists():
                        parent.mkdir()
                        undo.callback(parent.rmdir)
                if existed := path.exists():
                    _back_up(path, backup)
                draft.replace(path) if draft else path.unlink()
            undo.callback(partial(backup.replace, path) if existed else path.unlink)
        undo.pop_all()


def _back_up(path: Path, backup: Path) -> None:
    try:
        os.link(path, backup)
    except OSError:  # Memory sticks and some network drives have no links.
        shutil.copy2(path, backup)


@contextmanager
def _replacing(path: Path) -> Iterator[None]:
    """Turn a failure to replace a file into an `InputError`."""
    try:
        yield
    except OSError as error:
        denied = isinstance(error, PermissionError)
        advice = "; if a program has it open, close that" if denied else ""
        problem = f"{path}: it cannot be replaced ({error.strerror}), so no result was changed"
        raise InputError(problem + advice) from None
