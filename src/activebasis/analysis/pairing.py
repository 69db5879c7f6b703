"""Greedy one-to-one matching of detections to labelled objects."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from activebasis.arrays import Array

UNPAIRED = -1


def pair(centres: Array, scores: Array, true_centres: Array, reach: ArrayLike) -> Array:
    """Return the row of `true_centres` that each detection takes, or -1, in the order given.

    The best score chooses first, and takes the nearest free object within reach. Centres are
    (n, 2) and (m, 2). `reach` is in pixels: one number, (m,) for each object, or (n, 1) for each
    detection.
    """
    taken = np.full(len(centres), UNPAIRED)
    if not len(centres) or not len(true_centres):
        return taken
    limits = np.broadcast_to(reach, (len(centres), len(true_centres)))
    widest = 1.001 * np.max(reach)  # The tree rounds distances differently.
    neighbours = KDTree(true_centres).query_ball_point(centres, widest, return_sorted=True)
    free = np.ones(len(true_centres), bool)
    for row in np.argsort(-np.asarray(scores), kind="stable"):
        near = np.array(neighbours[row], int)
        distance = np.hypot(*(true_centres[near] - centres[row]).T)
        allowed = free[near] & (distance <= limits[row, near])
        if allowed.any():
            taken[row] = near[allowed][distance[allowed].argmin()]
            free[taken[row]] = False
    return taken


def reach_of(sizes: Array) -> Array:
    """Return the greatest distance for a pair, given objects' (n, 2) widths and heights."""
    reach: Array = 0.5 * np.sqrt(np.prod(sizes, axis=1))
    return reach
