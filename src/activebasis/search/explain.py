"""Template matching pursuit that explains away, so that each object is counted once.

A match that is picked uses up its strokes and its area. The rest are scored again without
them, but only when they reach the head of the queue: a score can only fall.
"""

import math
from typing import Any

import numpy as np

from activebasis.arrays import Array, bare_kernel, inlined
from activebasis.search.found import object_axes
from activebasis.search.matches import Matches
from activebasis.strokes.gabor import stroke_layer
from activebasis.templates.template import Dictionary

_SPIRAL = np.arange(32)
DISC = np.c_[np.cos(_SPIRAL * 2.4), np.sin(_SPIRAL * 2.4)] * np.sqrt((_SPIRAL + 0.5) / 32)[:, None]
"""Points spread evenly over the unit disc, at which the overlap of two ellipses is sampled."""
TOUCHING, SAME = 0.1, 0.8
"""The shares of overlap below which a match loses nothing, as ellipses fit loosely; and above which
it loses everything."""
NESTED = 3.5
"""A match this many times smaller than another is another object, as a colony on a larger one."""
PARALLEL = 31.0
"""Degrees within which two strokes at one place are the same edge."""

_RIVAL = np.dtype(
    [(name, float) for name in ("x", "y", "a", "b", "c", "d", "reach", "score", "least")]
    + [(name, float) for name in ("ground", "left", "smallest")]
    + [(name, np.int64) for name in ("group", "cell", "met", "covered")]
)
"""A match, whose ellipse is the unit disc under [[a, b], [c, d]]. It can overlap only matches in
the nine grid cells around its `cell`, and none whose `reach` is under its `smallest`. When it was
last scored there were `met` picks; `covered` has a bit for each point of `DISC` under them,
`ground` is the overlap, and `left` the remaining score."""
_BAR = np.dtype([(name, np.float32) for name in ("x", "y", "angle", "length", "strength")])


def explain_away(
    matches: Matches,
    strokes: Array,
    dictionary: Dictionary,
    floors: Array,
    groups: Array | None = None,
) -> tuple[Array, Array]:
    """Return the rows picked, best first, and the scores that they had left.

    Matches with the same number in `groups` take nothing from each other. With groups, nor do
    those whose sizes differ by more than `NESTED`.
    """
    if not len(matches):
        return np.zeros(0, int), np.zeros(0)
    count, rivals = len(matches), np.zeros(len(matches), _RIVAL)
    a, b, c, d = object_axes(matches, dictionary).reshape(-1, 4).T
    reach = 1.2 * np.sqrt(np.maximum(a * a + c * c, b * b + d * d))
    column, row = (np.maximum(matches.centres, 0) / (2 * reach.max())).astype(np.int64).T + 1
    latest, least = np.full((row.max() + 2, column.max() + 2), -1), floors[matches.template]
    rivals["x"], rivals["y"], rivals["cell"] = matches.x, matches.y, row * latest.shape[1] + column
    rivals["a"], rivals["b"], rivals["c"], rivals["d"], rivals["reach"] = a, b, c, d, reach
    rivals["score"], rivals["left"], rivals["least"] = matches.score, matches.score, least
    rivals["group"] = np.arange(count) if groups is None else groups
    rivals["smallest"] = 0 if groups is None else reach / NESTED
    queue = np.argsort(-matches.score, kind="stable")  # What is sorted is a heap.
    queue = queue[(matches.score >= least)[queue]]
    bars = np.ascontiguousarray(strokes, np.float32).view(_BAR)[..., 0]
    period = stroke_layer(dictionary.settings.strokes).period
    used, (picks, earlier) = np.zeros(bars.shape, bool), np.empty((2, count), np.int64)
    grid = latest.ravel(), latest.shape[1]
    picks = picks[: _pursue(rivals, bars, used, period, queue, *grid, picks, earlier)]
    return picks, rivals["left"][picks]


