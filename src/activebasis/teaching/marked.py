"""Applying an image's marks to its matches."""

import numpy as np

from activebasis.arrays import Array
from activebasis.search.found import lie_on
from activebasis.search.matches import Matches
from activebasis.templates.marks import EVERY_KIND, Marks, Pose
from activebasis.templates.template import Dictionary

POSE = ("template", "x", "y", "angle", "scale", "aspect", "axis", "mirrored", "inverted")


def marked_objects(marks: Marks) -> Matches:
    """Return the objects that were marked, which are certain."""
    columns = dict(zip(POSE, np.array(marks.objects, float).reshape(-1, len(POSE)).T, strict=True))
    return Matches.at(**columns, score=1.0, marked=True)


def as_marks(objects: Matches) -> tuple[Pose, ...]:
    """Return matches as `Marks` keeps them."""
    columns = [getattr(objects, name) for name in POSE]
    rounded = (c.round(4) if c.dtype == float else c for c in columns)
    return tuple(zip(*(column.tolist() for column in rounded), strict=True))


def is_refused(matches: Matches, marks: Marks, dictionary: Dictionary) -> Array:
    """Return whether a click has refused each match."""
    kinds = np.array([template.kind for template in dictionary.templates])
    refused = np.zeros(len(matches), bool)
    for index, x, y, radius in marks.refused:
        applies = index == EVERY_KIND or kinds[matches.template] == kinds[index]
        refused |= applies & (np.hypot(matches.x - x, matches.y - y) < radius)
    return refused


def is_checked(points: Array, marks: Marks, shape: tuple[int, ...]) -> Array:
    """Return whether each point lies in a fully labelled region."""
    column, row = np.rint(points).clip(0, np.array(shape[1::-1]) - 1).astype(int).T
    return np.asarray(np.searchsorted(marks.checked, row * shape[1] + column, "right") % 2 == 1)


def left_open(
    matches: Matches, marks: Marks, dictionary: Dictionary, shape: tuple[int, ...]
) -> Array:
    """Return which matches lie on no marked object, refusal or fully labelled region."""
    taken = lie_on(matches.centres, marked_objects(marks), dictionary)
    checked = is_checked(matches.centres, marks, shape)
    return np.asarray(~(taken | checked | is_refused(matches, marks, dictionary)))
