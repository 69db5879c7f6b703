"""Template matching pursuit with hard inhibition (Hong et al., §3.3, steps I.1 to I.3)."""

import numpy as np

from activebasis.arrays import Array, bare_kernel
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
    x, y = x - x.min(), y - y.min()
    # Each cell of a grid chains its picks, so that a point meets only those nearby.
    cell = max(radius.max(), np.sqrt(x.max() * y.max() / len(x)), 1.0)
    # One cell is spare: in the kernel, a division may be compiled to a product that rounds up.
    latest = np.full((int(y.max() / cell) + 4, int(x.max() / cell) + 4), -1)
    picked = np.zeros(len(x), bool)
    _pick_apart(x, y, radius, order, float(cell), latest, np.empty(len(x), np.int64), picked)
    return np.asarray(order[picked])


@bare_kernel
def _pick_apart(
    x: Array,
    y: Array,
    radius: Array,
    order: Array,
    cell: float,
    latest: Array,
    earlier: Array,
    picked: Array,
) -> None:
    for rank in range(len(order)):
        i = order[rank]
        row, column, free = int(y[i] / cell) + 1, int(x[i] / cell) + 1, True
        near = 4  # The point's own cell comes first.
        while free and near < 13:
            j = latest[row + near % 9 // 3 - 1, column + near % 3 - 1]
            while free and j >= 0:
                dx, dy = x[i] - x[j], y[i] - y[j]
                free, j = dx * dx + dy * dy > radius[j] * radius[j], earlier[j]
            near += 1
        if free:
            picked[rank], earlier[i], latest[row, column] = True, latest[row, column], i
