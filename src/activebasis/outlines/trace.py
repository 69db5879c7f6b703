"""Outlines: make rough loops from a match, then move the best onto the object's edge.

Inside this module, points and directions are complex numbers, x + iy.
"""

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree

from activebasis.arrays import Array, bare_kernel
from activebasis.outlines.edge import MOST_OFF_EDGE, fit_edges
from activebasis.outlines.loops import POINTS, box_overlap, signed_area
from activebasis.search.found import Found

ALONG_STROKES = 0.25
"""Cost of a pixel along strokes, where one across a gap costs 1. So the loop enters a bay whose
edge is up to 4 times as long as its mouth."""
LONE = 1.5
"""A stroke is clutter if its nearest neighbour is this many stroke lengths, or mean gaps, away."""
OWN = 1.05
"""A stroke outside the object's box, enlarged by this factor, may lie on a neighbour."""
LEAST_FILL = 0.2
"""A rough loop that covers less of the object's box is dropped."""
LEAST_OVERLAP = 0.72
"""A loop is replaced by the match's ellipse if it is partly off the edge and their boxes' IoU is
lower. It has then followed a marking or a neighbour."""
NEIGHBOURS = 6
"""As many as can touch one object of their own size."""
BATCH = 32
"""Objects traced together, whose slopes then stay in the processor's cache."""
CIRCLE = np.exp(2j * np.pi * np.arange(POINTS) / POINTS)


def trace_outlines(
    pixels: Array,
    found: Found,
    colour: tuple[float, float, float],
    rows: Array | None = None,
    growth: Array | float = 1.0,
) -> list[Array]:
    """Return a closed polygon for each match, or for some rows, as (points, 2) of x, y.

    Each is enlarged by its match's growth, and cut at the image's border.
    """
    centres, growth = found.matches.x + 1j * found.matches.y, np.broadcast_to(growth, len(found))
    shapes = list(zip(found.strokes, centres, found.width, found.height, found.tilt, strict=True))
    _, nearest = KDTree(found.matches.centres).query(found.matches.centres, NEIGHBOURS + 1)
    sides, others = np.minimum(found.width, found.height), centres[nearest[:, 1 : len(centres)]]
    rows, outlines = np.arange(len(found)) if rows is None else rows, []
    for batch in (rows[first : first + BATCH] for first in range(0, len(rows), BATCH)):
        starts = [_starts(*shapes[row]) for row in batch]
        loops, off_edge = fit_edges(pixels, colour, starts, sides[batch], others[batch])
        ellipses = np.array([own[-1] for own in starts])
        astray = (off_edge > MOST_OFF_EDGE) & (box_overlap(loops, ellipses) < LEAST_OVERLAP)
        loops[astray] = ellipses[astray]
        loops += (growth[batch, None] - 1) * (loops - loops.mean(1, keepdims=True))
        outlines += [_uncrossed(_cut(_pairs(loop), pixels.shape)) for loop in loops]
    return outlines


def within_image(outline: Array, shape: tuple[int, ...]) -> Array:
    """Return a polygon in the form of a traced outline: clockwise, within the image, and simple."""
    turned = outline if signed_area(outline @ (1, 1j)) > 0 else outline[::-1]
    return _uncrossed(_cut(turned.copy(), shape))


def measure_outline(outline: Array) -> tuple[float, float, float]:
    """Return the area, and the length and width of the narrowest rectangle around an outline."""
    loop = (outline - outline[0]) @ (1, 1j)
    hull = loop[_hull(loop)]
    # The narrowest rectangle has a side along one of the hull's.
    turned = hull[:, None] * np.exp(-1j * np.angle(hull - hull[np.arange(len(hull)) - 1]))
    along, across = np.ptp(turned.real, axis=0), np.ptp(turned.imag, axis=0)
    return abs(signed_area(loop)), float(along[across.argmin()]), float(across.min())


def _pairs(points: Array) -> Array:
    return points.view(float).reshape(-1, 2)


def _hull(points: Array) -> Array:
    """Return which points are the corners of the convex hull, clockwise on screen."""
    return cv2.convexHull(_pairs(points).astype(np.float32), returnPoints=False).ravel()


def _cut(outline: Array, shape: tuple[int, ...]) -> Array:
    """Return an outline moved into the image, with one straight side for each run on a border."""
    if outline.min() >= -0.5 and (outline.max(0) + 0.5 <= shape[1::-1]).all():
        return outline
    for axis, length in enumerate(shape[1::-1]):
        along = outline[:, axis]
        beyond = (along > length - 0.5).astype(int) - (along < -0.5)
        if beyond.any():
            needed = np.abs(np.roll(beyond, 1) + beyond + np.roll(beyond, -1)) < 3
            outline[:, axis] = along.clip(-0.5, length - 0.5)
            outline = outline[needed] if needed.sum() >= 3 else outline
    return outline


