"""Settling which of several fits a part belongs to. Parts may overlap, but share no edge."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.exact.fit import TOLERANCE
from activebasis.exact.inspection import Fit

SHARED = 0.5
"""A fit is a second view of a part if better ones have this share of its found edges."""
PARALLEL = 0.8
"""The cosine from which two edges are one. An edge that only crosses another takes nothing."""


def best_apart(fits: Sequence[Fit]) -> list[Fit]:
    """Give each edge of the image to the fit that agrees best, and keep those with enough left."""
    taken: list[tuple[Fit, KDTree]] = []
    boxes = np.empty((len(fits), 2, 2))
    for fit in sorted(fits, key=lambda fit: -fit.agreement):
        near = 1.5 * TOLERANCE * fit.inspection.spacing
        points = np.r_[fit.found, fit.inspection.missing][:, :2]
        low, high = points.min(0) - near, points.max(0) + near
        others, lost = boxes[: len(taken)], np.zeros(len(fit.found), bool)
        for index in np.flatnonzero(((others[:, 0] <= high) & (low <= others[:, 1])).all(1)):
            other, tree = taken[index]
            if other.refuses and fit.pose.template[0] not in other.refuses:
                continue
            if (fit.loose or other.loose) and _overlap(others[index], low, high) > SHARED:
                lost[:] = True
            distance, nearest = tree.query(fit.found[:, :2], 3, distance_upper_bound=near)
            normals = other.found[np.minimum(nearest, tree.n - 1), 2:]
            parallel = np.abs(np.sum(normals * fit.found[:, None, 2:], 2)) > PARALLEL
            lost |= (np.isfinite(distance) & parallel).any(1)
        if lost.mean() < SHARED:
            left = 1 - fit.credit[lost].sum() / fit.credit.sum()
            boxes[len(taken)] = low, high
            pose = replace(fit.pose, score=fit.pose.score * left)
            taken.append((replace(fit, pose=pose), KDTree(fit.found[:, :2])))
    return [fit for fit, _ in taken if not fit.refuses]


def _overlap(box: Array, low: Array, high: Array) -> float:
    """Return the intersection of two boxes that meet, over their union."""
    both = np.prod(np.minimum(box[1], high) - np.maximum(box[0], low))
    return float(both / (np.prod(box[1] - box[0]) + np.prod(high - low) - both))
