"""Template matching pursuit with hard inhibition (Hong et al., §3.3, steps I.1 to I.3)."""

import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.search.matches import Matches
from activebasis.templates.template import Dictionary


def space_out(matches: Matches, dictionary: Dictionary) -> Array:
    """Return the rows picked, by falling l - nγ, where each pick forbids all within ρD of it."""
    settings, templates = dictionary.settings, dictionary.templates
    if not settings.search.spacing or not len(matches):
        return np.arange(len(matches))
    cost = np.array([len(t.strokes) * settings.sketch.min_gain for t in templates])
    radius = np.array([t.size * settings.search.spacing for t in templates])
    merit = matches.log_likelihood - cost[matches.template]
    return pick_apart(matches.x, matches.y, radius[matches.template] * matches.scale, merit)


def pick_apart(x: Array, y: Array, radius: Array, merit: Array) -> Array:
    """Return the points picked greedily by merit, each outside the radius of every earlier pick."""
    # The row number in the low bits breaks ties, which lets the fastest sort be used.
    rank = np.rint((merit.max() - merit) * (2**30 / (np.ptp(merit) or 1))).astype(np.int64)
    order = np.sort(rank << 32 | np.arange(len(x))) & (2**32 - 1)
    return _pick_apart(x - x.min(), y - y.min(), radius, order)


@kernel
def _pick_apart(x: Array, y: Array, radius: Array, order: Array) -> Array:
    # Each cell of a grid chains its picks, so that a point meets only those nearby.
    cell = max(radius.max(), np.sqrt(x.max() * y.max() / len(x)), 1.0)
    # One cell is spare: in the loop, a division may be compiled to a product that rounds up.
    latest = np.full((int(y.max() / cell) + 4, int(x.max() / cell) + 4), -1)
    earlier, picked = np.empty(len(x), np.int64), np.zeros(len(x), np.bool_)
    for rank, i in enumerate(order):
        row, column, free = int(y[i] / cell) + 1, int(x[i] / cell) + 1, True
        for near in range(4, 13):
            j = latest[row + near % 9 // 3 - 1, column + near % 3 - 1]
            while free and j >= 0:
                free = (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 > radius[j] ** 2
                j = earlier[j]
            if not free:
                break
        if free:
            picked[rank], earlier[i], latest[row, column] = True, latest[row, column], i
    return order[picked]
