"""Judging a template being learned against those already frozen (Kortylewski et al., §3.3)."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.learning.draft import Draft
from activebasis.learning.fitting import Placed
from activebasis.learning.patches import by_page
from activebasis.search.matches import Matches

CHANCE = 0.35
"""The score that clutter reaches. Only what a match has beyond it is evidence."""
SPECK = 6.0
"""The girth, in pixels, at which an object has no shape left to recognise."""
OTHER_SIZE = 1.6
"""Overlapping matches that differ by this factor are a whole and its part, not rivals."""
WHOLE_MARGIN = 0.12
"""A whole must beat its counted parts by this much, or it is only a group of them."""
WORTHWHILE, AS_GOOD = 0.05, 0.75
"""A further template must add this share of the first one's merit; and be about as striking,
or make up for it in merit."""


FEW, SURE = 3, 0.72
"""Beyond a few templates, one more needs three matches this sure: texture has no end of kinds."""


def explained(frozen: Sequence[Draft], placed: Placed, girth: float) -> Array:
    """Return the best score that a frozen template has on each of some objects, of all pages."""
    scores = [np.zeros(sum(map(len, placed)))]
    for draft in frozen:
        pages = zip(placed, draft.found, strict=True)
        scores.append(
            np.concatenate(
                [_score_on(own, girth, found, draft.template.girth) for own, found in pages]
            )
        )
    best: Array = np.max(scores, axis=0)
    return best


def gains(frozen: Sequence[Draft], draft: Draft) -> Array:
    """Return by how much each of a draft's `others` beats chance and the frozen templates."""
    rival = np.maximum(explained(frozen, draft.others, draft.template.girth), CHANCE)
    gain: Array = np.maximum(Matches.join(draft.others).score - rival, 0)
    return gain


def won(frozen: Sequence[Draft], draft: Draft) -> list[Matches]:
    """Return the `others` on which a draft beats the frozen templates."""
    rival = explained(frozen, draft.others, draft.template.girth)
    pages = by_page(Matches.join(draft.others).score - rival, draft.others)
    return [own[gain > 0] for own, gain in zip(draft.others, pages, strict=True)]


def merit(frozen: Sequence[Draft], draft: Draft) -> float:
    """Return the length of outline that a draft explains anew, weighed by how well and how clearly.

    Counting matches would favour specks, and adding their areas would favour blots.
    """
    lengths = np.maximum(Matches.join(draft.others).scale * draft.template.girth - SPECK, 1)
    return float(gains(frozen, draft) @ lengths * draft.clarity)


def convincing(frozen: Sequence[Draft], draft: Draft, leeway: float = 1.0) -> bool:
    """Return whether a draft is worth one more template; `leeway` lowers the bar."""
    if not frozen:
        return merit([], draft) > 0
    if (
        len(frozen) >= FEW
        and np.sort(Matches.join(draft.others).score)[-3:].sum() < 3 * SURE * leeway**0.25
    ):
        return False
    share = merit(frozen, draft) / merit([], frozen[0])
    return (
        share > leeway * WORTHWHILE
        and _striking(draft) / _striking(frozen[0]) + share > leeway * AS_GOOD
    )


def _striking(draft: Draft) -> float:
    """Return the merit of a draft's best three matches, for each pixel of their outlines."""
    best = np.maximum(np.sort(Matches.join(draft.others).score)[-3:] - CHANCE, 0)
    return float(best.sum() * draft.clarity * max(1 - SPECK / draft.template.girth, 0.1))


def _score_on(places: Matches, girth: float, matches: Matches, other_girth: float) -> Array:
    """Return the best score of the matches that each place lies in, or that lie in it."""
    matches = matches[matches.score > CHANCE]
    if not len(places) or not len(matches):
        return np.zeros(len(places))
    gaps, near = KDTree(np.c_[matches.x, matches.y]).query(np.c_[places.x, places.y], [1, 2, 3])
    near = np.minimum(near, len(matches) - 1)
    own, other, score = (
        places.scale[:, None] * girth,
        matches.scale[near] * other_girth,
        matches.score[near],
    )
    # A part of an object that is surely counted already is nothing new.
    taken = (other > OTHER_SIZE * own) & (score > 1.4 * CHANCE)
    overlapping = gaps < 0.55 * np.maximum(own, other)
    score = score + WHOLE_MARGIN * (own > OTHER_SIZE * other)
    best = (overlapping * np.where(taken, 1.0, score)).max(1)
    # Nor is the gap between three of them.
    return np.where(((gaps < 0.55 * (own + other)) & (own < OTHER_SIZE * other)).all(1), 1.0, best)