@bare_kernel
def _pursue(
    rivals: Array,
    bars: Array,
    used: Array,
    period: float,
    queue: Array,
    latest: Array,
    pitch: int,
    picks: Array,
    earlier: Array,
) -> int:
    """Fill `picks` and return their number. A cell's picks are a list: `latest`, then `earlier`."""
    waiting, picked = len(queue), 0
    while waiting:
        i = queue[0]
        own = rivals[i]
        before = own.left
        for near in range(9):
            turn = latest[own.cell + (near // 3 - 1) * pitch + near % 3 - 1]
            while (turn >= own.met) & (own.left >= own.least):
                j, turn = picks[turn], earlier[turn]
                pick = rivals[j]
                dx, dy, limit = own.x - pick.x, own.y - pick.y, own.reach + pick.reach
                nested = (own.reach < pick.smallest) | (pick.reach < own.smallest)
                if (dx * dx + dy * dy > limit * limit) | (own.group == pick.group) | nested:
                    continue
                _cover(own, pick)
                crowding = (own.ground - TOUCHING) / (SAME - TOUCHING) * (own.ground > TOUCHING)
                own.left = 0.0
                if crowding < 1:
                    lost = _use(bars[i], bars[j], period, used[i])
                    own.left = own.score * (1 - crowding * crowding) * (1 - lost * math.sqrt(lost))
        own.met = picked
        if own.left == before:
            picks[picked], earlier[picked], latest[own.cell] = i, latest[own.cell], picked
            picked += 1
        if own.left == before or not own.left >= own.least:
            waiting -= 1
            i = queue[waiting]
        _sink(i, queue, waiting, rivals)
    return picked


@inlined
def _sink(row: int, queue: Array, length: int, rivals: Array) -> None:
    """Put a row in the place of a heap's head, and move it down: by falling score, then by row.

    Numba's `heapq` takes several times as long to compile as all of the pursuit.
    """
    at, to = -1, 0
    while to != at:
        at, best = to, row
        for child in range(2 * at + 1, min(2 * at + 3, length)):
            other = queue[child]
            lead = rivals[other].left - rivals[best].left
            if (lead > 0) | ((lead == 0) & (other < best)):
                best, to = other, child
        queue[at] = best


@inlined
def _cover(own: Any, pick: Any) -> None:
    """Raise a match's `ground` to the share of it under picks, or of this pick under it."""
    one, other, covered = own, pick, own.covered
    for side in range(2):
        count, area = 0, other.a * other.d - other.b * other.c
        for q in range(len(DISC)):
            across, down = DISC[q, 0], DISC[q, 1]
            x = one.x - other.x + one.a * across + one.b * down
            y = one.y - other.y + one.c * across + one.d * down
            u, v = other.d * x - other.b * y, other.a * y - other.c * x
            covered |= (u * u + v * v < area * area) << q
            count += covered >> q & 1
        if count > own.ground * len(DISC):
            own.ground = count / len(DISC)
        if side == 0:
            own.covered = covered
        one, other, covered = pick, own, 0


@inlined
def _use(own: Array, taken: Array, period: float, used: Array) -> float:
    """Mark the strokes that lie on another match's; return the share of strength now marked."""
    lost, total = 0.0, 1e-9
    for s in range(len(own)):
        bar, marked, t = own[s], used[s], 0
        while not marked and t < len(taken):
            other, t = taken[t], t + 1
            dx, dy = bar.x - other.x, bar.y - other.y
            gap = np.float32(4) * (dx * dx + dy * dy)
            if (gap < bar.length * bar.length) | (gap < other.length * other.length):
                apart = abs(bar.angle - other.angle)
                marked = (other.strength > 0.3) & (
                    (apart <= PARALLEL) | (period - apart <= PARALLEL)
                )
        used[s] = marked
        total += bar.strength
        lost += bar.strength * marked
    return lost / total
