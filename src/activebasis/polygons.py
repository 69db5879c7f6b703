"""Painting polygons with exact coverage of each pixel."""

from collections.abc import Sequence

import numpy as np

from activebasis.arrays import Array


def render(outlines: Sequence[Array], image_shape: tuple[int, int]) -> Array:
    """Return the exact share, from 0 to 1, of each pixel that some polygons cover."""
    image = np.zeros(image_shape)
    for points in outlines:
        paint(image, points, 1.0)
    return image


def covered(outline: Array, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], Array]:
    """Return a window of an image around a polygon, and which of its pixels are mostly inside."""
    size = shape[1], shape[0]
    left, top = np.floor(outline.min(axis=0)).astype(int).clip(0, size)
    right, bottom = (np.ceil(outline.max(axis=0)).astype(int) + 1).clip(0, size)
    inside = render([outline - (left, top)], (bottom - top, right - left)) >= 0.5
    return (slice(top, bottom), slice(left, right)), inside


def paint(image: Array, points: Array, tone: float) -> None:
    """Blend a tone into each pixel by the exact area of it that a polygon covers."""
    low = np.floor(points.min(axis=0) + 0.5).astype(int)
    cover = _coverage(points + 0.5 - low)
    left, top = np.maximum(low, 0)
    cover = cover[top - low[1] :, left - low[0] :]
    view = image[top : top + cover.shape[0], left : left + cover.shape[1]]
    view += (tone - view) * cover[: view.shape[0], : view.shape[1]]


def _coverage(points: Array) -> Array:
    """Return the area of a polygon in each unit square, counted from (0, 0).

    The sides are cut wherever they cross the grid. Each piece then adds its signed height to
    everything on its right, which is a running sum along the row.
    """
    start, step = points, np.roll(points, -1, axis=0) - points
    columns, rows = points.max(axis=0).astype(int) + 1
    cuts = [np.arange(len(points) + 1.0)]
    for axis, lines in enumerate((columns, rows)):
        with np.errstate(divide="ignore", invalid="ignore"):
            share = (np.arange(lines)[:, None] - start[:, axis]) / step[:, axis]
        cuts.append((share + np.arange(len(points)))[(share > 0) & (share < 1)])
    along = np.sort(np.concatenate(cuts))
    x, y = (np.interp(along, cuts[0], np.append(axis, axis[0])) for axis in points.T)
    height, middle = np.diff(y), (x[1:] + x[:-1]) / 2
    row, column = ((y[1:] + y[:-1]) / 2).astype(int), middle.astype(int)
    change = np.zeros((rows, columns + 1))
    np.add.at(change, (row, column), height * (column + 1 - middle))
    np.add.at(change, (row, column + 1), height * (middle - column))
    area: Array = np.minimum(np.abs(np.cumsum(change, axis=1)), 1)
    return area
