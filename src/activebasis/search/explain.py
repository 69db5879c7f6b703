"""Template matching pursuit that explains away, so that each object is counted once.

A match that is picked uses up its strokes and its ground. The rest are scored again without
them, but only when they reach the head of the queue: a score can only fall.
"""

from typing import NamedTuple

import numpy as np

from activebasis.arrays import Array, bare_kernel, inlined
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


class _Rivals(NamedTuple):
    """What is fixed of each match."""

    centres: Array
    axes: Array
    inverses: Array
    reach: Array
    cells: Array
    """Its column and row in a grid, where it can meet only those of the nine cells around."""
    strokes: Array
    scores: Array
    least: Array
    groups: Array


class _Losses(NamedTuple):
    """What each match has lost to the picks that it has met."""

    met: Array
    """How many picks there were when it was last scored."""
    used: Array
    """(match, stroke)."""
    covered: Array
    """(match, point of `DISC`)."""
    ground: Array
    left: Array
    """Of its score."""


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
    count, centres, least = len(matches), matches.centres, floors[matches.template]
    groups = np.arange(count) if groups is None else groups
    a, b, c, d = axes.reshape(-1, 4).T
    inverses = (np.stack([d, -b, -c, a], 1) / (a * d - b * c)[:, None]).reshape(-1, 2, 2)
    reach = 1.2 * np.sqrt(np.maximum(a * a + c * c, b * b + d * d))
    cells = (np.maximum(centres, 0) / (2 * reach.max())).astype(np.int64) + 1
    scores = matches.score.astype(float)
    rivals = _Rivals(centres, axes, inverses, reach, cells, strokes, scores, least, groups)
    used, covered = np.zeros(strokes.shape[:2], bool), np.zeros((count, len(DISC)), bool)
    losses = _Losses(np.zeros(count, np.int64), used, covered, np.zeros(count), scores.copy())
    queue = np.argsort(-scores, kind="stable")  # What is sorted is a heap.
    latest = np.full((cells[:, 1].max() + 2, cells[:, 0].max() + 2), -1)
    picks, earlier = np.empty((2, count), np.int64)
    picked = _pursue(
        rivals, losses, period, queue[(scores >= least)[queue]], latest, picks, earlier
    )
    return picks[:picked], losses.left[picks[:picked]]


@bare_kernel
def _pursue(
    rivals: _Rivals,
    losses: _Losses,
    period: float,
    queue: Array,
    latest: Array,
    picks: Array,
    earlier: Array,
) -> int:
    """Fill `picks` and return their number. Each cell chains its own, from the `latest` on."""
    centres, axes, inverses, reach, cells, strokes, scores, least, groups = rivals
    met, used, covered, ground, left = losses
    waiting, picked = len(queue), 0
    while waiting:
        i = queue[0]
        before, column, row = left[i], cells[i, 0], cells[i, 1]
        for near in range(9):
            turn = latest[row + near // 3 - 1, column + near % 3 - 1]
            while turn >= met[i] and left[i] >= least[i]:
                j, turn = picks[turn], earlier[turn]
                dx, dy = centres[i, 0] - centres[j, 0], centres[i, 1] - centres[j, 1]
                limit = reach[i] + reach[j]
                if dx * dx + dy * dy > limit * limit or groups[i] == groups[j]:
                    continue
                own = other = 0
                for q in range(len(DISC)):
                    covered[i, q] |= _lies_in(q, dx, dy, axes[i], inverses[j])
                    own += covered[i, q]
                    other += _lies_in(q, -dx, -dy, axes[j], inverses[i])
                ground[i] = max(ground[i], max(own, other) / len(DISC))
                crowding = min(max(ground[i] - TOUCHING, 0.0) / (SAME - TOUCHING), 1.0)
                lost = _use(strokes[i], strokes[j], period, used[i]) if crowding < 1 else 1.0
                left[i] = scores[i] * (1 - crowding * crowding) * (1 - lost * np.sqrt(lost))
        met[i] = picked
        if left[i] == before:
            picks[picked], earlier[picked], latest[row, column] = i, latest[row, column], picked
            picked += 1
        if left[i] == before or not left[i] >= least[i]:
            waiting -= 1
            queue[0] = queue[waiting]
        _sink(queue, waiting, left)
    return picked


@inlined
def _sink(queue: Array, length: int, left: Array) -> None:
    """Move a heap's head down to its place: by falling score, and then by row.

    Numba's `heapq` takes several times as long to compile as all of the pursuit.
    """
    at = 0
    while True:
        best = at
        for child in range(2 * at + 1, min(2 * at + 3, length)):
            a, b = queue[child], queue[best]
            if left[a] > left[b] or (left[a] == left[b] and a < b):
                best = child
        if best == at:
            return
        queue[at], queue[best], at = queue[best], queue[at], best


@inlined
def _lies_in(q: int, dx: float, dy: float, axes: Array, inverse: Array) -> bool:
    """Return whether a point of an ellipse lies in another, which is at (-dx, -dy)."""
    x = dx + axes[0, 0] * DISC[q, 0] + axes[0, 1] * DISC[q, 1]
    y = dy + axes[1, 0] * DISC[q, 0] + axes[1, 1] * DISC[q, 1]
    u, v = inverse[0, 0] * x + inverse[0, 1] * y, inverse[1, 0] * x + inverse[1, 1] * y
    return u * u + v * v < 1  # type: ignore[no-any-return]


@inlined
def _use(own: Array, taken: Array, period: float, used: Array) -> float:
    """Mark the strokes that lie on another match's; return the share of strength now marked."""
    lost, total = 0.0, 1e-9
    for s in range(len(own)):
        x, y, length, marked = own[s, 0], own[s, 1], own[s, 3], used[s]
        for t in range(0 if marked else len(taken)):
            dx, dy, longer = x - taken[t, 0], y - taken[t, 1], max(length, taken[t, 3])
            if np.float32(4) * (dx * dx + dy * dy) < longer * longer and taken[t, 4] > 0.3:
                apart = abs(own[s, 2] - taken[t, 2])
                if apart <= PARALLEL or period - apart <= PARALLEL:
                    marked = True
                    break
        used[s] = marked
        total += own[s, 4]
        lost += own[s, 4] * marked
    return lost / total
