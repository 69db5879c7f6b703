"""Putting the objects that a person drew in place of those that were shown. Runs in the worker."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.spatial import KDTree

from activebasis.analysis.slices import Slice, linked
from activebasis.api import Example, Model
from activebasis.api.stacks import slice_of
from activebasis.app.catalogue import Image
from activebasis.app.edits import Drawn, Replace
from activebasis.app.searching import as_taught, remembering
from activebasis.arrays import Array
from activebasis.outlines.trace import within_image
from activebasis.search.found import lie_on, upright_boxes
from activebasis.search.matches import Matches
from activebasis.teaching.evidence import with_evidence
from activebasis.teaching.lessons import Pointed, TaughtImage
from activebasis.teaching.marked import as_marks, marked_objects
from activebasis.teaching.marking import with_refusal
from activebasis.teaching.outlining import with_shown
from activebasis.teaching.placing import labelled_objects
from activebasis.teaching.teachable import Teachable
from activebasis.templates.marks import Marks


def replaced(model: Model, edit: Replace, images: Mapping[str, Image]) -> Model:
    """Return the model that obeys an edit in all slices, and has learned from the one shown.

    It sets the marks itself, since `Model.teach` would guess which objects are meant.
    """
    model = model.teach([])  # This refits any lessons of an earlier network.
    shown, others = images[edit.image], _in_other_slices(model, edit, images)
    image = as_taught(model, shown)
    for one in edit.new:
        if one.kind not in model.kinds:  # Only its template is wanted, and not its mark.
            before = model.dictionary.marks_on(image.key)
            taught = model.teach(Example(shown.loaded(), one.box, one.kind))
            model = Model(taught.dictionary.with_marks(before))
    method, done = _obeying(cast(Teachable, model.dictionary), image, edit), {image.key}
    for other, there in others.items():
        if (own := as_taught(model, other)).key not in done:  # Equal slices share their marks.
            method, done = _obeying(method, own, there), done | {own.key}
    return Model(replace(method, templates=with_evidence(method, image)))


def _in_other_slices(
    model: Model, edit: Replace, images: Mapping[str, Image]
) -> dict[Image, Replace]:
    """Return the edit for each other slice that shows any of the objects that go."""
    if not (edit.stack and edit.gone):
        return {}
    stack = [images[key] for key in edit.stack.slices]
    slices = [_slice(model, image, edit.stack.min_score) for image in stack]
    own, gone, others = edit.stack.slices.index(edit.image), np.array(edit.gone), {}
    # An object's matches have the same first and last slice, which sets all others far apart.
    links = zip(slices, linked(slices), strict=True)
    places = [np.c_[one.centres, 1e6 * first, 1e6 * last] for one, (_, first, last) in links]
    gaps, rows = KDTree(slices[own].centres).query(gone[:, :2], p=np.inf)
    hit = np.flatnonzero(gaps <= gone[:, 2])
    start, reach = places[own][rows[hit]], slices[own].sizes[rows[hit]] / 2
    for side in (range(own + 1, len(stack)), reversed(range(own))):
        last = start.copy()
        for number in side:
            gaps, rows = KDTree(places[number]).query(last)
            if (shows := gaps < reach).any():
                last[shows] = places[number][rows[shows]]
                shifts = zip(hit[shows].tolist(), (last - start)[shows, :2], strict=True)
                others[stack[number]] = _shifted(edit, dict(shifts))
    return others


def _slice(model: Model, image: Image, min_score: float | None) -> Slice:
    method = remembering(model, image).dictionary
    found = method.find(as_taught(model, image).pixels, min_score=min_score)
    return slice_of(method, image.page, found)


def _shifted(edit: Replace, shifts: dict[int, Array]) -> Replace:
    """Return the edit of only some objects, each moved. A new one goes with the nearest old one."""
    old, new = KDTree(np.array(edit.gone)[:, :2]), []
    for one in edit.new:
        corner, sides = np.reshape(one.box, (2, 2))
        if (shift := shifts.get(old.query(corner + sides / 2)[1])) is not None:
            outline = one.outline and (one.outline + shift).tolist()
            new.append(Drawn(one.kind, (*(corner + shift), *sides), outline))
    gone = [np.add(edit.gone[row], (*shift, 0)).tolist() for row, shift in shifts.items()]
    return Replace(edit.id, edit.image, gone, new)


def _obeying(method: Teachable, image: TaughtImage, edit: Replace) -> Teachable:
    marks, counted = method.marks_on(image.key), image.counted(method)
    for x, y, reach in edit.gone:
        spot = Pointed(np.array([[x, y]]), np.full((1, 2), 2 * reach), np.array([""]))
        marks = with_refusal(marks, method, counted, spot)
    if edit.new:
        marks = _with_new(marks, method, image, counted, edit)
    return with_shown(method.with_marks(marks), image)


def _with_new(
    marks: Marks, method: Teachable, image: TaughtImage, counted: Matches, edit: Replace
) -> Marks:
    boxes = np.array([one.box for one in edit.new])
    centres, sizes = boxes[:, :2] + boxes[:, 2:] / 2 - 0.5, boxes[:, 2:]
    drawn = Pointed(centres, sizes, np.array([one.kind for one in edit.new]))
    # A match lends its angle, but the place and the size are the person's.
    posed = labelled_objects(method, image.candidates(method), counted, drawn)
    growth = np.sqrt(sizes.prod(1) / upright_boxes(posed, method).prod(1))
    new = replace(posed, x=centres[:, 0], y=centres[:, 1], scale=posed.scale * growth)
    outlines = {
        pose[1:3]: within_image(np.array(one.outline), image.pixels.shape)
        for pose, one in zip(as_marks(new), edit.new, strict=True)
        if one.outline
    }
    covered = lie_on(np.reshape(marks.refused, (-1, 4))[:, 1:3], new, method)
    refused = tuple(one for one, idle in zip(marks.refused, covered, strict=True) if not idle)
    objects = as_marks(Matches.join([marked_objects(marks), new]))
    return replace(marks, objects=objects, refused=refused).with_outlines(outlines)
