"""The edges that an image has on a part, and its example lacks."""

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.exact.edges import find_edges
from activebasis.exact.fit import Fitter, Seen
from activebasis.exact.pattern import NOISES, Pattern
from activebasis.search.matches import Matches

LIT_ALIKE = 25
"""Found points from which the light at a place is judged."""
EXTRA_CONTRAST = 0.25
"""Least gradient and sharpness of an extra edge, over the example's. A soft shadow has less."""
TRACE = 0.25
"""No edge is extra where the example has this share of its gradient, as 1.5 pixels from its own."""
LEAST_RUN = 3
"""Extra points within 2.5 pixels of each other. Fewer are noise, or the corner of a found edge."""


def extra_edges(fitter: Fitter, pattern: Pattern, pose: Matches, seen: Seen, used: Array) -> Array:
    """Return (point, 4) of x, y and the normal. `used` says which seen edges were found."""
    view, own = fitter.view, pattern.edges
    step = float(pose.scale[0]) / pattern.zoom * view.zoom
    gains = seen.gradient[0, used] / own.gradient[used] / step
    faintest, dimmest = EXTRA_CONTRAST * np.percentile(own.gradient, 80), np.percentile(gains, 10)
    back = np.linalg.inv(pose.matrices[0]) * pattern.zoom

    def in_pattern(pixels: Array) -> Array:
        return np.asarray(((pixels + view.corner) / view.zoom - pose.centres) @ back.T)

    def traces(points: Array, slopes: Array) -> Array:
        """Return the example's gradient at some points, as a share of the image's slopes there."""
        at = (points + pattern.centre).T[::-1]
        known = np.transpose([map_coordinates(part, at, order=1) for part in pattern.slopes])
        shares = np.sum(known * (slopes @ back.T), 1) * step / view.zoom / np.sum(slopes**2, 1)
        return np.asarray(shares * (1 - 2 * pose.inverted) if fitter.signed else np.abs(shares))

    def suspect(pixels: Array, slopes: Array) -> Array:
        points = in_pattern(pixels)
        return np.asarray(pattern.in_body(points) & (dimmest * traces(points, slopes) < 2 * TRACE))

    edges = find_edges(view.plane, max(faintest * dimmest, NOISES * view.noise / step), suspect)
    if not len(edges):
        return np.empty((0, 4))
    # Each is judged in the light of the found edges around it.
    points = in_pattern(edges.points)
    near = KDTree(own.points[used]).query(points, min(LIT_ALIKE, len(gains)))[1]
    light = np.median(gains[near.reshape(len(points), -1)], 1)
    sharp = edges.curvature * step**2 >= EXTRA_CONTRAST * light * np.median(own.curvature)
    new = light * traces(points, edges.normals * edges.gradient[:, None]) < TRACE
    rows = np.flatnonzero(sharp & new & (edges.gradient >= light * faintest))
    runs = KDTree(points[rows]).query_ball_point(points[rows], 2.5, return_length=True)
    extra = np.c_[(edges.points + view.corner) / view.zoom, edges.normals][rows[runs >= LEAST_RUN]]
    # The image's pixels may be finer than the pattern's, in which lengths are counted.
    return np.asarray(extra[np.arange(0, len(extra), max(step, 1)).astype(int)])
