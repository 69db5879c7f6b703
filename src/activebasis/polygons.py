"""Painting polygons with exact coverage of each pixel."""

from collections.abc import Sequence

import numpy as np

from activebasis.arrays import Array, bare_kernel


def render(outlines: Sequence[Array], image_shape: tuple[int, int]) -> Array:
    """Return the exact share, from 0 to 1, of each pixel that some polygons cover."""
    image = np.zeros(image_shape)
    for points in outlines:
        paint(image, points, 1.0)
    return image


def covered(outline: Array, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], Array]:
    """Return the slices of an image around a polygon, and a mask of the pixels mostly inside it."""
    low = np.floor(outline.min(axis=0) + 0.5)
    inside, (x, y) = _coverage(outline + 0.5 - low) >= 0.5, map(int, low)
    top, left = min(max(y, 0), shape[0]), min(max(x, 0), shape[1])
    inside = inside[max(-y, 0) :, max(-x, 0) :][: shape[0] - top, : shape[1] - left]
    return (slice(top, top + inside.shape[0]), slice(left, left + inside.shape[1])), inside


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
    columns, rows = points.max(axis=0).astype(int) + 1
    change = np.zeros((rows, columns + 1))
    _add_sides(np.ascontiguousarray(points, float), change)
    area: Array = np.minimum(np.abs(change.cumsum(axis=1)), 1)
    return area


@bare_kernel
def _add_sides(points: Array, change: Array) -> None:
    """Add each side's signed height to the pixels that it crosses, as differences along rows."""
    for side in range(len(points)):
        x, y = points[side - 1, 0], points[side - 1, 1]
        dx, dy = points[side, 0] - x, points[side, 1] - y
        # The shares of the side at which it next crosses a column's and a row's border.
        across = (np.floor(x) + (dx > 0) - x) / dx if dx else np.inf
        down = (np.floor(y) + (dy > 0) - y) / dy if dy else np.inf
        done = 0.0
        while done < 1:
            cut = across if across < down else down
            cut = cut if cut < 1 else 1.0
            middle, height = x + dx * (done + cut) / 2, dy * (cut - done)
            row = min(int(y + dy * (done + cut) / 2), len(change) - 1)
            column = min(int(middle), change.shape[1] - 2)
            change[row, column] += height * (column + 1 - middle)
            change[row, column + 1] += height * (middle - column)
            across += 1 / abs(dx) if across == cut else 0.0
            down += 1 / abs(dy) if down == cut else 0.0
            done = cut
