"""Outlines: join a match's strokes into a loop, then move the loop onto the object's edge."""

import cv2
import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.maps.layer import pose_matrices
from activebasis.search.found import Found

STRAY = 1.25
"""Strokes beyond this many times the object's box lie on its neighbours."""
ALONG_STROKES = 0.25
"""Cost of a pixel along strokes, where one across a gap costs 1: bays up to 4 mouths round."""
LEAST_FILL = 0.2
"""Strokes that span less of the object's box than this do not go round it."""
DETAIL = 128
"""Larger objects are traced at this many pixels a side, which bounds the time."""
POINTS = 96
"""Points of an outline: enough for a leaf's lobes."""
REACHES = (0.25, 0.12)
"""How far each pass may move the loop, as a share of the object's shorter side."""
STEPS = 10
"""Places tried on each side of the loop."""
STIFFNESS = 0.5
"""Cost of leaving the loop's course at 45°, where a typical edge gains 1."""
PULL = 0.3
"""Cost of moving by the whole reach, so that the strokes decide where no edge shows."""
BLUR = 0.015
"""Smoothing against noise and texture, as a share of the object's shorter side."""


def trace_outlines(pixels: Array, found: Found, colour: tuple[float, float, float]) -> list[Array]:
    """Return a closed polygon for each match, as (points, 2) of x, y, cut at the image's border."""
    corner = np.array(pixels.shape[1::-1]) - 0.5
    outlines = []
    for row in range(len(found)):
        sides = np.array([found.width[row], found.height[row]])
        centre = np.array([found.matches.x[row], found.matches.y[row]])
        loop = _first_loop(found.strokes[row], centre, sides, found.tilt[row])
        outlines.append(_fit_edge(pixels, colour, loop, sides).clip(-0.5, corner))
    return outlines


def measure_outline(outline: Array) -> tuple[float, float, float]:
    """Return the area, and the length and width of the narrowest rectangle around an outline."""
    points = outline - outline.mean(axis=0)
    hull = cv2.convexHull(points.astype(np.float32))[:, 0].astype(float)
    step = np.diff(hull, axis=0, append=hull[:1])
    heading = np.arctan2(step[:, 1], step[:, 0])
    cos, sin = np.cos(heading), np.sin(heading)
    along, across = np.ptp(hull @ [cos, sin], axis=0), np.ptp(hull @ [-sin, cos], axis=0)
    return abs(_signed_area(points)), float(along[across.argmin()]), float(across.min())


def _signed_area(points: Array) -> float:
    x, y = points.T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1] + x[-1] * y[0] - x[0] * y[-1]) / 2


def _first_loop(strokes: Array, centre: Array, sides: Array, tilt: float) -> Array:
    """Return a polygon through the outer strokes, or the box's ellipse if they enclose nothing."""
    axes = pose_matrices(tilt)[0]
    strokes = strokes[(np.abs((strokes[:, :2] - centre) @ axes) <= STRAY * sides / 2 + 1).all(1)]
    points = strokes[:, :2]
    if len(points) >= 3:
        hull = cv2.convexHull((points - centre).astype(np.float32), returnPoints=False).ravel()
        loop: Array = points[_cheapest_tour(_link_costs(strokes), hull)]
        if _signed_area(loop - centre) > LEAST_FILL * sides.prod():
            return loop
    turn = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
    ellipse: Array = np.stack([np.cos(turn), np.sin(turn)], axis=1) * (sides / 2) @ axes.T + centre
    return ellipse


def _link_costs(strokes: Array) -> Array:
    """Return (strokes, strokes): the cost of running the loop from one's centre to another's."""
    x, y, angle, length, _ = strokes.T
    dx, dy = x - x[:, None], y - y[:, None]
    distance = np.sqrt(dx**2 + dy**2)
    along = np.abs(dx * np.cos(np.radians(angle)) - dy * np.sin(np.radians(angle)))
    covered = np.minimum(length / 2, distance / 2) * (along / (distance + 1e-9)) ** 2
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


