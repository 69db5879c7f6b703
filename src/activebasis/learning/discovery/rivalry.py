"""Judging a template being learned against those already frozen (Kortylewski et al., §3.3)."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.learning.discovery.draft import Draft
from activebasis.learning.fitting import PageMatches
from activebasis.learning.patches import chosen
from activebasis.search.matches import Matches

CHANCE = 0.35
"""The score that clutter reaches. Only what a match has beyond it is evidence."""
CHANCE_GIRTH, CHANCE_GROWTH = 15.0, 1.5
"""That holds at this girth, and goes with the inverse: few pixels are soon alike by accident."""
OWN_SHARE = 0.2
"""The score that a template gains on a patch that it was learned from, times their number."""
PLUMP = 0.75
"""An ellipse fills this much of its rectangle. The ground between objects fills far less."""
COPIES = (0.78, 0.88)
"""Over this range of the best scores, matches come to be copies, which are objects in any shape."""
SPECK = 6.0
"""The girth, in pixels, at which an object has no shape left to recognise."""
OTHER_SIZE = 1.6
"""Overlapping matches that differ by this factor are a whole and its part, not rivals."""
WHOLE_MARGIN = 0.12
"""A whole must beat its counted parts by this much, or it is only a group of them."""


def explained(frozen: Sequence[Draft], placed: PageMatches, girth: float) -> Array:
    """Return the best score that a frozen template has on each of some objects, of all pages."""
    scores = [np.zeros(sum(map(len, placed)))]
    for draft in frozen:
        pages = zip(placed, draft.found, strict=True)
        each_page = [
            _score_on(own, girth, found, draft.template.equivalent_size) for own, found in pages
        ]
        scores.append(np.concatenate(each_page))
    best: Array = np.max(scores, axis=0)
    return best


def won(frozen: Sequence[Draft], draft: Draft) -> list[Matches]:
    """Return the `others` on which a draft beats the frozen templates."""
    rival = explained(frozen, draft.others, draft.template.equivalent_size)
    return chosen(draft.others, Matches.join(draft.others).score > rival)


def merit(frozen: Sequence[Draft], draft: Draft) -> float:
    """Return the length of outline that a draft explains anew, weighed by how well and how clearly.

    Counting matches would favour specks, and adding their areas would favour blots.
    """
    rival = explained(frozen, draft.others, draft.template.equivalent_size)
    return float(evidence(draft, draft.others, rival).sum())


def evidence(draft: Draft, placed: PageMatches, rival: Array | float = 0.0) -> Array:
    """Return what each of a draft's matches adds to its merit, beyond chance and a rival."""
    matches = Matches.join(placed)
    girth = matches.scale * draft.template.equivalent_size
    chance = CHANCE + CHANCE_GROWTH * (1 / girth - 1 / CHANCE_GIRTH)
    chance += OWN_SHARE / sum(map(len, draft.learned))
    gain = np.maximum(matches.score - np.maximum(rival, chance), 0)
    plumpness = min(draft.fill / PLUMP, 1) ** (2 * doubt(draft))
    worth: Array = gain * np.maximum(girth - SPECK, 1) * draft.clarity * plumpness
    return worth


def doubt(draft: Draft) -> float:
    """Return 0 if a draft's best matches are copies, and up to 1 the more they vary."""
    return float(np.interp(best_three(draft).sum() / 3, COPIES, (1, 0)))


def best_three(draft: Draft) -> Array:
    """Return the scores of a draft's best three matches, besides its anchors."""
    return np.sort(Matches.join(draft.others).score)[-3:]


def _score_on(places: Matches, girth: float, matches: Matches, other_girth: float) -> Array:
    """Return the best score of the matches that each place lies in, or that lie in it."""
    matches = matches[matches.score > CHANCE]
    if not len(places) or not len(matches):
        return np.zeros(len(places))
    gaps, near = KDTree(matches.centres).query(places.centres, [1, 2, 3])
    near = np.minimum(near, len(matches) - 1)
    own, other = places.scale[:, None] * girth, matches.scale[near] * other_girth
    score = matches.score[near]
    # A part of an object that is surely counted already is nothing new.
    taken = (other > OTHER_SIZE * own) & (score > 1.4 * CHANCE)
    overlapping = gaps < 0.55 * np.maximum(own, other)
    score = score + WHOLE_MARGIN * (own > OTHER_SIZE * other)
    best = (overlapping * np.where(taken, 1.0, score)).max(1)
    # Nor is the gap between three of them.
    return np.where(((gaps < 0.55 * (own + other)) & (own < OTHER_SIZE * other)).all(1), 1.0, best)
