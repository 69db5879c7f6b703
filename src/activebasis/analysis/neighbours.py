"""Distances between objects, and which lie inside others."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from activebasis.analysis.regions import as_polygons
from activebasis.arrays import Array


def nearest_distances(centres: Array) -> Array:
    """Return how far each centre is from the nearest other; NaN if there is none."""
    if len(centres) < 2:
        return np.full(len(centres), np.nan)
    return np.asarray(KDTree(centres).query(centres, 2)[0][:, 1])


def held_counts(outlines: Sequence[Array], sizes: Array, centres: Array, held: Array) -> Array:
    """Return how many smaller objects have their centres inside each outline.

    `sizes` belong to the outlines, and `held` are the sizes of the objects at `centres`.
    """
    tree = shapely.STRtree(as_polygons(outlines))
    inner, outer = tree.query(shapely.points(centres + 0.5), "within")
    inner, outer = (rows[held[inner] < sizes[outer]] for rows in (inner, outer))
    # Where outlines overlap, the best object has the centre.
    order = np.lexsort((outer, inner))
    firsts = order[np.unique(inner[order], return_index=True)[1]]
    return np.bincount(outer[firsts], minlength=len(outlines))
