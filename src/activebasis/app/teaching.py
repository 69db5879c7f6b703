"""Turning edits into calls of `learn` and of a model's methods. Runs in the worker."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from activebasis.api import Example, Labels, Model, learn
from activebasis.api.batch import readable
from activebasis.app.catalogue import Image, plainly
from activebasis.app.edits import (
    Check,
    Count,
    Drop,
    Learn,
    Mark,
    Merge,
    Rename,
    Replace,
    Teaching,
    Uncheck,
)
from activebasis.app.replacing import replaced
from activebasis.app.searching import as_taught
from activebasis.app.store import Store
from activebasis.counting.learn import evenly
from activebasis.errors import InputWarning, require
from activebasis.files.model_file import encode_model
from activebasis.reading.pages import Page

NOTHING_RECURS = "Nothing convincing recurs. Draw a box around one object, and learn from that."
ONLY_GOOD = "an exact model is taught only good parts; undo one that is wrong"


def first_model(
    edit: Learn,
    examples: Sequence[tuple[Mark, Image]],
    counted: Sequence[Page],
    rules: Mapping[str, Any],
) -> tuple[bytes, list[str]]:
    """Return the file of a model of some boxes, or of what recurs; and what to tell the user."""
    usable, problems = readable(evenly(counted))
    require(usable or examples, plainly((*problems, "there are no images to learn from")[0]))
    loaded = {image: image.loaded() for _, image in examples}
    with warnings.catch_warnings(record=True, action="always") as said:
        lessons = [_example(mark, loaded[image]) for mark, image in examples]
        model = learn(usable, examples=lessons, channel=edit.channel, exact=bool(edit.exact))
    require(model.kinds, NOTHING_RECURS)
    notes = [str(one.message) for one in said or () if one.category is InputWarning]
    return encode_model(model.counting(**rules).dictionary), notes


def next_model(
    store: Store, version: str, edit: Teaching, images: Mapping[str, Image]
) -> tuple[bytes, list[str]]:
    """Return the file of a model after one edit, given the images that it is on."""
    model = store.model(version)
    exact = model.dictionary.inspects
    require(not (exact and isinstance(edit, Replace | Uncheck)), ONLY_GOOD)
    match edit:
        case Rename(kind=kind, name=name):
            model = model.rename({kind: name})
        case Merge(kind=kind, into=into):
            model = model.merge(into, kind)
        case Drop(kind=kind):
            model = model.drop(kind)
        case Count(rules=rules):
            model = model.counting(**rules)  # type: ignore[arg-type]
        case Uncheck(image=key):
            marks = model.dictionary.marks_on(as_taught(model, images[key]).key)
            model = Model(model.dictionary.with_marks(replace(marks, checked=())))
        case Mark(image=key):
            model = model.teach(_example(edit, images[key].loaded()))
        case Check(image=key) if exact:
            page, parts = images[key].loaded(), zip(edit.boxes, edit.kinds, strict=True)
            model = model.teach([Example(page, box, kind) for box, kind in parts])
        case Check(image=key):
            model = model.teach(_labels(edit, images[key].loaded()))
        case Replace():
            model = replaced(model, edit, images)
    return encode_model(model.dictionary), []


def _example(edit: Mark, page: Page) -> Example:
    return Example(page, edit.box, edit.kind, negative=edit.negative, point=edit.point)


def _labels(edit: Check, page: Page) -> Labels:
    region: Any = edit.region if isinstance(edit.region, tuple) else None
    if isinstance(edit.edges, list) and edit.edges:
        rings = [np.rint(np.subtract(ring, 0.5)).astype(np.int32) for ring in edit.edges]
        region = cv2.fillPoly(np.zeros(page.shape, np.uint8), rings, (1,))
    return Labels(page, boxes=edit.boxes, kinds=edit.kinds, region=region)
