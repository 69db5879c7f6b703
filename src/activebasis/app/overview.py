"""The workspace as the page is told of it."""

import os
import shlex
import subprocess
from typing import Any

from activebasis.app.catalogue import Image
from activebasis.app.edits import Check, Edit, Uncheck
from activebasis.app.history import History, digest
from activebasis.app.workspace import Workspace
from activebasis.names import MODEL, as_text
from activebasis.pictures.marks import kind_colours
from activebasis.pictures.pen import template_colour
from activebasis.templates.template import Dictionary
from activebasis.units import PixelSize

Json = dict[str, Any]
LATEST = 20
"""Edits that are named, so that a tab knows which of its own have arrived."""
SPARE_COLOURS = 8
"""For kinds that have a name and no template yet."""


def overview(space: Workspace) -> Json:
    """Return all that the page shows but pixels and objects. Call it while holding the lock."""
    history = space.history
    ages = {step.version: age for age, step in enumerate(history.steps)}
    checks, known = _checks(history), ages if space.learned else {}
    rows = [_row(space, image, known, checks) for image in space.counted]
    learned = len(history.steps) - len(space.unlearned)
    oldest = min([learned - 1, *(row["age"] for row in rows)])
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
        "examples": [] if space.learned else history.examples,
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
        "paused": space.paused or space.stuck,
        "notices": list(space.notices),
        "command": _command(space),
        "ownRegions": len(history.regions) > 1,
    }


def _brief(edit: Edit) -> Edit:
    return Check(edit.id, edit.image, [], []) if isinstance(edit, Check) else edit


def _checks(history: History) -> dict[str, bool]:
    """Return whether each image that was ever checked still is, in all that it is counted in."""
    edits = (step.edit for step in history.steps)
    return {
        edit.image: isinstance(edit, Check) and edit.region in (None, history.region_of(edit.image))
        for edit in edits
        if isinstance(edit, Check | Uncheck)
    }


def _row(space: Workspace, image: Image, ages: dict[str, int], checks: dict[str, bool]) -> Json:
    search = space.search_of(image)
    summary = space.results.nearest(search, ages) if ages else None
    row: Json = {"key": image.key, "name": str(image.page), "region": search.region}
    if not summary:
        problem = image.page.flaw and f"{image.page}: {image.page.flaw}"
        return row | {"result": None, "age": 0, "current": False, "problem": problem}
    return row | {
        "result": None if summary.problem else digest(summary.search),
        "age": ages.get(summary.search.version, len(ages)),
        "current": summary.search == search,
        "counts": summary.counts,
        "doubtful": summary.doubtful,
        "checked": checks.get(image.key, summary.checked and summary.search.version in ages),
        "problem": summary.problem,
        "notes": summary.notes,
    }


def _model(space: Workspace) -> Json:
    version = space.learned
    dictionary = space.store.model(version).dictionary if version else None
    templates = [template.kind for template in dictionary.templates] if dictionary else []
    colours = kind_colours(dictionary) if dictionary else {}
    return {
        "version": version,
        "channel": str(dictionary.settings.channel) if dictionary else "auto",
        "kinds": [
            {"name": kind, "colour": _css(colour)} | _sketch(dictionary, templates.index(kind))
            for kind, colour in colours.items()
            if dictionary
        ],
        "spareColours": [_css(template_colour(len(templates) + n)) for n in range(SPARE_COLOURS)],
    }


def _sketch(dictionary: Dictionary, index: int) -> Json:
    """Return a template's number, and a name that changes only if its picture does."""
    return {"template": index, "sketch": digest(dictionary.templates[index].strokes.dx.tolist())}


def _css(colour: tuple[int, int, int]) -> str:
    return "rgb({} {} {})".format(*colour)


def _command(space: Workspace) -> str:
    """Return the command that counts another folder as this one is counted."""
    history, model = space.history, as_text(str(space.store.out / MODEL))
    words = ["activebasis", "find", model, "FOLDER", "--out", "RESULTS"]
    if region := history.regions[None]:
        words += ["--region", ",".join(f"{side:.10g}" for side in region)]
    if history.pixel_size:
        words += ["--pixel-size", history.pixel_size]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
