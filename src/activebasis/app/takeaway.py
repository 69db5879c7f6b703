"""The tasks that write the tables, and the files that someone is waiting for."""

import shutil
from functools import partial
from pathlib import Path
from uuid import uuid4

from activebasis.api.provenance import Run, digest
from activebasis.api.results import COUNTS, DETECTIONS, REPORT
from activebasis.app import output
from activebasis.app.commands import SHELLS, commands
from activebasis.app.results import Summary
from activebasis.app.searching import Searches
from activebasis.app.tiles import View
from activebasis.app.workspace import Download, Task, Workspace
from activebasis.errors import InputError, require
from activebasis.files.whole import writing
from activebasis.names import MODEL, SUMMARY, Export

TABLES = (COUNTS, DETECTIONS, SUMMARY, REPORT)
PICTURES = ("picture.png", "picture.svg")
TAKEAWAYS = (MODEL, *TABLES, *PICTURES, *Export)


def _state_of(space: Workspace) -> str:
    return digest((space.history.plan, [space.search_of(image) for image in space.counted]))


def is_published(space: Workspace) -> bool:
    """Return whether the folder's tables are known to have every edit."""
    return space.published == _state_of(space)


def _summaries(space: Workspace) -> list[Summary]:
    return list(filter(None, map(space.result_of, space.counted)))


def _successful(space: Workspace) -> Searches:
    return [(s.search, space.images[s.search.image]) for s in _summaries(space) if not s.problem]


def _run(space: Workspace) -> tuple[Run, list[str]]:
    """Return how the counts were made, and what the report should say of the images."""
    history, model = space.history, space.store.model(space.history.version or "")
    notes = [note for one in _summaries(space) for note in (one.problem, *one.notes) if note]
    omitted = [str(image.page) for key, image in space.images.items() if key in history.omitted]
    regions = {
        str(image.page): search.region for search, image in _successful(space) if search.region
    }
    controls: dict[str, object] = {"regions": regions, "pixel_size": history.pixel_size}
    controls |= {} if history.min_score is None else {"min_score": history.min_score}
    command = commands(space, SHELLS[0])[0]
    run = Run(model.dictionary, model.rules, history.study[0], controls, command, omitted)
    return run, list(dict.fromkeys(space.catalogue.notes + notes))


def tables_task(space: Workspace) -> Task | None:
    """Return the task that brings the folder's tables up to date, once all images are searched."""
    state, history = _state_of(space), space.history
    if not space.images:  # Good tables must not give way to empty ones while a disk is away.
        space.fail_downloads("there are no images")
        return None
    if space.published == state:
        return None
    work = partial(output.write_tables, space.store, _successful(space), *_run(space))

    def finish(_: None) -> None:
        space.published = state

    def fail(error: InputError) -> None:
        raise error

    space.published = None  # If it is stopped, the folder may hold files of two states.
    return Task("Saving the tables", work, finish, fail, lambda: space.history is history)


def download_task(space: Workspace, download: Download, *, searched: bool) -> Task | None:
    """Return the task that makes a download's file, or None until it can be made."""
    store, what = space.store, download.what
    path = store.temporary / f"{uuid4().hex}{Path(what).suffix or '.zip'}"
    look = download.marks, download.view
    if download.image in space.images:
        stack = space.with_stacks([space.images[download.image]])
        work = partial(output.write_picture, store, stack, download.image, *look, path)
    elif download.image:
        work = partial(require, False, "the image is no longer there")
    elif what == REPORT and download.view != View() and is_published(space):
        work = partial(
            output.write_report, store, _successful(space), *_run(space), download.view, path
        )
    elif what == MODEL or (what in TABLES and is_published(space)):
        work = partial(_copy, store.out / what, path)
    elif searched and what in list(Export):
        work = partial(output.write_export, store, _successful(space), what, *look, path)
    else:
        return None

    def close(error: InputError | None) -> None:
        if (file := space.downloads.pop(download, None)) and error:
            space.published = None  # A table that was deleted is then written again.
            file.set_exception(error)
        elif file:
            file.set_result(path)

    return Task("Exporting", work, close, close, lambda: download in space.downloads)


def _copy(source: Path, path: Path) -> None:
    """Copy a file, which an edit might otherwise replace while it is being sent."""
    with writing(source):
        shutil.copyfile(source, path)
