"""Keeping marked objects' outlines as shown or drawn, and learning from the drawn ones."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from activebasis.learning.labels import Labels
from activebasis.outlines.trace import measure_outline, trace_outlines, within_image
from activebasis.search.matches import Matches
from activebasis.teaching.lessons import TaughtImage
from activebasis.teaching.marked import as_marks

if TYPE_CHECKING:
    from activebasis.teaching.teach import Model

NEAR = 3
"""An outline depends on the objects within so many of its lengths."""
LEAST_DRAWN, MOST_GROWTH = 3, 1.5
"""The fewest drawn outlines from which a template's `growth` is estimated, and its greatest
factor."""


def with_drawn(model: "Model", image: TaughtImage, labels: Labels, objects: Matches) -> "Model":
    """Return the model with the outlines of some labels, which are marked as these objects."""
    covered = labels.covers(*labels.centres.T, image.pixels.shape).tolist()  # type: ignore[call-arg]
    outlines = [one for one, kept in zip(labels.outlines or covered, covered, strict=True) if kept]
    drawn = {
        pose[1:3]: within_image(outline, image.pixels.shape)
        for pose, outline in zip(as_marks(objects), outlines, strict=True)
        if isinstance(outline, np.ndarray)
    }
    if not drawn:
        return model
    found = model.search(image.pixels, model.thresholds)
    places = list(map(tuple, found.matches.centres.tolist()))
    rows = np.array([row for row, place in enumerate(places) if place in drawn], int)
    pairs = zip(rows, trace_outlines(image.pixels, found, model.colour, rows), strict=True)
    areas = np.array(
        [[measure_outline(one)[0] for one in (drawn[places[row]], traced)] for row, traced in pairs]
    )
    templates = list(model.templates)
    for index, template in enumerate(templates):
        own = areas[found.matches.template[rows] == index] + 1
        if len(own) >= LEAST_DRAWN:
            growth = float(np.median(own[:, 0] / own[:, 1]) ** 0.5)
            growth = growth if template.growth == 1 else (growth * template.growth) ** 0.5
            templates[index] = replace(
                template, growth=round(min(max(growth, 1 / MOST_GROWTH), MOST_GROWTH), 3)
            )
    marks = model.marks_on(image.key).with_outlines(drawn)
    return replace(model, templates=tuple(templates)).with_marks(marks)


def with_shown(model: "Model", image: TaughtImage) -> "Model":
    """Return the model with the traced outline of each marked object that has none stored."""
    marks = model.marks_on(image.key).with_outlines({})
    kept = marks.outlines_at()
    if bare := [pose[1:3] for pose in marks.objects if pose[1:3] not in kept]:
        found = model.search(image.pixels, model.thresholds)
        gaps = KDTree(bare).query(found.matches.centres)[0]
        near = found[np.flatnonzero(gaps < NEAR * np.maximum(found.width, found.height))]
        outlines = model.outlines(image.page.read, near, image.page.shape)
        marks = marks.with_outlines(
            dict(zip(map(tuple, near.matches.centres.tolist()), outlines, strict=True))
        )
    return model.with_marks(marks)
