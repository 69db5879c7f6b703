"""The JSON that describes the workspace to the page."""

from pathlib import Path
from typing import Any

from activebasis.api.provenance import digest
from activebasis.api.stacks import stack_of
from activebasis.app.auditing import audit_of
from activebasis.app.catalogue import Image, plainly
from activebasis.app.commands import SHELLS, commands
from activebasis.app.edits import Check, Edit, Survey, Uncheck
from activebasis.app.stacks import region_holders
from activebasis.app.takeaway import is_published
from activebasis.app.workspace import Workspace
from activebasis.names import as_text
from activebasis.pictures.marks import kind_colours
from activebasis.pictures.pen import template_colour
from activebasis.units import PixelSize

Json = dict[str, Any]
Checks = dict[str, tuple[Check | Uncheck, int]]
"""The latest such edit on each image, and its step."""
LATEST = 20
"""How many edits' ids are sent, so that a tab knows which of its own have arrived."""
TOLD = 5
"""The notice of a refused edit goes after so many more edits."""
SPARE_COLOURS = 8
"""For kinds that have a name and no template yet."""


def overview(space: Workspace, since: int | None = None) -> Json:
    """Return all that the page shows but pixels and objects. Call it while holding the lock.

    A result's age is the number of its model's step. `since` is that of the one which a tab shows.
    """
    history = space.history
    ages = {step.version: age for age, step in enumerate(history.steps)}
    checks: Checks = {
        edit.image: (edit, age)
        for age, (edit, _) in enumerate(history.steps)
        if isinstance(edit, Check | Uncheck)
    }
    rows = [_row(space, image, ages if space.learned else {}, checks) for image in space.counted]
    learned = len(history.steps) - len(space.unlearned)
    oldest = min([learned - 1, learned if since is None else since, *(row["age"] for row in rows)])
    stacked = any(stack_of(image.page) for image in space.counted)
    return {
        "revision": space.revision,
        "folder": as_text(str(space.store.out)),
        "images": rows,
        "omitted": [
            {"key": key, "name": str(image.page)}
            for key, image in space.images.items()
            if key in history.omitted
        ],
        "model": _model(space),
        "steps": len(history.steps),
        "learned": learned,
        "examples": [box for box in history.examples if not space.is_away(box)],
        # The page draws those that an image's result does not show yet.
        "recent": [
            {"age": age, "edit": _brief(step.edit)}
            for age, step in enumerate(history.steps)
            if age > oldest
        ],
        "latest": [edit.id for edit in history.done[-LATEST:]],
        "undo": _brief(history.done[-1]) if history.done else None,
        "redo": _brief(history.undone[0]) if history.undone else None,
        "scale": history.pixel_size and PixelSize.parse(history.pixel_size),
        "activity": space.activity,
        "busy": space.busy,
        "paused": space.paused or bool(space.stuck),
        "failed": bool(space.stuck or history.waiting or any(row["problem"] for row in rows)),
        "published": space.published if is_published(space) else None,
        "notices": [(digest(text), text) for text in _notices(space)],
        "commands": {shell: commands(space, shell) for shell in SHELLS},
        "cwd": as_text(str(Path.cwd())),
        "ownRegions": list(region_holders(space.images, history)),
        "perSlice": history.per_slice if stacked else None,
        "minScore": history.min_score,
        "plan": history.plan,
        "grouped": history.study[0].is_grouped,
        "audit": audit_of(space),
    }


def _notices(space: Workspace) -> list[str]:
    """Return the notices. They are made from the state, so each goes with its cause."""
    history, notices = space.history, [*space.catalogue.notes, *space.notes, space.history.study[1]]
    away = sum(map(space.is_away, history.waiting))
    for count, until in ((away, "its image is back"), (len(history.waiting) - away, "it works")):
        edits = f"{count:,} edits are kept. Each" if count > 1 else "An edit is kept. It"
        notices += [f"{edits} cannot be learned now, and will be once {until}."] * bool(count)
    refusals = (history.held.get(edit.id) for edit in history.done[-TOLD:])
    return list(dict.fromkeys(filter(None, (*notices, *refusals, space.stuck))))


def _brief(edit: Edit) -> object:
    if isinstance(edit, Survey):
        return {"type": "survey", "id": edit.id}
    return Check(edit.id, edit.image, [], []) if isinstance(edit, Check) else edit


def _row(space: Workspace, image: Image, ages: dict[str, int], checks: Checks) -> Json:
    search = space.search_of(image)
    summary = space.results.nearest(search, ages) if ages else None
    row: Json = {"key": image.key, "name": str(image.page), "region": search.region}
    if not summary:
        problem = image.page.flaw and plainly(f"{image.page}: {image.page.flaw}")
        return row | {"result": None, "age": 0, "current": False, "problem": problem}
    age = ages.get(summary.search.version, len(ages))
    edit, since = checks.get(image.key, (None, 0))
    if edit:
        checked = isinstance(edit, Check) and edit.region in (None, search.region)
        # A model that has learned the check knows whether these are the pixels that were checked.
        # An exact model keeps no marks, so there the edit decides.
        checked &= summary.checked or age < since or summary.failed is not None
    else:
        checked = summary.checked and summary.search.version in ages
    return row | {
        "result": None if summary.problem else digest(summary.search),
        "age": age,
        "current": summary.search == search,
        "counts": summary.counts,
        "doubtful": summary.doubtful,
        "failed": summary.failed,
        "checked": checked,
        "concern": "" if checked else summary.concern,
        "problem": summary.problem,
        "notes": summary.notes,
    }


def _model(space: Workspace) -> Json:
    version = space.learned
    method = space.store.model(version).dictionary if version else None
    templates = method.templates if method else ()
    kinds = []
    for kind, colour in (kind_colours(method) if method else {}).items():
        first = [template.kind for template in templates].index(kind)
        sketch = digest(templates[first].strokes.dx.tolist())  # It changes only with the picture.
        kinds.append({"name": kind, "colour": _css(colour), "sketch": f"{first}?{sketch}"})
    return {
        "version": version,
        "exact": bool(method and method.inspects),
        "channel": str(method.settings.channel) if method else "auto",
        "border": method.rules.border if method else None,
        "kinds": kinds,
        "spareColours": [_css(template_colour(len(templates) + n)) for n in range(SPARE_COLOURS)],
    }


def _css(colour: tuple[int, int, int]) -> str:
    return "rgb({} {} {})".format(*colour)
