"""Choosing the next piece of work: learn the edits, search what is looked at, then the rest."""

from collections.abc import Sequence
from functools import partial
from itertools import islice, takewhile

import joblib

from activebasis.app import searching, teaching
from activebasis.app.catalogue import Image
from activebasis.app.edits import Check, Learn, Load, Mark
from activebasis.app.history import Step
from activebasis.app.results import Summary
from activebasis.app.takeaway import errand_task, tables_task
from activebasis.app.worker import DiedError
from activebasis.app.workspace import Task, Workspace
from activebasis.errors import InputError

MODELS_KEPT = 30
"""Versions on each side of the present one. An undo beyond them teaches the edits again."""


def next_task(space: Workspace) -> Task | None:
    """Return the most urgent work, if there is any."""
    if not space.history.steps:
        if space.errands:
            space.fail_errands("there is no model yet")
        return None
    if unlearned := space.unlearned:
        return _learning(space, unlearned)
    waiting = [image for image in space.counted if not space.results.get(space.search_of(image))]
    if viewed := [image for image in waiting if image.key == space.viewed]:
        return _searching(space, viewed)
    for errand in space.errands:
        if task := errand_task(space, errand, searched=not waiting):
            return task
    if not waiting:
        return tables_task(space)
    goes_on = space.errands or not space.paused
    return _searching(space, waiting[: joblib.cpu_count()]) if goes_on else None


def _learning(space: Workspace, unlearned: Sequence[Step]) -> Task:
    """Return the task of the first edit; or of several marks on one image, which share a search."""
    first, store, base = unlearned[0].edit, space.store, space.learned
    image = getattr(first, "image", None)
    alike = takewhile(
        lambda s: isinstance(s.edit, Mark | Check) and s.edit.image == image, unlearned
    )
    steps = list(islice(alike, 1 if space.one_by_one else None)) or unlearned[:1]
    pages = {key: one.page for key, one in space.images.items()}
    if isinstance(first, Learn):
        counted = [one.page for one in space.counted]
        examples, rules = space.history.examples, space.history.rules(first)
        work = partial(teaching.first_model, first, examples, pages, counted, rules)
    else:
        own = {key: page for key, page in pages.items() if key == image}
        work = partial(teaching.next_model, store, base or "", [s.edit for s in steps], own)

    def finish(result: tuple[bytes, list[str]]) -> None:
        store.write(store.model_file(steps[-1].version), result[0])
        space.tell(*result[1])
        space.one_by_one &= bool(space.unlearned)
        _forget_models(space)

    def fail(error: InputError) -> None:
        if len(steps) > 1:
            space.one_by_one = True
        elif steps[0] in space.history.steps:
            space.set_history(space.history.without(first))
            space.tell(str(error))

    return Task("Learning", work, finish, fail, lambda: steps[0] in space.history.steps)


def _forget_models(space: Workspace) -> None:
    history = space.history
    every = history.at(len(history.done + history.undone)).every_step
    present = len(history.every_step)
    near = every[max(present - MODELS_KEPT, 0) : present + MODELS_KEPT]
    firsts = [step for step in every if isinstance(step.edit, Learn | Load)]
    space.store.keep_models({space.learned or "", *(step.version for step in near + firsts)})


def _searching(space: Workspace, images: Sequence[Image]) -> Task:
    searches = [(space.search_of(image), image.page) for image in images]

    def finish(summaries: list[Summary]) -> None:
        for summary in summaries:
            space.results.add(summary)

    def fail(error: InputError) -> None:
        if not isinstance(error, DiedError):
            raise error
        finish([Summary(search, problem=f"{page}: {error}") for search, page in searches])

    def wanted() -> bool:
        asked = not space.paused or space.errands or space.viewed == images[0].key
        return bool(asked) and space.search_of(images[0]) == searches[0][0]

    work = partial(searching.search_images, space.store, searches, len(space.counted))
    return Task("Counting", work, finish, fail, wanted)
