"""A view of a match as a few hundred numbers: its tones, its edges and its rings."""

from typing import Any

import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.maps.layer import pose_matrices
from activebasis.templates.appearance import grid_points
from activebasis.templates.profile import DESCRIPTOR_LENGTHS, VIEW_SIDE
from activebasis.templates.template import Template

MARGIN = 0.25
"""How far a view reaches beyond the object's box, in equivalent sizes."""
RING_RADII = (0.35, 0.65, 0.9, 1.15)
"""In the object's own radii. Three rings lie inside it, one on its edge and one around it."""
RINGS, INNER_RINGS = 5, 3

TONE, EDGES = slice(0, 144), slice(144, 288)
"""Lightness in 12x12 cells; and the root of the slope in 4 orientations and 6x6 cells."""
RING_TONE, RING_TEXTURE = slice(288, 293), slice(293, 308)
"""Each ring's mean lightness; and the logs of its deviation, its outward and its sideways slope."""
RING_HUE, HUE = slice(308, 318), slice(318, 390)
"""Each ring's mean in two hues; and those in 6x6 cells. With `TONE`, the cells have unit norm."""
FLAT = 0.002
"""A share of the image's range that counts as no contrast."""


def view_points(template: Template) -> tuple[Array, float]:
    """Return a view's points (point, 2), which follow the object's box; and their mean spacing."""
    sides = np.array([template.width, template.height]) + 2 * MARGIN * template.equivalent_size
    steps = sides / VIEW_SIDE
    points = grid_points((VIEW_SIDE, VIEW_SIDE), 1.0) * steps @ pose_matrices(template.tilt)[0].T
    return points, float(np.sqrt(steps.prod()))


def ring_numbers(template: Template) -> Array:
    """Return (row, column): the ring in which each pixel of a view lies."""
    points = view_points(template)[0] @ pose_matrices(template.tilt)[0]
    radius = np.linalg.norm(2 * points / (template.width, template.height), axis=1)
    return np.asarray(np.digitize(radius, RING_RADII)).reshape(VIEW_SIDE, VIEW_SIDE)


def describe(views: Array, window: Array, rings: Array) -> Array:
    """Return (view, term) for views (view, channel, row, column)."""
    descriptors = np.zeros((len(views), DESCRIPTOR_LENGTHS[views.shape[1]]), np.float32)
    x, y = grid_points((VIEW_SIDE, VIEW_SIDE), 1.0).T
    outward = np.exp(2j * np.arctan2(y, x))
    shares = (rings.ravel() == np.arange(RINGS)[:, None]) * window.ravel()
    shares = shares / (shares.sum(1, keepdims=True) + 1e-9)
    flat = np.ascontiguousarray(views, np.float32).reshape(*views.shape[:2], VIEW_SIDE**2)
    maps = np.vstack([window.ravel(), outward.real, outward.imag, shares]).astype(np.float32)
    _describe(flat, maps, descriptors)
    return descriptors


@kernel
def _describe(views: Array, maps: Array, descriptors: Array) -> None:
    """Fill the descriptors. `maps` holds the window, twice the outward angle, and the rings."""
    count, channels, size = views.shape
    window, side, zero, half = maps[0], VIEW_SIDE, np.float32(0), np.float32(0.5)
    root, shares = np.sqrt(window), window / window.sum()
    inner = window.copy()
    inner[::side], inner[side - 1 :: side] = 0, 0
    work = np.zeros((5, size), np.float32)
    energy, cosine, sine, plane, outward = work[0], work[1], work[2], work[3], work[4]
    for m in range(count):
        out = descriptors[m]
        work[:3] = 0
        for c in range(channels):
            values = views[m, c]
            mean = _dot(values, shares)
            for i in range(size):
                plane[i] = (values[i] - mean) * root[i]
            if c:
                _add_cells(plane, 4, 0.25, out[318 + 36 * (c - 1) :])
            else:
                _add_cells(plane, 2, 0.5, out)
            for ring in range(RINGS):
                out[(303 + RINGS * c if c else 288) + ring] = _dot(values, maps[3 + ring])
            above, below = values[: size - 2 * side], values[2 * side :]
            left, right = values[side - 1 :], values[side + 1 :]
            for i in range(size - 2 * side):
                dx, dy = half * (right[i] - left[i]), half * (below[i] - above[i])
                energy[side + i] += dx * dx + dy * dy
                cosine[side + i] += dx * dx - dy * dy
                sine[side + i] += (dx + dx) * dy
        for i in range(size):
            slope = np.sqrt(energy[i]) + np.float32(1e-9)
            cosine[i], sine[i], energy[i] = cosine[i] / slope, sine[i] / slope, slope
            outward[i] = half * (slope + cosine[i] * maps[1, i] + sine[i] * maps[2, i])
        for turn in range(4):
            source, sign = (cosine, sine)[turn % 2], np.float32(1 - 2 * (turn // 2))
            for i in range(size):
                plane[i] = max(sign * source[i], zero) * inner[i]
            _add_cells(plane, 4, 1.0, out[144 + 36 * turn :])
        for ring in range(RINGS):
            for i in range(size):
                plane[i] = (views[m, 0, i] - out[288 + ring]) ** 2
            across = _dot(outward, maps[3 + ring])
            out[293 + ring] = np.log(np.sqrt(_dot(plane, maps[3 + ring])) + FLAT)
            out[298 + ring] = np.log(max(across, 0) + FLAT)
            out[303 + ring] = np.log(max(_dot(energy, maps[3 + ring]) - across, 0) + FLAT)
        tone = np.float32(1 / np.sqrt(_dot(out[:144], out) + _dot(out[318:], out[318:]) + 1e-9))
        edges = np.float32(1 / (out[144:288].sum() + 1e-9))
        for i in range(144):
            out[i], out[144 + i] = out[i] * tone, np.sqrt(out[144 + i] * edges)
        for i in range(318, len(out)):
            out[i] *= tone


@kernel
def _dot(a: Array, b: Array) -> Any:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _add_cells(plane: Array, cell: int, factor: float, out: Array) -> None:
    """Add the sums of a view's square cells, times a factor, to the start of `out`."""
    cells = VIEW_SIDE // cell
    for row in range(VIEW_SIDE):
        line, target = plane[row * VIEW_SIDE :], out[row // cell * cells :]
        for column in range(cells):
            total = np.float32(0)
            for i in range(cell):
                total += line[column * cell + i]
            target[column] += np.float32(factor) * total
