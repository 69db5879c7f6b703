"""Template matching pursuit that explains away, so that each object is counted once.

A match that is picked uses up its strokes and its ground. The rest are scored again without
them, but only when they reach the head of the queue: a score can only fall.
"""

import heapq

import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.search.found import object_axes
from activebasis.search.matches import Matches
from activebasis.strokes.gabor import stroke_layer
from activebasis.templates.template import Dictionary

_SPIRAL = np.arange(32)
DISC = np.c_[np.cos(_SPIRAL * 2.4), np.sin(_SPIRAL * 2.4)] * np.sqrt((_SPIRAL + 0.5) / 32)[:, None]
"""Points spread evenly over the unit disc, at which ground is measured."""
TOUCHING, SAME = 0.1, 0.8
"""Shared ground that costs nothing, as ellipses fit loosely; and that leaves nothing."""
PARALLEL = 31.0
"""Degrees within which two strokes at one place are the same edge."""


def explain_away(
    matches: Matches,
    strokes: Array,
    dictionary: Dictionary,
    floors: Array,
    groups: Array | None = None,
) -> tuple[Array, Array]:
    """Return the rows picked, best first, and the scores that they had left.

    Matches with the same number in `groups` take nothing from each other.
    """
    if not len(matches):
        return np.zeros(0, int), np.zeros(0)
    axes = object_axes(matches, dictionary)
    period = stroke_layer(dictionary.settings.strokes).period
    centres, least = matches.centres, floors[matches.template]
    groups = np.arange(len(matches)) if groups is None else groups
    inverses = np.linalg.inv(axes)
    return _pursue(centres, axes, inverses, strokes, period, matches.score, least, groups)


@kernel
def _pursue(
    centres: Array,
    axes: Array,
    inverses: Array,
    strokes: Array,
    period: float,
    scores: Array,
    least: Array,
    groups: Array,
) -> tuple[Array, Array]:
    count = len(scores)
    reach = 1.2 * np.sqrt((axes**2).sum(1))
    reach = np.maximum(reach[:, 0], reach[:, 1])
    # Each cell of a grid chains its picks, latest first, so that a match meets only those nearby.
    cells = (np.maximum(centres, 0) / (2 * reach.max())).astype(np.int64) + 1
    latest = np.full((cells[:, 1].max() + 2, cells[:, 0].max() + 2), -1)
    picks, earlier, picked = np.empty(count, np.int64), np.empty(count, np.int64), 0
    met, left = np.zeros(count, np.int64), scores.copy()
    used, covered = np.zeros(strokes.shape[:2], np.bool_), np.zeros((count, len(DISC)), np.bool_)
    ground = np.zeros(count)
    queue = [(-scores[i], i) for i in range(count) if scores[i] >= least[i]]
    heapq.heapify(queue)
    while queue:
        _, i = heapq.heappop(queue)
        before = left[i]
        for near in range(9):
            turn = latest[cells[i, 1] + near // 3 - 1, cells[i, 0] + near % 3 - 1]
            while turn >= met[i] and left[i] >= least[i]:
                j, turn = picks[turn], earlier[turn]
                dx, dy = centres[i, 0] - centres[j, 0], centres[i, 1] - centres[j, 1]
                if dx * dx + dy * dy > (reach[i] + reach[j]) ** 2 or groups[i] == groups[j]:
                    continue
                own = _cover(dx, dy, axes[i], inverses[j], covered[i])
                other = _cover(-dx, -dy, axes[j], inverses[i], np.zeros(len(DISC), np.bool_))
                ground[i] = max(ground[i], own, other)
                crowding = min(max(ground[i] - TOUCHING, 0) / (SAME - TOUCHING), 1)
                lost = _use(strokes[i], strokes[j], period, used[i]) if crowding < 1 else 1.0
                left[i] = scores[i] * (1 - crowding**2) * (1 - lost**1.5)
        met[i] = picked
        if left[i] == before:
            picks[picked], earlier[picked] = i, latest[cells[i, 1], cells[i, 0]]
            latest[cells[i, 1], cells[i, 0]] = picked
            picked += 1
        elif left[i] >= least[i]:
            heapq.heappush(queue, (-left[i], i))
    return picks[:picked], left[picks[:picked]]


@kernel
def _cover(dx: float, dy: float, axes: Array, inverse: Array, covered: Array) -> float:
    """Mark an ellipse's points that lie in another, at (-dx, -dy); return the share now marked."""
    marked = 0
    for q in range(len(DISC)):
        x = dx + axes[0, 0] * DISC[q, 0] + axes[0, 1] * DISC[q, 1]
        y = dy + axes[1, 0] * DISC[q, 0] + axes[1, 1] * DISC[q, 1]
        u, v = inverse[0, 0] * x + inverse[0, 1] * y, inverse[1, 0] * x + inverse[1, 1] * y
        covered[q] |= u * u + v * v < 1
        marked += covered[q]
    return marked / len(DISC)


@kernel
def _use(own: Array, taken: Array, period: float, used: Array) -> float:
    """Mark the strokes that lie on another match's; return the share of strength now marked."""
    lost, total = 0.0, 1e-9
    for s in range(len(own)):
        for t in range(0 if used[s] else len(taken)):
            dx, dy = own[s, 0] - taken[t, 0], own[s, 1] - taken[t, 1]
            if 4 * (dx * dx + dy * dy) < max(own[s, 3], taken[t, 3]) ** 2 and taken[t, 4] > 0.3:
                apart = abs(own[s, 2] - taken[t, 2])
                used[s] |= min(apart, period - apart) <= PARALLEL
        total += own[s, 4]
        lost += own[s, 4] * used[s]
    return lost / total
