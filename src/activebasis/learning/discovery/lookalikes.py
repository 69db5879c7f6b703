"""Telling apart rigid shapes that one template finds equally well, such as discs and hexagons.

Strokes may move, so they forgive a small difference in shape. Close up, such objects fall into
groups whose members are copies of each other and of no one else.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.discovery.acceptance import RIGID
from activebasis.learning.discovery.draft import Draft
from activebasis.learning.discovery.framing import reframed
from activebasis.learning.discovery.kinds import Kind
from activebasis.learning.discovery.refine import relearn
from activebasis.learning.discovery.rivalry import COPIES, explained
from activebasis.learning.fitting import PageMatches, patches_of
from activebasis.learning.patches import best_of_each, by_page, chosen
from activebasis.learning.training_set import TrainingSet
from activebasis.search.matches import Matches
from activebasis.templates.appearance import ring_points, standardised

RINGS, TURNS = 24, 120
"""The points at which objects are compared: twice as finely as a search does."""
MOST_COMPARED = 60
LEAST_GROUP = 3
APART = 2.5
"""Objects of two groups differ this many times as much as those within either."""
SAMPLING = 0.001
"""The misfit that the pixel grid alone leaves between copies."""


def told_apart(training: TrainingSet, kinds: Sequence[Kind]) -> list[Kind]:
    """Return the kinds, with each that holds two groups of copies split in two."""
    result = []
    for kind in kinds:
        others = [draft for other in kinds if other is not kind for draft in other]
        found, girth = kind[0].found, kind[0].template.equivalent_size
        own = Matches.join(found).score > np.maximum(explained(others, found, girth), COPIES[0])
        halves = _split(training, kind[0], best_of_each(chosen(found, own), MOST_COMPARED))
        result += [[half] for half in halves] or [kind]
    return result


def _split(training: TrainingSet, draft: Draft, placed: PageMatches) -> list[Draft]:
    """Return a draft for each of two groups of some matches; none, if they are one group."""
    if sum(map(len, placed)) < 2 * LEAST_GROUP:
        return []
    misfit, turn = _compare_all(training, draft, placed)
    # A group's head is the object with the closest relatives.
    closeness = np.sort(misfit)[:, LEAST_GROUP - 1] + SAMPLING
    first = closeness.argmin()
    second = (misfit[first] / closeness).argmax()
    groups = [misfit[first] < misfit[second], misfit[second] < misfit[first]]
    if min(map(np.sum, groups)) < LEAST_GROUP:
        return []
    within = max(
        np.median(misfit[np.ix_(own, own)][~np.eye(own.sum(), dtype=bool)]) for own in groups
    )
    if 1 - within < RIGID[0] or np.median(misfit[np.ix_(*groups)]) < APART * (within + SAMPLING):
        return []

    def draft_of(head: np.intp, group: Array) -> Draft:
        turned = [
            replace(own, angle=own.angle + by)
            for own, by in zip(placed, by_page(turn[head], placed), strict=True)
        ]
        is_head = np.arange(len(group)) == head
        anchors, members = chosen(turned, is_head), chosen(turned, group & ~is_head)
        return relearn(training, *reframed(training, replace(draft, anchors=anchors), members))

    return list(map(draft_of, (first, second), groups))


def _compare_all(training: TrainingSet, draft: Draft, placed: PageMatches) -> tuple[Array, Array]:
    """Return (match, other): 1 less their best correlation, and the other's turn that gives it."""
    radii = np.linspace(0, 0.65 * draft.template.size, RINGS + 1)[1:]
    points, shares = ring_points(radii, TURNS), np.repeat(radii / radii.sum() / TURNS, TURNS)
    # All from the finest octave, or those read from a more blurred one would form a group.
    values, _ = patches_of(training, placed, points, spacing=0.1)
    unit = standardised(values, shares)[0] * shares**0.5
    waves = np.fft.rfft(unit.reshape(len(unit), -1, TURNS))
    correlation = np.fft.irfft(np.einsum("arf,brf->abf", waves.conj(), waves))
    return 1 - correlation.max(2), correlation.argmax(2) * (360 / TURNS)