def _uncrossed(outline: Array) -> Array:
    """Return a simple polygon, as other tools need, by reversing the points between crossings.

    This is the 2-opt move. Each one shortens the outline, so the loop ends.
    """
    while not shapely.is_simple(shapely.linearrings(outline)) and len(sides := _crossings(outline)):
        stretch = slice(*sides[0] + 1)
        outline[stretch] = outline[stretch][::-1]
    return outline


def _crossings(outline: Array) -> Array:
    """Return (pair, 2): the first points of every two sides that cross."""
    points = outline @ (1, 1j)
    left = ((np.roll(points, -1) - points).conj()[:, None] * (points - points[:, None])).imag
    parts = left * np.roll(left, -1, 1) < -1e-12
    return np.argwhere(np.triu(parts & parts.T, 2))


def _starts(
    strokes: Array, centre: complex, width: float, height: float, tilt: float
) -> list[Array]:
    """Return rough loops: through the outer strokes, through those in the box, and its ellipse.

    The ellipse wins where the strokes go only part of the way round, or stray onto neighbours.
    """
    x, y, angle, length, _ = strokes.astype(float).T
    points = x + 1j * y - centre
    loops = [(width * CIRCLE.real + 1j * height * CIRCLE.imag) / 2 * _direction(tilt)]
    upright = points / _direction(tilt)
    boxed = np.maximum(np.abs(upright.real) / width, np.abs(upright.imag) / height) < OWN / 2
    for own in (boxed,) if boxed.all() else (boxed, slice(None)):
        if len(set(points[own].tolist())) >= 3:
            loops.insert(0, _loop_through(points[own], _direction(angle[own]), length[own]))
    return [loop + centre for loop in loops if signed_area(loop) > LEAST_FILL * width * height]


def _loop_through(points: Array, directions: Array, lengths: Array) -> Array:
    """Return a loop through the centres of the outer strokes, leaving out isolated ones."""
    nearest = np.partition(np.abs(points - points[:, None]), 1)[:, 1]
    joined = nearest <= LONE * np.maximum(lengths, nearest.mean())
    points = points[joined]
    costs = _link_costs(points, directions[joined], lengths[joined])
    loop: Array = points[_cheapest_tour(costs, _hull(points))]
    return loop


def _direction(degrees: Array | float) -> Array:
    return np.asarray(np.exp(-1j * np.radians(degrees)))


def _link_costs(points: Array, directions: Array, lengths: Array) -> Array:
    """Return (strokes, strokes): the cost of running the loop from one's centre to another's.

    The part of a link that a stroke covers is cheaper, by the squared cosine of their angle.
    """
    links = (points - points[:, None]) * directions.conj()
    distance = np.abs(links)
    covered = np.minimum(lengths, distance) / 2 * (links.real / (distance + 1e-9)) ** 2
    costs: Array = distance - (1 - ALONG_STROKES) * (covered + covered.T)
    return costs


def _cheapest_tour(costs: Array, hull: Array) -> Array:
    """Return the hull's corners, each joined to the next by Dijkstra's path over unused strokes."""
    used, done = np.zeros((2, len(costs)), bool)
    used[hull] = True
    tour, previous = np.empty((2, len(costs)), np.int64)
    return tour[: _tour(costs, hull, used, done, np.empty(len(costs)), previous, tour)]


@bare_kernel
def _tour(
    costs: Array, hull: Array, used: Array, done: Array, total: Array, previous: Array, tour: Array
) -> int:
    """Fill `tour` and return its length. SciPy's Dijkstra takes some hundred times as long."""
    count = 0
    for side in range(len(hull)):
        start, end = hull[side], hull[side - 1]  # Searched backwards, so as to be read forwards.
        for stroke in range(len(costs)):
            total[stroke], previous[stroke] = costs[start, stroke], start
            done[stroke] = used[stroke] and stroke != end
        while not done[end]:
            nearest = -1
            for stroke in range(len(costs)):
                if not done[stroke] and (nearest < 0 or total[stroke] < total[nearest]):
                    nearest = stroke
            done[nearest] = True
            for other in range(len(costs)):
                if total[nearest] + costs[nearest, other] < total[other]:
                    total[other], previous[other] = total[nearest] + costs[nearest, other], nearest
        while end != start:
            tour[count], used[end] = end, True
            count, end = count + 1, previous[end]
    return count
