"""Turning edits into calls of `learn` and of a model's methods. Runs in the worker."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from activebasis.api import Example, Labels, Model, learn
from activebasis.api.batch import readable
from activebasis.api.channels import to_search
from activebasis.app.edits import Check, Count, Drop, Learn, Mark, Merge, Rename, Teaching, Uncheck
from activebasis.app.store import Store
from activebasis.counting.learn import evenly
from activebasis.errors import InputWarning, require
from activebasis.files.model_file import encode_model
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page

NOTHING_RECURS = "Nothing convincing recurs. Draw a box around one object, and learn from that."


def first_model(
    edit: Learn,
    examples: Sequence[Mark],
    pages: Mapping[str, Page],
    counted: Sequence[Page],
    rules: Mapping[str, Any],
) -> tuple[bytes, list[str]]:
    """Return the file of a model of some boxes, or of what recurs; and what to tell the user."""
    usable, problems = readable(evenly(counted))
    require(usable or examples, (*problems, "there are no images to learn from")[0])
    with warnings.catch_warnings(record=True, action="always") as said:
        lessons = [_lesson(mark, pages) for mark in examples]
        model = learn(usable, examples=lessons, channel=edit.channel).counting(**rules)
    require(model.kinds, NOTHING_RECURS)
    notes = [str(one.message) for one in said or () if one.category is InputWarning]
    return encode_model(model.dictionary), notes


def next_model(
    store: Store, version: str, edits: Sequence[Teaching], pages: Mapping[str, Page]
) -> tuple[bytes, list[str]]:
    """Return the file of a model after one edit, or after several marks."""
    model = store.model(version)
    match edits[0]:
        case Rename(kind=kind, name=name):
            model = model.rename({kind: name})
        case Merge(kind=kind, into=into):
            model = model.merge(into, kind)
        case Drop(kind=kind):
            model = model.drop(kind)
        case Count(rules=rules):
            model = model.counting(**rules)  # type: ignore[arg-type]
        case Uncheck(image=image):
            model = _unchecked(model, _page(image, pages))
        case _:
            # A page that is loaded is decoded once, however many marks it has.
            marks = [edit for edit in edits if isinstance(edit, Mark | Check)]
            loaded = {key: _page(key, pages).loaded() for key in {mark.image for mark in marks}}
            model = model.teach([_lesson(mark, loaded) for mark in marks])
    return encode_model(model.dictionary), []


def _page(image: str, pages: Mapping[str, Page]) -> Page:
    require(image in pages, "an image that was marked is no longer there")
    return pages[image]


def _lesson(edit: Mark | Check, pages: Mapping[str, Page]) -> Example | Labels:
    page = _page(edit.image, pages)
    if isinstance(edit, Check):
        return Labels(page, boxes=edit.boxes, kinds=edit.kinds, region=edit.region)
    return Example(page, edit.box, edit.kind, negative=edit.negative, point=edit.point)


def _unchecked(model: Model, page: Page) -> Model:
    [page] = to_search(model.settings, None, [page])
    marks = model.dictionary.marks_on(fingerprint(page.read()))
    return Model(model.dictionary.with_marks(replace(marks, checked=())))
