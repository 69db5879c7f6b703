"""Whether a further template is worth having: a new thing, and no part, group or gap of the old."""

from collections.abc import Sequence

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.discovery.draft import Draft
from activebasis.learning.discovery.rivalry import (
    CHANCE,
    OTHER_SIZE,
    PLUMP,
    SPECK,
    best_three,
    doubt,
    merit,
)
from activebasis.learning.fitting import appearance_of
from activebasis.search.matches import Matches
from activebasis.templates.template import Template

FILLED = 0.6
"""Counted objects that fill this share of a match are its members, and not marks on it."""
MEMBER = 0.65
"""They score this share of what the group does. An arrow on each horn of a moon scores less."""
WORTHWHILE = 0.05
"""A further template must add this share of the first one's merit."""
DWINDLING = 0.2
"""The best comes first, so after a doubtful one that adds under this share, none is sought."""
AS_GOOD = (0.6, 0.75)
"""And be this share as striking, or make up for it in merit: if its matches are copies, if not."""
SURE = (0.55, 0.63, 0.72)
"""A second, third and later template needs three matches this sure: texture has no end of kinds."""
WALLED = 0.25
"""Objects of the opposite contrast along this share of its rim make a shape a gap. It takes more
the fuller the shape is: gaps have hollow sides, and the squares of a chessboard do not."""
CROWDED = 0.7
"""An object that touches others has less outline, and may score only this share of chance."""


def convincing(frozen: Sequence[Draft], draft: Draft, leeway: float = 1.0) -> bool:
    """Return whether a draft is worth one more template; `leeway` lowers the bar."""
    if not frozen:
        return merit([], draft) > 0
    if best_three(draft).sum() < 3 * SURE[: len(frozen)][-1] * leeway**0.25:
        return False
    if any(_breaks_up(draft, other) or _joins(draft, other) for other in frozen):
        return False
    if _lies_between(draft, frozen):
        return False
    share = merit(frozen, draft) / merit([], frozen[0])
    as_striking = _striking(draft) / (_striking(frozen[0]) + 1e-9)
    as_good = float(np.interp(doubt(draft), (0, 1), AS_GOOD))
    return share > leeway * WORTHWHILE and as_striking + share > leeway * as_good


def exhausted(frozen: Sequence[Draft]) -> bool:
    """Return whether the last template added so little that another is not worth looking for."""
    if len(frozen) < 2 or doubt(frozen[-1]) < 0.5:
        return False
    return merit(frozen[:-1], frozen[-1]) < DWINDLING * merit([], frozen[0])


def _breaks_up(draft: Draft, whole: Draft) -> bool:
    """Return whether a draft is a part, such as a petal, that would take the place of its whole."""
    smaller = OTHER_SIZE * draft.template.equivalent_size < whole.template.equivalent_size
    return smaller and merit([draft], whole) < merit([], whole) / 2


def _joins(draft: Draft, single: Draft) -> bool:
    """Return whether a draft is a pair or group of objects that are counted already."""
    filled, least = list[bool](), max(CHANCE, MEMBER * best_three(draft).mean())
    for groups, found in zip(draft.learned, single.found, strict=True):
        members = found[found.score > least]
        inside = _within(members.centres, groups, draft.template)
        area = inside @ (members.scale * single.template.equivalent_size) ** 2
        share = area / (groups.scale * draft.template.equivalent_size) ** 2
        filled.extend((inside.sum(1) > 1) & (share > FILLED))
    return bool(np.mean(filled) > 0.5)


def _lies_between(draft: Draft, frozen: Sequence[Draft]) -> bool:
    """Return whether a draft is the ground that shows between counted objects."""
    template = draft.template
    points = appearance_of(template).patch.points
    rim = points[template.beyond(points) > 0.1]
    walls = [other for other in frozen if _contrast(other.template) @ _contrast(template) < 0]
    walled = []
    for page, gaps in enumerate(draft.learned):
        for places in gaps.centres[:, None] + rim @ gaps.matrices.mT:
            covered = [_covered(places, wall.found[page], wall.template) for wall in walls]
            walled.append(np.mean(np.any(covered, axis=0)))
    return bool(np.mean(walled) > np.interp(draft.fill, (PLUMP, 1), (WALLED, 1)))


def _covered(points: Array, matches: Matches, template: Template) -> Array:
    """Return whether each of some points, which lie close together, is in any likely match."""
    gaps = np.hypot(*(matches.centres - points[0]).T) - np.hypot(*np.ptp(points, axis=0))
    near = matches[(gaps < matches.scale * template.size / 2) & (matches.score > CROWDED * CHANCE)]
    return np.asarray(_within(points, near, template).any(0))


def _contrast(template: Template) -> Array:
    """Return the step in lightness and two hues, from what surrounds an object to its core."""
    looks = appearance_of(template)
    patch = looks.patch
    rim = template.beyond(patch.points) > 0
    step = patch.samples[:, looks.core].mean(1) - patch.samples[:, rim].mean(1)
    return np.pad(step, (0, 3 - len(step)))


def _within(points: Array, matches: Matches, template: Template) -> Array:
    """Return (match, point): whether each point (x, y) lies in each match's ellipse."""
    offsets = (points - matches.centres[:, None]) @ np.linalg.inv(matches.matrices).mT
    return (template.beyond(offsets.reshape(-1, 2)) < 0).reshape(len(matches), len(points))


def _striking(draft: Draft) -> float:
    """Return the merit of a draft's best three matches, for each pixel of their outlines."""
    best = np.maximum(best_three(draft) - CHANCE, 0)
    return float(best.sum() * draft.clarity * max(1 - SPECK / draft.template.equivalent_size, 0.1))
