"""Adding a lesson to the marks of its image. A later mark on an object replaces an earlier one."""

from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.labels import Labels
from activebasis.reading.regions import region_mask
from activebasis.search.found import SAME_OBJECT, lie_on, object_axes, radii_to
from activebasis.search.matches import Matches
from activebasis.teaching.lessons import Pointed
from activebasis.teaching.marked import as_marks, marked_objects
from activebasis.templates.marks import EVERY_KIND, Marks
from activebasis.templates.template import Dictionary

CLICKED = 1.2
"""A click within this many of a counted object's radii may be on it."""
REPLACED = 0.35
"""A clicked object replaces the marked ones within this many of its radii."""
REFUSED = 0.7
"""A refusal's radius, as a share of the object's radius, and at most of the distance to the next
counted object."""


def with_object(
    marks: Marks, dictionary: Dictionary, added: Matches, one: Pointed, parted: Matches
) -> Marks:
    """Return the marks with some added objects, and without the `parted` one that they replace."""
    objects, places = marked_objects(marks), np.vstack([added.centres, one.centres])
    same = lie_on(
        objects.centres, added, dictionary, REPLACED if one.sizes is None else SAME_OBJECT
    )
    same |= lie_on(objects.centres, parted, dictionary, 0.01)
    refused = tuple(r for r in marks.refused if np.hypot(*(places - r[1:3]).T).min() >= r[3])
    clicks = [(x, y) for x, y in one.centres.round(2).tolist() if one.sizes is None]
    return replace(
        marks,
        objects=as_marks(Matches.join([objects[~same], added])),
        refused=refused,
        clicks=tuple(dict.fromkeys([*marks.clicks, *clicks])),
    )


def with_refusal(marks: Marks, dictionary: Dictionary, counted: Matches, one: Pointed) -> Marks:
    """Return the marks without the object that a click is on, or without all that are in a box."""
    kinds, [kind] = [template.kind for template in dictionary.templates], one.kinds
    index, radius = kinds.index(kind) if kind else EVERY_KIND, 0.5
    own = counted[np.isin(np.array(kinds)[counted.template], [kind] if kind else kinds)]
    if one.sizes is None:
        hit = clicked(own, dictionary, one.centres[0])
        radius = min(min(t.width, t.height) for t in dictionary.templates) / 2 * REFUSED
    else:
        hit = own[(np.abs(own.centres - one.centres) <= one.sizes / 2).all(1)]
        radius = one.sizes.min() / 2
    radii = REFUSED * np.sqrt(np.abs(np.linalg.det(object_axes(hit, dictionary))))
    circles = np.c_[hit.centres, radii]
    if one.sizes is not None or not len(hit):
        circles = np.vstack([circles, np.r_[one.centres[0], radius]])
    others = own.centres[~np.isin(own.centres @ (1, 1j), hit.centres @ (1, 1j))]
    gaps = np.linalg.norm(circles[:, None, :2] - others, axis=2).min(1, initial=np.inf)
    circles[:, 2] = np.minimum(circles[:, 2], REFUSED * gaps).clip(0.01)
    objects = marked_objects(marks)
    kept = ~np.isin(objects.centres @ (1, 1j), hit.centres @ (1, 1j))
    refused = (*marks.refused, *((index, x, y, r) for x, y, r in circles.round(3).tolist()))
    gone = lie_on(np.reshape(marks.clicks, (-1, 2)), hit, dictionary, 1.0)
    clicks = tuple(click for click, lost in zip(marks.clicks, gone, strict=True) if not lost)
    refused = tuple(dict.fromkeys(refused))
    return replace(marks, objects=as_marks(objects[kept]), refused=refused, clicks=clicks)


def with_labels(marks: Marks, labels: Labels, objects: Matches, shape: tuple[int, int]) -> Marks:
    """Return the marks with some objects in place of all earlier marks in the labelled region."""
    earlier = marked_objects(marks)
    objects = Matches.join([earlier[~labels.covers(earlier.x, earlier.y, shape)], objects])
    refused = tuple(r for r in marks.refused if not labels.covers(r[1], r[2], shape))
    ends = [0, shape[0] * shape[1]]
    if labels.region is not None:
        checked = region_mask(labels.region, shape, str(labels.page)).flatten()
        for start, end in zip(marks.checked[::2], marks.checked[1::2], strict=True):
            checked[start:end] = True
        ends = np.flatnonzero(np.diff(checked, prepend=False, append=False)).tolist()
    clicks = tuple((x, y) for x, y in marks.clicks if not labels.covers(x, y, shape))
    return Marks(marks.image, as_marks(objects), refused, tuple(ends), clicks, marks.outlines)


def clicked(
    objects: Matches, dictionary: Dictionary, point: Array, radii: float = CLICKED
) -> Matches:
    """Return the one of some objects that a click is on, or none."""
    gaps = radii_to(objects, dictionary, point)
    nearest = np.argsort(gaps, kind="stable")[:1]
    return objects[nearest[gaps[nearest] < radii]]
