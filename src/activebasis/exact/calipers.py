"""Reading a gauge on a part, by fitting lines and circles to the image's own edges."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.exact.edges import Edges
from activebasis.exact.fit import Fitter
from activebasis.exact.gauge import Gauge
from activebasis.exact.pattern import Rigid
from activebasis.search.matches import Matches

SNAP = 4.0
"""A pattern's pixels within which a mark finds its edge."""
STRAIGHT, ALONG = 1.0, np.cos(np.radians(12))
"""A side goes on while its points keep so near its line, and their normals to this cosine."""
GAP = 4.0
"""It ends at a longer break."""
LEAST_POINTS, LEAST_FOUND = 4, 0.5
"""Of a side or a circle; and the share of them that a part must show, or there is no reading."""
SHIFTS = (0, -3, 3, -6, 6)
"""Pixels along the normals from which an edge is sought, as it may be far out of tolerance."""
PARALLEL = np.cos(np.radians(10))
"""Between sides so nearly parallel, a distance is measured square to them."""
OUTLIER = 3.0
"""Standard deviations beyond which a point is left out of the next fit."""


def reading(template: Rigid, gauge: Gauge, fitter: Fitter, pose: Matches) -> float:
    """Return the input's pixels, or degrees; NaN if the part lacks the edges."""
    seen = [_located(replace(fitter, edges=own), pose) for own in marked_edges(template, gauge)]
    if any(len(points) < LEAST_POINTS for points, _ in seen):
        return np.nan
    if gauge.measure == "diameter":
        [(points, blur)] = seen
        radius = _robust(_circle, points)[2]
        return float(2 * radius + blur / radius)  # Blur draws a curved edge towards its centre.
    lines = np.array([_robust(_line, points) for points, _ in seen])
    marks = pose.centres + _marks(template, gauge) @ pose.matrices[0].T
    normals, cosine = lines[:, :2], float(lines[0, :2] @ lines[1, :2])
    feet = marks - normals * (np.sum(marks * normals, 1) - lines[:, 2])[:, None]
    across = feet[1] - feet[0]
    if gauge.measure == "angle":
        # With both normals facing the other mark, they part by the supplement of the corner.
        inward = np.copysign(1, normals[0] @ across) * np.copysign(1, -normals[1] @ across)
        return float(np.degrees(np.arccos(np.clip(-inward * cosine, -1, 1))))
    square = abs(cosine) > PARALLEL
    return float(np.abs(normals @ across).mean() if square else np.hypot(*across))


@lru_cache(maxsize=1024)
def marked_edges(template: Rigid, gauge: Gauge) -> tuple[Edges, ...]:
    """Return the example's edges that a gauge means: two sides, or a circle."""
    edges, zoom = template.pattern.edges, template.pattern.zoom
    marks = _marks(template, gauge) * zoom
    if gauge.measure == "diameter":
        own: tuple[Edges, ...] = (_ring(edges, marks[0], gauge.places[2] * zoom),)
    else:
        own = _side(edges, marks[0]), _side(edges, marks[1])
    lacking = f"the gauge {gauge.name} lies on no edge of the example of {template.kind}"
    require(min(map(len, own)) >= LEAST_POINTS, f"{lacking}; measure from the corner of its box")
    return own


def _marks(template: Rigid, gauge: Gauge) -> Array:
    """Return a gauge's points from the example's centre."""
    points = np.reshape(gauge.places[: len(gauge.places) // 2 * 2], (-1, 2))
    return np.asarray(points - (template.width / 2, template.height / 2))


def _side(edges: Edges, mark: Array) -> Edges:
    """Return the straight stretch of edge that is nearest to a mark."""
    distances = np.hypot(*(edges.points - mark).T)
    rows = edges.neighbours[:, distances.argmin()]
    origin = edges.points[distances.argmin()]
    if distances.min() > SNAP:
        return edges[rows[:0]]
    for _ in range(3):
        normal = edges.normals[rows].sum(0)
        normal /= np.hypot(*normal) + 1e-9
        off = (edges.points - origin) @ normal
        along = (edges.points - origin) @ (-normal[1], normal[0])
        rows = np.flatnonzero((np.abs(off) < STRAIGHT) & (edges.normals @ normal > ALONG))
        if not len(rows):
            break
        rows = rows[np.argsort(along[rows])]
        runs = np.cumsum(np.diff(along[rows], prepend=-np.inf) > GAP)
        rows = rows[runs == runs[np.abs(along[rows]).argmin()]]
    return edges[rows]


def _ring(edges: Edges, centre: Array, radius: float) -> Edges:
    """Return the edges of the circle that is nearest to a marked one."""
    rows = np.empty(0, int)
    for reach in (SNAP, SNAP / 2, STRAIGHT):
        rays = edges.points - centre
        lengths = np.hypot(*rays.T) + 1e-9
        off, outward = np.abs(lengths - radius), np.sum(rays * edges.normals, 1) / lengths
        # Both sides of a thin wall may be in reach, and they face opposite ways.
        ways = [(off < reach) & (way * outward > ALONG - reach / 20) for way in (1, -1)]
        rows = np.flatnonzero(max(ways, key=lambda near: np.sum(reach - off[near])))
        if len(rows) < LEAST_POINTS:
            break
        fitted = _robust(_circle, edges.points[rows])
        centre, radius = fitted[:2], fitted[2]
    return edges[rows]


def _located(fitter: Fitter, pose: Matches) -> tuple[Array, float]:
    """Return the points of the image on some edges, and the variance of the blur across them."""
    edges, matrix = fitter.edges, pose.matrices[0] * fitter.spacing
    best, blur, most = np.empty((0, 2)), 0.0, 0.0
    for shift in SHIFTS:
        moved = replace(edges, points=edges.points + shift * edges.normals)
        seen = replace(fitter, edges=moved).seen(pose)
        alike = seen.alike[0]
        strength = float(seen.gradient[0, alike].sum())
        # A farther edge must be much the stronger, or it is a neighbour.
        if alike.mean() >= LEAST_FOUND and strength > 2 * most:
            points = (moved.points + seen.offset[0, :, None] * edges.normals)[alike]
            variance = np.median(seen.gradient[0, alike] / seen.curvature[0, alike])
            best, most = pose.centres + points @ matrix.T, strength
            blur = float(variance * abs(np.linalg.det(matrix)))
    return best, blur


def _robust(fit: Callable[[Array, Array], tuple[Array, Array]], points: Array) -> Array:
    """Return a shape's numbers, fitted without the points of a chip or a speck."""
    used = np.ones(len(points), bool)
    for _ in range(4):
        shape, residuals = fit(points, used)
        used = np.abs(residuals) <= OUTLIER * 1.48 * np.median(np.abs(residuals)) + 1e-6
    return shape


def _line(points: Array, used: Array) -> tuple[Array, Array]:
    """Return a unit normal with its product with the line's points; and the residuals."""
    middle = points[used].mean(0)
    normal = np.linalg.eigh((points[used] - middle).T @ (points[used] - middle))[1][:, 0]
    return np.r_[normal, normal @ middle], (points - middle) @ normal


def _circle(points: Array, used: Array) -> tuple[Array, Array]:
    """Return x, y and the radius by Kåsa's method; and the residuals."""
    own = points[used] - (middle := points[used].mean(0))
    terms = np.c_[2 * own, np.ones(len(own))]
    centre = middle + np.linalg.lstsq(terms, np.sum(own**2, 1), rcond=None)[0][:2]
    lengths = np.hypot(*(points - centre).T)
    return np.r_[centre, lengths[used].mean()], lengths - lengths[used].mean()
