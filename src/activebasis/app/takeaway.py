"""The tasks that write the tables, and the files that someone is waiting for."""

import shutil
from functools import partial
from pathlib import Path
from uuid import uuid4

from activebasis.app import searching
from activebasis.app.history import digest
from activebasis.app.results import Summary
from activebasis.app.workspace import Errand, Task, Workspace
from activebasis.errors import InputError
from activebasis.files.whole import writing
from activebasis.names import MODEL, Export

TABLES = ("counts.csv", "detections.csv", "report.html")
PICTURES = ("picture.png", "picture.svg")
TAKEAWAYS = (MODEL, *TABLES, *PICTURES, *Export)


def _state_of(space: Workspace) -> str:
    return digest([space.search_of(image) for image in space.counted])


def is_published(space: Workspace) -> bool:
    """Return whether the folder's tables are known to have every edit."""
    return space.published == _state_of(space)


def _summaries(space: Workspace) -> list[Summary]:
    return list(filter(None, (space.results.get(space.search_of(one)) for one in space.counted)))


def tables_task(space: Workspace) -> Task | None:
    """Return the task that brings the folder's tables up to date, once all images are searched."""
    state, history, summaries = _state_of(space), space.history, _summaries(space)
    if space.published == state:
        return None
    searches = [summary.search for summary in summaries if not summary.problem]
    notes = list(dict.fromkeys(n for s in summaries for n in (s.problem, *s.notes) if n))
    omitted = [str(image.page) for key, image in space.images.items() if key in history.omitted]
    version, study = history.version or "", space.study
    work = partial(searching.write_tables, space.store, searches, version, notes, study, omitted)

    def finish(_: None) -> None:
        space.published = state

    def fail(error: InputError) -> None:
        raise error

    space.published = None  # If it is stopped, the folder may hold files of two states.
    return Task("Saving the tables", work, finish, fail, lambda: space.history is history)


def errand_task(space: Workspace, errand: Errand, *, searched: bool) -> Task | None:
    """Return the task that makes an errand's file, or None until it can be made."""
    store, what = space.store, errand.what
    path = store.passing / f"{uuid4().hex}{Path(what).suffix or '.zip'}"
    if errand.image:
        image = space.image(errand.image)
        search = space.search_of(image)
        work = partial(searching.write_picture, store, search, image.page, errand.marks, path)
    elif what == MODEL or (what in TABLES and is_published(space)):
        work = partial(_copy, store.out / what, path)
    elif searched and what in list(Export):
        good = [summary.search for summary in _summaries(space) if not summary.problem]
        searches = [(search, space.images[search.image].page) for search in good]
        work = partial(searching.write_export, store, searches, what, errand.marks, path)
    else:
        return None

    def close(error: InputError | None) -> None:
        if errand in space.errands:
            space.errands.remove(errand)
            if error:
                space.published = None  # A table that was deleted is then written again.
                errand.file.set_exception(error)
            else:
                errand.file.set_result(path)

    return Task("Exporting", work, close, close, lambda: errand in space.errands)


def _copy(source: Path, path: Path) -> None:
    """Copy a file, which an edit might otherwise replace while it is being sent."""
    with writing(source):
        shutil.copyfile(source, path)
