"""The best smooth path round a loop (Viterbi).

SciPy's shortest path over the same graph takes a hundred times as long as this kernel.
"""

import numpy as np

from activebasis.arrays import Array, bare_kernel
from activebasis.maps.lanes import filled, load, store, where

MOST_CHANGE = 3
"""Places by which neighbouring points may differ; more costs time and is seldom chosen."""
RUN = 8
"""Places in one SIMD vector."""


def best_paths(gains: Array, bends: Array) -> Array:
    """Return (loop, point): the place for each point that maximises gain less bending cost.

    `gains` is (loop, point, place). Changing place by d between neighbours costs `bends` * d². The
    path runs an extra half lap at each end, so that it nearly closes on itself.
    """
    loops, points, places = gains.shape
    padded = np.full((loops, points, -(-places // RUN) * RUN), -np.inf)
    padded[..., :places] = gains
    totals = np.full((2 * points + 1, padded.shape[2] + 2 * MOST_CHANGE), -np.inf)
    totals[0, MOST_CHANGE : MOST_CHANGE + places] = 0
    paths = np.empty((loops, 2 * points), np.int64)
    _viterbi(padded, places, bends, totals, paths)
    return paths[:, points // 2 : points // 2 + points]


@bare_kernel
def _viterbi(gains: Array, places: int, bends: Array, totals: Array, paths: Array) -> None:
    (_, points, width), pitch = gains.shape, totals.shape[1]
    for loop in range(len(gains)):
        bend = bends[loop]
        for step in range(2 * points):
            own = (loop * points + (step - points // 2) % points) * width
            for place in range(0, width, RUN):
                at, best = step * pitch + MOST_CHANGE + place, filled(-np.inf, np.float64, RUN)
                for change in range(-MOST_CHANGE, MOST_CHANGE + 1):
                    value = load(totals, at + change, RUN) - bend * change * change
                    best = where(value > best, value, best)
                store(totals, at + pitch, best + load(gains, own + place, RUN))
        chosen, reach, cost = 0, places, 0.0  # The path may end anywhere.
        for step in range(2 * points, 0, -1):
            after, most = chosen, -np.inf
            for place in range(max(after - reach, 0), min(after + reach + 1, places)):
                total = totals[step, MOST_CHANGE + place] - cost * (place - after) * (place - after)
                if total > most:
                    chosen, most = place, total
            paths[loop, step - 1], reach, cost = chosen, MOST_CHANGE, bend
