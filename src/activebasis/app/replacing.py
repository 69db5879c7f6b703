"""Putting the objects that a person drew in place of those that were shown. Runs in the worker."""

from dataclasses import replace
from typing import cast

import numpy as np

from activebasis.api import Example, Model
from activebasis.api.channels import to_search
from activebasis.app.edits import Replace
from activebasis.outlines.trace import within_image
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page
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


def replaced(model: Model, page: Page, edit: Replace) -> Model:
    """Return the model that obeys an edit, and has learned from it.

    A lesson would look for the object that is meant, and this edit has already said.
    """
    model = model.teach([])  # This refits any lessons of an earlier network.
    pixels = to_search(model.settings, None, [page])[0].read()
    image = TaughtImage(Page(pixels, str(page)), fingerprint(pixels), 0)
    for one in edit.new:
        if one.kind not in model.kinds:  # Only its template is wanted, and not its mark.
            before = model.dictionary.marks_on(image.key)
            taught = model.teach(Example(page, one.box, one.kind))
            model = Model(taught.dictionary.with_marks(before))
    method = cast(Teachable, model.dictionary)
    marks, counted = method.marks_on(image.key), image.counted(method)
    for x, y, reach in edit.gone:
        spot = Pointed(np.array([[x, y]]), np.full((1, 2), 2 * reach), np.array([""]))
        marks = with_refusal(marks, method, counted, spot)
    if edit.new:
        marks = _with_new(marks, method, image, counted, edit)
    method = with_shown(method.with_marks(marks), image)
    return Model(replace(method, templates=with_evidence(method, image)))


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
