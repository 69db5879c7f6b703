"""Converting between stored and upright images, by a TIFF or EXIF orientation from 1 to 8."""

import numpy as np

from activebasis.arrays import Array

SWAPPED, DOWN_REVERSED, ACROSS_REVERSED = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)


def orientation_tag(value: object) -> int:
    """Return a tag's value if it is an orientation, and else 0."""
    return next((number for number in range(1, 9) if number == value), 0)


def upright(pixels: Array, orientation: int) -> Array:
    """Return stored pixels as they are shown."""
    pixels = pixels.swapaxes(0, 1) if orientation in SWAPPED else pixels
    down = -1 if orientation in DOWN_REVERSED else 1
    across = -1 if orientation in ACROSS_REVERSED else 1
    return pixels[::down, ::across]


def stored_shape(shape: tuple[int, int], orientation: int) -> tuple[int, int]:
    """Return the stored rows and columns of an upright image."""
    return shape[::-1] if orientation in SWAPPED else shape


def to_upright(points: Array, shape: tuple[int, int], orientation: int) -> Array:
    """Map x, y on the stored image to the upright one, of `shape`. Both are from the corner."""
    return _reversed(
        points[..., ::-1] if orientation in SWAPPED else points, shape[::-1], orientation
    )


def upright_boxes(boxes: Array, shape: tuple[int, int], orientation: int) -> Array:
    """Return rows of left, top, width and height as `to_upright` does points."""
    boxes = boxes[..., [1, 0, 3, 2]] if orientation in SWAPPED else boxes
    starts, sides = boxes[..., :2], boxes[..., 2:]
    return np.concatenate([_reversed(starts, shape[::-1] - sides, orientation), sides], axis=-1)


def to_stored(points: Array, shape: tuple[int, int], orientation: int) -> Array:
    """Undo `to_upright`."""
    points = _reversed(points, shape[::-1], orientation)
    return points[..., ::-1] if orientation in SWAPPED else points


def _reversed(points: Array, ends: Array | tuple[int, int], orientation: int) -> Array:
    axes = orientation in ACROSS_REVERSED, orientation in DOWN_REVERSED
    return np.where(axes, ends - points, points)
