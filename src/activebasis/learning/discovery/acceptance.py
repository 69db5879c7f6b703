"""Settling what a learned template accepts: its threshold, its scales and its symmetry."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.learning.discovery.draft import Draft, survey
from activebasis.learning.fitting import (
    PageMatches,
    appearance_of,
    compared,
    detail_of,
    symmetry_among,
)
from activebasis.learning.training_set import TrainingSet
from activebasis.search.matches import Matches
from activebasis.templates.template import Template

ACCEPTED, RIGID_ACCEPTED, FOLLOWING = 0.41, 0.57, 0.6
"""The threshold if the best matches score 1, for things that vary and for copies; and the power
of their score that it follows. It lies between them and clutter, whose scores do not follow."""
RIGID = (0.96, 0.99)
"""Over this range of their detail's correlation, objects go from varying to being copies."""
CLEAR_CUT = 0.65
"""Where only copies are found, the least threshold, as a share of the weakest one's score."""
GAP = 0.18
"""Scores of one rigid shape differ by less than this share."""
BREAK, LENIENT = 0.75, 0.5
"""A run of scores ends where the next is under this share of the last. A threshold follows one
down to this share of itself."""


def best_score(found: PageMatches, count: int = 8) -> float:
    """Return the mean of the best few scores, leaving out any under half of the very best."""
    scores = np.sort(Matches.join(found).score)[-count:]
    return float(scores[scores >= scores[-1] / 2].mean()) if len(scores) else 1.0


def usual_threshold(found: PageMatches) -> float:
    """Return the threshold that some matches would get, if they are not copies."""
    return float(ACCEPTED * best_score(found) ** FOLLOWING)


def finish(training: TrainingSet, draft: Draft) -> Template:
    """Return a draft's template with its symmetry, its threshold and the scales that it needs."""
    template, appearance = draft.template, appearance_of(draft.template)
    symmetry = symmetry_among(training, template, draft.learned, None)
    detail = detail_of(training, template, draft.anchors, None)
    template = replace(template, symmetry=symmetry, appearance=replace(appearance, detail=detail))
    found = survey(training, template, whole=True)
    every = Matches.join(found)
    if not len(every):
        return replace(template, threshold=ACCEPTED)
    best, seen = best_score(found), compared(training, detail, found)
    alike = np.median(seen.correlation[every.score >= RIGID_ACCEPTED * best])
    threshold = best**FOLLOWING * np.interp(alike, RIGID, (ACCEPTED, RIGID_ACCEPTED))
    threshold = _below_run(every.score, threshold)
    leading = every.score >= _end_of_lead(every.score)
    # A lone example is always a copy of itself, which means little once others were learned from.
    copies = np.median(seen.correlation[leading]) > RIGID[0]
    if copies and (leading.sum() > 1 or draft.learned is draft.anchors):
        threshold = max(
            threshold, _above_other_shape(template, found, ~leading & (seen.visible > 0.9))
        )
        if (leading == (every.score >= threshold)).all():
            # Nothing here asks for leniency, and other images hold more clutter.
            threshold = max(threshold, CLEAR_CUT * every.score[leading].min())
    scales = needed_scales(template.scales, every.scale[every.score >= threshold])
    return replace(template, threshold=round(float(threshold), 3), scales=scales)


def _below_run(scores: Array, threshold: float) -> float:
    """Return a threshold that takes in all of the best run of scores, if that ends soon below it.

    Objects in a crowd show less outline and score less. Clutter trails off, with no such end.
    """
    falling = np.r_[np.sort(scores)[::-1][2:], 0, -1]  # An example and its like may stand out.
    last = falling[np.argmax(falling[1:] < BREAK * falling[:-1])]
    return min(threshold, 0.95 * float(last)) if last > LENIENT * threshold else threshold


def _above_other_shape(template: Template, found: PageMatches, trailing: Array) -> float:
    """Return a score above those of another rigid shape, if the trailing matches are one; or 0.

    They are if three stand free and score alike. Hidden copies would touch, and score unevenly.
    """
    scores = Matches.join(found).score
    free = []
    for own in found:
        places = own.centres
        peers = KDTree(places[own.score >= 0.9 * scores[trailing].max(initial=0)])
        free.append(peers.query(places, 2)[0][:, 1] > template.equivalent_size * own.scale)
    best = np.sort(scores[trailing & np.concatenate(free)])[-3:]
    level = len(best) == 3 and np.ptp(best) < GAP * scores.max() / 4
    return best[-1] + GAP * scores.max() / 3 if level else 0.0


def _end_of_lead(scores: Array) -> float:
    """Return the least score above the first wide gap."""
    falling = np.r_[np.sort(scores)[::-1], -1]
    return float(falling[np.argmax(-np.diff(falling) > GAP * falling[0])])


def needed_scales(scales: tuple[float, ...], seen: Array) -> tuple[float, ...]:
    """Return the scales that cover those seen, with a margin that is wider the fewer they are."""
    if not len(seen):
        return scales
    margin = math.exp(0.15 + 0.6 / math.sqrt(len(seen)))
    low, high = np.percentile(seen, [3, 97]) * (1 / margin, margin)
    return tuple(scale for scale in scales if low <= scale <= high) or scales
