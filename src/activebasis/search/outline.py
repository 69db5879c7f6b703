"""Outlines: join a match's strokes into a loop, then move the loop onto the object's edge.

Inside this module, points and directions are complex numbers, x + iy.
"""

import cv2
import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.search.edge import POINTS, fit_edge, signed_area
from activebasis.search.found import Found

STRAY = 1.25
"""Strokes beyond this many times the object's box lie on its neighbours."""
ALONG_STROKES = 0.25
"""Cost of a pixel along strokes, against 1 across a gap: a bay may be 4 times its mouth."""
LEAST_FILL = 0.2
"""Strokes that span less of the object's box than this do not go round it."""


def trace_outlines(pixels: Array, found: Found, colour: tuple[float, float, float]) -> list[Array]:
    """Return a closed polygon for each match, as (points, 2) of x, y, cut at the image's border."""
    corner = np.array(pixels.shape[1::-1]) - 0.5
    centres = found.matches.x + 1j * found.matches.y
    boxes = zip(centres, found.width, found.height, found.tilt, strict=True)
    outlines = []
    for strokes, (centre, width, height, tilt) in zip(found.strokes, boxes, strict=True):
        loop = _first_loop(strokes.astype(float), centre, width, height, tilt)
        loop = fit_edge(pixels, colour, loop, min(width, height))
        outlines.append(_pairs(loop).clip(-0.5, corner))
    return outlines


def measure_outline(outline: Array) -> tuple[float, float, float]:
    """Return the area, and the length and width of the narrowest rectangle around an outline."""
    loop = (outline - outline[0]) @ (1, 1j)
    hull = loop[_hull(loop)]
    # The narrowest rectangle has a side along one of the hull's.
    turned = hull[:, None] * np.exp(-1j * np.angle(hull - np.roll(hull, 1)))
    along, across = np.ptp(turned.real, axis=0), np.ptp(turned.imag, axis=0)
    return abs(signed_area(loop)), float(along[across.argmin()]), float(across.min())


def _pairs(points: Array) -> Array:
    return points.view(float).reshape(-1, 2)


def _hull(points: Array) -> Array:
    """Return which points are the corners of the convex hull, clockwise on screen."""
    return cv2.convexHull(_pairs(points).astype(np.float32), returnPoints=False).ravel()


def _first_loop(strokes: Array, centre: complex, width: float, height: float, tilt: float) -> Array:
    """Return a polygon through the outer strokes, or the box's ellipse if they enclose nothing."""
    upright = np.exp(1j * np.radians(tilt))
    points = (strokes[:, 0] + 1j * strokes[:, 1] - centre) * upright
    own = (np.abs(_pairs(points)) <= (STRAY * width / 2 + 1, STRAY * height / 2 + 1)).all(axis=1)
    points, (_, _, angle, length, _) = points[own], strokes[own].T
    loop = np.zeros(1, complex)
    if len(points) >= 3:
        costs = _link_costs(points, np.exp(1j * np.radians(tilt - angle)), length)
        loop = points[_cheapest_tour(costs, _hull(points))]
    if signed_area(loop) <= LEAST_FILL * width * height:
        turn = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
        loop = (width * np.cos(turn) + 1j * height * np.sin(turn)) / 2
    placed: Array = loop / upright + centre
    return placed


def _link_costs(points: Array, directions: Array, lengths: Array) -> Array:
    """Return (strokes, strokes): the cost of running the loop from one's centre to another's.

    A stroke cheapens the part of a link that it covers, by how well it points along it.
    """
    links = (points - points[:, None]) * directions.conj()
    distance = np.abs(links)
    covered = np.minimum(lengths, distance) / 2 * (links.real / (distance + 1e-9)) ** 2
    costs: Array = distance - (1 - ALONG_STROKES) * (covered + covered.T)
    return costs


@kernel
def _cheapest_tour(costs: Array, hull: Array) -> Array:
    """Return the hull's corners, each joined to the next by Dijkstra's path over unused strokes."""
    used = np.zeros(len(costs), np.bool_)
    used[hull] = True
    tour, count = np.empty(len(costs), np.int64), 0
    for side in range(len(hull)):
        start, end = hull[side], hull[side - 1]  # Searched backwards, so as to be read forwards.
        total, previous = costs[start].copy(), np.full(len(costs), start)
        done = used.copy()
        done[end] = False
        while not done[end]:
            nearest = np.argmin(np.where(done, np.inf, total))
            done[nearest] = True
            for other in range(len(costs)):
                if total[nearest] + costs[nearest, other] < total[other]:
                    total[other], previous[other] = total[nearest] + costs[nearest, other], nearest
        while end != start:
            tour[count], used[end] = end, True
            count, end = count + 1, previous[end]
    return tour[:count]
