"""Choosing the next piece of work: learn the edits, search what is looked at, then the rest."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile

import joblib
from msgspec import structs

from activebasis.app import searching, teaching
from activebasis.app.catalogue import Image
from activebasis.app.edits import Edit, Learn, Load, images_of
from activebasis.app.history import WAITING, Step
from activebasis.app.results import Search, Summary
from activebasis.app.takeaway import download_task, tables_task
from activebasis.app.worker import AwayError, DiedError
from activebasis.app.workspace import BOXES_AWAY, Task, Workspace
from activebasis.errors import InputError

MODELS_KEPT = 30
"""Versions on each side of the present one. An undo beyond them teaches the edits again."""
MANY = 100
"""Objects from which a click is previewed: measuring so many takes a tenth of a second."""


def next_task(space: Workspace) -> Task | None:
    """Return the most urgent work, if there is any."""
    while away := _away(space):
        space.set_history(space.history.holding(away, WAITING))
    if not space.history.steps:
        space.fail_downloads("there is no model yet")
        return None
    if unlearned := space.unlearned:
        return None if space.halted else _learning(space, unlearned[0])
    waiting = [image for image in space.counted if not space.result_of(image)]
    if viewed := [image for image in waiting if image.key == space.viewed]:
        return _previewing(space, viewed[0]) or _searching(space, viewed)
    for download in space.downloads:
        if task := download_task(space, download, searched=not waiting):
            return task
    if not space.downloads and (task := _preparing(space)):
        return task
    if not waiting:
        return tables_task(space)
    goes_on = space.downloads or not space.paused
    return _searching(space, waiting[: joblib.cpu_count()]) if goes_on else None


def _away(space: Workspace) -> list[Edit]:
    """Return the next edits to learn whose images are missing."""
    edits: list[Edit] = [step.edit for step in space.unlearned]
    if not edits or not isinstance(edits[0], Learn):
        return list(takewhile(space.is_away, edits))
    boxes = space.history.examples
    away: list[Edit] = [box for box in boxes if space.is_away(box)]
    if len(away) == len(boxes) and (away or not space.images):
        raise InputError(BOXES_AWAY if away else "there are no images to learn from")
    return away


def _learning(space: Workspace, step: Step) -> Task:
    """Return the task of one edit. Taught several at a time, a model would depend on timing."""
    edit, store, history = step.edit, space.store, space.history
    if isinstance(edit, Learn):
        omitted = history.before(edit).omitted
        counted = [image.page for key, image in space.images.items() if key not in omitted]
        boxes = [(box, space.images[box.image]) for box in history.examples]
        work = partial(teaching.first_model, edit, boxes, counted, history.rules(edit))
    else:
        images = {key: space.images[key] for key in images_of(edit)}
        work = partial(teaching.next_model, store, space.learned or "", edit, images)

    def finish(result: tuple[bytes, list[str]]) -> None:
        store.write(store.model_file(step.version), result[0])
        space.notes = result[1] or space.notes
        _forget_models(space)

    def fail(error: InputError) -> None:
        is_temporary = isinstance(error, AwayError | DiedError)
        if step not in space.history.steps:
            return
        if not isinstance(edit, Learn):
            space.set_history(
                space.history.holding([edit], WAITING if is_temporary else str(error))
            )
        elif is_temporary or space.history.steps[1:]:  # Later edits need it, so it stays.
            raise error
        else:
            space.set_history(space.history.without(edit))
            space.notes = [str(error)]

    def wanted() -> bool:
        return step in space.history.steps and not space.halted

    return Task("Learning", work, finish, fail, wanted)


def _forget_models(space: Workspace) -> None:
    history = space.history
    every = history.at(len(history.done + history.undone)).every_step
    present = len(history.every_step)
    near = every[max(present - MODELS_KEPT, 0) : present + MODELS_KEPT]
    firsts = [step for step in every if isinstance(step.edit, Learn | Load)]
    # Learning will go on from these when the waiting edits can be tried.
    bases = [history.before(edit).version or "" for edit in history.waiting[:MODELS_KEPT]]
    space.store.keep_models({space.learned or "", *bases, *(s.version for s in near + firsts)})


def _is_current(space: Workspace, search: Search) -> bool:
    return search.image in space.images and space.search_of(space.images[search.image]) == search


def _previewing(space: Workspace, image: Image) -> Task | None:
    """Return the task that shows a click's effect first, if measuring every object takes long."""
    search, steps = space.search_of(image), space.history.steps
    preview = structs.replace(search, preview=True)
    earlier = space.results.nearest(search, {step.version: n for n, step in enumerate(steps)})
    if not earlier or sum(earlier.counts.values()) < MANY or space.results.get(preview):
        return None
    is_click = image.key in images_of(steps[-1].edit)
    method = space.store.model(search.version).dictionary
    if not is_click or search.stack or method.inspects or method.rules.need_outlines:
        return None

    def fail(error: InputError) -> None:
        space.results.add(Summary(preview, problem=f"{image.page}: {error}"))

    def wanted() -> bool:
        return _is_current(space, search) and space.viewed == image.key

    work = partial(searching.preview, space.store, preview, image, earlier.search)
    return Task("Counting", work, space.results.add, fail, wanted, interruptible=True)


def _preparing(space: Workspace) -> Task | None:
    """Return the task that searches the image in view again, so that no click waits for that."""
    if not (image := space.images.get(space.viewed or "")):
        return None
    search, first = space.search_of(image), space.history.steps[:1]
    summary, method = space.results.get(search), space.store.model(search.version).dictionary
    if search == space.prepared or method.inspects or not summary or summary.problem:
        return None

    def close(_: object) -> None:  # A failure is reported when the click meets it too.
        space.prepared = search

    def wanted() -> bool:
        # It goes on after a click, which needs what it finds.
        same_model = space.history.steps[:1] == first
        return space.viewed == image.key and same_model and not space.downloads

    work = partial(searching.prepare, space.store, search, image)
    return Task("Preparing for corrections", work, close, close, wanted, interruptible=True)


def _searching(space: Workspace, images: Sequence[Image]) -> Task:
    searches, first = space.with_stacks(images), space.search_of(images[0])
    viewed = space.viewed or space.counted[0].key  # A tab that opens shows the first.

    def finish(summaries: list[Summary]) -> None:
        for summary in summaries:
            space.results.add(summary)
            if summary.search.image == viewed:
                space.prepared = summary.search

    def fail(error: InputError) -> None:
        if not isinstance(error, DiedError):
            raise error
        finish([Summary(search, problem=f"{one.page}: {error}") for search, one in searches])

    def wanted() -> bool:
        asked = not space.paused or space.downloads or space.viewed == first.image
        return bool(asked) and _is_current(space, first)

    work = partial(searching.search_images, space.store, searches, len(space.counted), viewed)
    return Task("Counting", work, finish, fail, wanted, interruptible=True)
