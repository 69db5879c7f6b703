"""Obeying what a person has marked on an image."""

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.search.found import object_axes
from activebasis.search.matches import Matches
from activebasis.templates.marks import EVERY_KIND, Marks, Pose
from activebasis.templates.template import Dictionary

SAME_OBJECT = 0.6
"""A match whose centre lies within this many of an object's radii is a match of that object."""
NEAREST = 4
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


def radii_to(objects: Matches, dictionary: Dictionary, points: Array) -> Array:
    """Return how far one point, or one for each object, lies from it, in its ellipse's radii."""
    offsets = np.linalg.solve(
        object_axes(objects, dictionary), (points - objects.centres)[..., None]
    )
    radii: Array = np.linalg.norm(offsets[..., 0], axis=1)
    return radii


def lie_on(
    points: Array, objects: Matches, dictionary: Dictionary, radii: float = SAME_OBJECT
) -> Array:
    """Return whether each of some points lies within so many radii of any object."""
    if not len(objects) or not len(points):
        return np.zeros(len(points), bool)
    count = min(NEAREST, len(objects))
    nearest = KDTree(objects.centres).query(points, count)[1].ravel()
    gaps = radii_to(objects[nearest], dictionary, np.repeat(points, count, axis=0))
    return np.asarray(gaps.reshape(-1, count).min(1) < radii)


def is_refused(matches: Matches, marks: Marks, dictionary: Dictionary) -> Array:
    """Return whether a click has refused each match."""
    kinds = np.array([template.kind for template in dictionary.templates])
    refused = np.zeros(len(matches), bool)
    for index, x, y, radius in marks.refused:
        applies = index == EVERY_KIND or kinds[matches.template] == kinds[index]
        refused |= applies & (np.hypot(matches.x - x, matches.y - y) < radius)
    return refused


def is_checked(points: Array, marks: Marks, shape: tuple[int, ...]) -> Array:
    """Return whether each of some points lies where every object is marked."""
    column, row = np.rint(points).clip(0, np.array(shape[1::-1]) - 1).astype(int).T
    return np.asarray(np.searchsorted(marks.checked, row * shape[1] + column, "right") % 2 == 1)


def left_open(
    matches: Matches, marks: Marks, dictionary: Dictionary, shape: tuple[int, ...]
) -> Array:
    """Return whether each match is one that no mark has settled."""
    taken = lie_on(matches.centres, marked_objects(marks), dictionary)
    checked = is_checked(matches.centres, marks, shape)
    return np.asarray(~(taken | checked | is_refused(matches, marks, dictionary)))
