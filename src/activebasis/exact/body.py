"""Which pixels of an example are the part, and which the ground."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from activebasis.arrays import Array

ENCLOSED = 0.9
"""If closed outlines hold this share of the edges, what lies outside them is the ground."""
GAPS = (1, 3, 6)
"""Half the widths of the gaps that are bridged, in turn. A tight crop cuts the outline."""
SNAP = 2.0
"""Pixels within which the outline moves onto an edge."""
SLOT = 0.2
"""Gaps up to this share of a part's size count as the part. Some are faces with a faint side."""
SQUARE = np.ones((3, 3), bool)


def body_of(points: Array, mask: Array) -> Array:
    """Return what edge points (x, y) enclose, holes included; or else all of the mask."""
    row, column = nearest_pixels(points, mask.shape)
    lines = np.zeros(mask.shape, bool)
    lines[row, column] = True
    for gap in GAPS:
        closed = ndimage.binary_dilation(np.pad(lines, gap + 1), SQUARE, gap)
        filled = ndimage.binary_erosion(ndimage.binary_fill_holes(closed), SQUARE, gap)
        inside = ndimage.binary_opening(filled, SQUARE)[gap + 1 : -gap - 1, gap + 1 : -gap - 1]
        if ndimage.binary_dilation(inside, iterations=2)[row, column].mean() >= ENCLOSED:
            return np.asarray(inside & mask) if (inside & mask).any() else mask
    return mask


def with_slots(body: Array, size: float) -> Array:
    """Return a body with its narrow gaps filled: its closing by a disc."""
    radius = SLOT * size / 2
    pad = int(radius) + 2
    grown = ndimage.distance_transform_edt(~np.pad(body, pad)) <= radius
    return np.asarray(ndimage.distance_transform_edt(grown) > radius)[pad:-pad, pad:-pad]


def outline_of(body: Array, points: Array) -> Array:
    """Return a polygon (point, 2) around a body, or around all its pieces, along edge points."""
    loops, _ = cv2.findContours(body.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    loop = max(loops, key=cv2.contourArea)
    if cv2.contourArea(loop) < ENCLOSED * sum(map(cv2.contourArea, loops)):
        loop = cv2.convexHull(np.vstack(loops))
    distance, nearest = KDTree(points).query(loop[:, 0])
    moved = np.where(distance[:, None] <= SNAP, points[nearest], loop[:, 0]).astype(np.float32)
    polygon = cv2.approxPolyDP(moved, 0.3, closed=True)[:, 0]
    if len(polygon) < 3:  # The body is one thin line.
        centre, (length, width), angle = cv2.minAreaRect(moved)
        polygon = cv2.boxPoints((centre, (length + 1, width + 1), angle))
    return polygon.astype(float)


def nearest_pixels(points: Array, shape: tuple[int, ...]) -> Array:
    """Return the rows and the columns of a picture that are nearest to points (x, y)."""
    return np.asarray(np.clip(np.rint(points[:, ::-1]).astype(int), 0, np.subtract(shape, 1)).T)
