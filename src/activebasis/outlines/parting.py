"""Dividing outlines that overlap, so that no pixel is measured for two objects."""

from collections.abc import Sequence

import numpy as np
import shapely

from activebasis.arrays import Array

LEAST_KEPT = 0.2
"""An object that would keep less of its area lies within the other, and is left whole."""
GAP = 0.01
"""Pixels left between two objects, so that rounding gives no point to both."""


def parted(outlines: Sequence[Array], fixed: Array) -> list[Array]:
    """Return the outlines with each overlap divided. Those marked `fixed` lose nothing.

    The dividing line is the radical axis of two circles with the objects' centres and areas.
    """
    whole = shapely.make_valid([shapely.Polygon(outline) for outline in outlines])
    own, other = shapely.STRtree(whole).query(whole, "intersects")
    shared = (own != other) & ~fixed[own]
    own, other, result = own[shared], other[shared], list(outlines)
    centres = np.array([outline.mean(0) for outline in outlines]) @ (1, 1j)
    squares, way = shapely.area(whole) / np.pi, centres[other] - centres[own] + 1e-9
    gap, reach = np.abs(way), shapely.length(whole[other])
    line = (gap + (squares[own] - squares[other]) / gap).clip(0.4 * gap, 1.6 * gap) / 2
    line = np.where(fixed[other], -reach, line - GAP)
    corners = line[:, None] + reach[:, None] * np.array([-1j, 3 - 1j, 3 + 1j, 1j])
    corners = centres[own, None] + corners * (way / gap)[:, None]
    lost = shapely.intersection(
        whole[other], shapely.polygons(np.dstack([corners.real, corners.imag]))
    )
    for row in np.unique(own):
        pieces = shapely.get_parts(whole[row].difference(shapely.union_all(lost[own == row])))
        left = max(pieces, key=lambda piece: piece.area, default=shapely.Polygon())
        if left.area > LEAST_KEPT * whole[row].area and left.geom_type == "Polygon":
            ring = shapely.get_coordinates(left.exterior)[:-1]
            result[row] = ring if left.exterior.is_ccw else ring[::-1].copy()
    return result
