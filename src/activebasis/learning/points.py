"""The size of objects that were only pointed at."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.learning.example import Example, excerpt, point_in
from activebasis.learning.labels import Labels
from activebasis.learning.level_lines import closed_outlines, inscribed_circles, level_lines
from activebasis.maps.layer import pose_matrices
from activebasis.reading.pages import one_page
from activebasis.search.correlation import warp
from activebasis.search.matches import Matches
from activebasis.settings import StrokeSettings
from activebasis.strokes.scene import Scene
from activebasis.templates.patch import ring_points
from activebasis.templates.template import GRAY

Box = tuple[float, float, float, float]
LENGTHS = (8.0, 400.0)
"""Of the objects whose size is sought, in pixels."""
INSIDE = 0.8
"""A click lies within this many of its object's radii."""
SIZE_SPREAD = 0.4
"""Of the log sizes of one kind's objects."""
TURNS, MOST_POINTS = 32, 60


def boxed(example: Example) -> Example:
    """Return an example with the box of the outline around its point, if it has a point."""
    if example.point is None:
        return example
    page = one_page(example.image)
    pixels = page.read()
    x, y = point_in(example, pixels, str(page))
    box = box_around(pixels, (x, y))
    require(box, f"{page}: no outline goes round the point ({x:g}, {y:g}), so draw a box there")
    return replace(example, box=box, point=None)


def crops_of(labels: Labels) -> list[Array]:
    """Return some labelled objects with a margin around them."""
    pixels, centres, sizes = labels.page.read(), labels.centres, labels.sizes
    if sizes is None and len(centres):
        sizes = np.full(centres.shape, usual_size([(pixels, centres)]))
    pairs = list(zip(centres, () if sizes is None else sizes, strict=True))
    return [
        excerpt(pixels, 1.4 * size.max(), (x, y))[0]
        for (x, y), size in pairs[:: len(pairs) // MOST_POINTS + 1]
    ]


def box_around(
    pixels: Array,
    point: Sequence[float],
    lengths: tuple[float, float] = LENGTHS,
    usual: float | None = None,
) -> Box | None:
    """Return the upright box of the clearest closed outline around a point, if there is one.

    `usual` is the equivalent size of the object's kind. It tells an object from its part or heap.
    """
    if usual:
        lengths = max(usual / 3, lengths[0]), min(8 * usual, lengths[1])
    window, left, top = excerpt(pixels, 2 * lengths[1], (point[0], point[1]))
    scene = Scene.of(window, StrokeSettings(), GRAY)
    # Circles are a last resort, unless a known size can choose between them and the lines.
    rounds = [(level_lines, inscribed_circles)] if usual else [(level_lines,), (inscribed_circles,)]
    for tracers in rounds:
        lines = Matches.join([closed_outlines(scene, trace, lengths, 10_000) for trace in tracers])
        axes = pose_matrices(lines.angle, lines.scale / 2, lines.aspect)
        offsets = np.linalg.solve(
            axes, (np.subtract(point, (left, top)) - lines.centres)[..., None]
        )
        radii = np.linalg.norm(offsets[..., 0], axis=1)
        # An outline that is twice as large has to be only somewhat less steep.
        merit = (radii < INSIDE) * lines.score * lines.scale**0.25 * (1.5 - radii)
        if usual:
            spreads = np.log(lines.scale / usual) / SIZE_SPREAD
            merit *= np.exp(-(spreads**2) / 2) * (np.abs(spreads) < 2)
        if merit.any():
            best = merit.argmax()
            half = 1.05 * np.linalg.norm(axes[best], axis=1)
            x, y = lines.centres[best] + (left + 0.5, top + 0.5) - half
            return float(x), float(y), float(2 * half[0]), float(2 * half[1])
    return None


def usual_size(pointed: Sequence[tuple[Array, Array]]) -> float:
    """Return the diameter at which the objects at the points of some images have an edge."""
    gaps = np.concatenate([KDTree(points).query(points, 2)[0][:, 1] for _, points in pointed])
    radii = np.geomspace(LENGTHS[0] / 3, np.clip(0.8 * np.median(gaps), 6, LENGTHS[1] / 2), 24)
    edges = []
    for pixels, points in pointed:
        scene = Scene.of(pixels, StrokeSettings(), GRAY)
        some = Matches.at(*points[:: len(points) // MOST_POINTS + 1].T)
        edges.append([_edge_at(scene, some, radius) for radius in radii])
    strength: Array = np.concatenate(edges, axis=1)
    strength = (strength / (strength.max(0) + 1e-9)).mean(1)
    return float(2.2 * radii[cv2.GaussianBlur(strength, (1, 5), 1).argmax()])


def _edge_at(scene: Scene, matches: Matches, radius: float) -> Array:
    """Return how much each match's tones change across a circle, in most directions."""
    points = ring_points(radius * np.array([0.75, 1.25]), TURNS)
    inner, outer = np.split(warp(scene, matches, points, radius / 4)[0], 2, axis=2)
    edge: Array = np.sqrt(np.linalg.norm(outer - inner, axis=1)).mean(1) ** 2
    return edge
