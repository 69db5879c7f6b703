"""Estimating the boxes of objects that were given as points."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.appearance.network import Pyramid
from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.learning.example import Example, excerpt, point_in
from activebasis.learning.labels import Labels
from activebasis.reading.pages import one_page
from activebasis.settings import StrokeSettings
from activebasis.strokes.scene import GRAY, Scene

Box = tuple[float, float, float, float]
SIZES = 16, 32, 64, 128, 256
"""The equivalent sizes, in pixels, around which a clicked object is looked for."""
INSIDE = 0.8
"""A click lies within this many of its object's radii."""
AWAY, RESIZED = 10.0, 2.0
"""Logits that an object loses for its squared distance from the click in radii, and for its log
size relative to the usual."""
MOST_POINTS, MOST_SIZED = 60, 8
"""About how many of an image's labels are sampled: to choose the colour, and to estimate a size."""


def boxed(example: Example) -> Example:
    """Return an example with the box of the object at its point, if it has a point."""
    if example.point is None:
        return example
    page = one_page(example.image)
    pixels = page.read()
    x, y = point_in(example, pixels, str(page))
    box = box_around(pixels, (x, y))
    require(box, f"{page}: no object shows at the point ({x:g}, {y:g}), so draw a box there")
    return replace(example, box=box, point=None)


def excerpts_of(labels: Labels) -> list[Array]:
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
    pixels: Array, point: Sequence[float], usual: float | None = None, least: float = -np.inf
) -> Box | None:
    """Return the upright box of what the network takes for the whole object at a point, if any.

    `usual` is the equivalent size of the object's kind. It tells an object from its part or heap.
    `least` is the logit that it needs.
    """
    peaks = np.vstack([_objects_near(pixels, (point[0], point[1]), size) for size in SIZES])
    radii = np.linalg.norm(2 * (peaks[:, :2] - point) / peaks[:, 2:4], axis=1)
    merit = peaks[:, 5].clip(max=3) - AWAY * radii**2
    if usual:
        merit -= RESIZED * np.abs(np.log(peaks[:, 2:4].prod(1) / usual**2)) / 2
    fits = (radii < INSIDE) & (peaks[:, 5] > least)
    if not fits.any():
        return None
    x, y, width, height = peaks[np.where(fits, merit, -np.inf).argmax(), :4].tolist()
    return x + 0.5 - width / 2, y + 0.5 - height / 2, width, height


def _objects_near(pixels: Array, point: tuple[float, float], size: float) -> Array:
    window, left, top = excerpt(pixels, 6 * size, point)
    scene = Scene.of(window, StrokeSettings(), GRAY)
    peaks = Pyramid.unprompted(scene, (size / 2.4, size * 1.7)).peaks()
    return np.asarray(peaks + np.r_[left, top, np.zeros(4)])


def usual_size(pointed: Sequence[tuple[Array, Array]]) -> float:
    """Return the median equivalent size of the objects at the points of some images."""
    boxes = (
        box_around(pixels, point)
        for pixels, points in pointed
        for point in points[:: len(points) // MOST_SIZED + 1]
    )
    return float(np.median([math.sqrt(box[2] * box[3]) for box in boxes if box] or SIZES[0]))