def _fit_edge(pixels: Array, colour: tuple[float, ...], loop: Array, sides: Array) -> Array:
    """Move a loop along its normals to the strongest smooth edge of one polarity."""
    shorter = sides.min()
    plane, origin, zoom = _crop(pixels, colour, loop, sum(REACHES) * shorter + 3)
    plane = cv2.GaussianBlur(plane, (0, 0), max(BLUR * shorter * zoom, 0.5))
    loop = (loop - origin) * zoom
    places = np.linspace(-1, 1, 2 * STEPS + 1)
    polarity = 0.0
    for share in REACHES:
        reach = max(share * shorter * zoom, 1.5)
        loop, normals, spacing = _evenly(loop)
        slopes = _slopes(plane, loop, normals, reach)
        polarity = polarity or np.sign(slopes.sum(axis=0) @ (1 - np.abs(places)))
        slopes *= polarity
        gain = slopes / (np.maximum(slopes.max(axis=1), 0).mean() or 1)
        gain = np.minimum(gain, np.sqrt(np.abs(gain))) - PULL * places**2
        path = _best_path(gain, STIFFNESS * (reach / STEPS / spacing) ** 2)
        loop = loop + normals * _smooth(reach * places[path])[:, None]
    return np.asarray(loop / zoom + origin)


def _crop(
    pixels: Array, colour: tuple[float, ...], loop: Array, margin: float
) -> tuple[Array, Array, float]:
    """Return the tones around a loop from 0 to 1, the x, y of their first pixel, and their zoom."""
    last = np.array(pixels.shape[1::-1]) - 1
    low = np.clip(loop.min(axis=0) - margin, 0, last).astype(int)
    high = np.clip(loop.max(axis=0) + margin, 0, last).astype(int) + 1
    plane = pixels[low[1] : high[1], low[0] : high[0]].astype(float)
    if plane.ndim == 3:
        plane = plane[..., :3] @ colour
    known = np.isfinite(plane)
    if not known.all():
        plane[~known] = np.median(plane[known]) if known.any() else 0
    plane = ((plane - plane.min()) / (np.ptp(plane) or 1)).astype(np.float32)
    block = min(1 + max(plane.shape) // (2 * DETAIL), *plane.shape)
    plane = cv2.resize(plane, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA)
    return plane, low + (block - 1) / 2, 1 / block


def _evenly(loop: Array) -> tuple[Array, Array, float]:
    """Return evenly spaced points on a loop, its outward normals there, and their spacing."""
    closed = np.concatenate([loop, loop[:1]]) @ (1, 1j)
    travelled = np.concatenate([[0], np.abs(np.diff(closed)).cumsum()])
    spacing = travelled[-1] / POINTS
    points = _smooth(np.interp(np.arange(POINTS) * spacing, travelled, closed))
    around = np.concatenate([points[-2:], points, points[:2]])
    normals = -1j * np.exp(1j * np.angle(around[4:] - around[:-4]))
    return points.view(float).reshape(-1, 2), normals.view(float).reshape(-1, 2), spacing


def _smooth(values: Array) -> Array:
    around = np.concatenate([values[-1:], values, values[:1]])
    smoothed: Array = (around[:-2] + 2 * values + around[2:]) / 4
    return smoothed


def _slopes(plane: Array, loop: Array, normals: Array, reach: float) -> Array:
    """Return (points, places): the outward change of tone at each place along each normal."""
    offsets = np.arange(-STEPS - 1, STEPS + 2) * (reach / STEPS)
    where = (loop[:, None] + normals[:, None] * offsets[:, None]).astype(np.float32)
    x, y = where[..., 0], where[..., 1]
    tones = cv2.remap(plane, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return (tones[:, 2:] - tones[:, :-2]).astype(float)


@kernel
def _best_path(gain: Array, bend: float) -> Array:
    """Return a place for each point: most gain, less `bend` times each squared change (Viterbi).

    The path runs half a lap more at each end, so that it meets itself.
    """
    points, places = gain.shape
    lead = points // 2
    total = np.zeros((2 * points + 1, places))
    source = np.zeros((2 * points, places), np.int64)
    for step in range(2 * points):
        for place in range(places):
            best = -np.inf
            for before in range(max(place - 3, 0), min(place + 4, places)):
                value = total[step, before] - bend * (place - before) ** 2
                if value > best:
                    best, source[step, place] = value, before
            total[step + 1, place] = best + gain[(step - lead) % points, place]
    path = np.empty(2 * points, np.int64)
    path[-1] = np.argmax(total[-1])
    for step in range(2 * points - 1, 0, -1):
        path[step - 1] = source[step, path[step]]
    return path[lead : lead + points]
