"""A view of a match as a few hundred numbers: its tones, its edges and its rings."""

from typing import Any

import numpy as np

from activebasis.arrays import Array, bare_kernel, inlined
from activebasis.maps.lanes import filled, load, root, store, total, where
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
PIXELS, RUN, LONG_RUN = VIEW_SIDE**2, 8, 32
"""Of a view; and how many are worked on at a time, which divide a row and the whole."""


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
    count, channels = views.shape[:2]
    x, y = grid_points((VIEW_SIDE, VIEW_SIDE), 1.0).T
    outward, weights = np.exp(2j * np.arctan2(y, x)), window.ravel()
    shares = (rings.ravel() == np.arange(RINGS)[:, None]) * weights
    shares = shares / (shares.sum(1, keepdims=True) + 1e-9)
    inner = weights * (np.abs(x) < x.max())
    maps = [*shares, weights / weights.sum(), np.sqrt(weights), inner, outward.real, outward.imag]
    flat = np.ascontiguousarray(views, np.float32).reshape(count, channels, PIXELS)
    out = np.zeros((count, DESCRIPTOR_LENGTHS[channels]), np.float32)
    _sums(flat, np.array(maps, np.float32), np.empty((4, PIXELS), np.float32), out)

    tone, hue, edges, texture = (out[:, terms] for terms in (TONE, HUE, EDGES, RING_TEXTURE))
    norm = np.sqrt(np.vecdot(tone, tone) + np.vecdot(hue, hue) + 1e-9)[:, None]
    tone /= norm
    hue /= norm
    edges[:] = np.sqrt(edges / (edges.sum(1, keepdims=True) + 1e-9))
    texture[:, :RINGS] **= 0.5
    texture[:, 2 * RINGS :] -= texture[:, RINGS : 2 * RINGS]
    texture[:] = np.log(np.maximum(texture, 0) + FLAT)
    return out


@bare_kernel
def _sums(views: Array, maps: Array, work: Array, descriptors: Array) -> None:
    """Write each term's sum. A ring's texture is its variance, outward slope and whole slope.

    `maps` holds the rings; the window as shares, as its root and without its first and last
    column; and the cosine and sine of twice the outward angle.
    """
    side, zero = VIEW_SIDE, filled(0, np.float32, RUN)
    shares, roots, inner, outward = maps[RINGS], maps[RINGS + 1], maps[RINGS + 2], maps[RINGS + 3 :]
    slopes, cosines, sines, plane = work[0], work[1], work[2], work[3]
    for m in range(len(views)):
        out, view = descriptors[m], views[m]
        for c in range(len(view)):
            values = view[c]
            mean, cell = _dot(values, shares), 4 if c else 2
            for i in range(0, PIXELS, RUN):
                store(plane, i, (load(values, i, RUN) - mean) * load(roots, i, RUN) / cell)
            _write_cells(plane, cell, out, 282 + 36 * c if c else 0)
            for ring in range(RINGS):
                out[(303 + RINGS * c if c else 288) + ring] = _dot(values, maps[ring])
        for i in range(0, PIXELS, RUN):
            energy = cosine = sine = zero
            for at in range(i, view.size if side <= i < PIXELS - side else 0, PIXELS):
                dx = (load(view, at + 1, RUN) - load(view, at - 1, RUN)) * 0.5
                dy = (load(view, at + side, RUN) - load(view, at - side, RUN)) * 0.5
                energy += dx * dx + dy * dy
                cosine += dx * dx - dy * dy
                sine += 2 * dx * dy
            slope = root(energy) + 1e-9
            store(slopes, i, slope)
            store(cosines, i, cosine / slope)
            store(sines, i, sine / slope)
        for turn in range(4):
            for i in range(0, PIXELS, RUN):
                along = load(work, (1 + turn % 2) * PIXELS + i, RUN) * (1 - turn // 2 * 2)
                store(plane, i, where(along > 0, along, 0) * load(inner, i, RUN))
            _write_cells(plane, 4, out, 144 + 36 * turn)
        for ring in range(RINGS):
            variance = across = whole = zero
            for i in range(0, PIXELS, RUN):
                share, slope = load(maps, ring * PIXELS + i, RUN), load(slopes, i, RUN)
                deviation = load(view, i, RUN) - out[288 + ring]
                radial = load(cosines, i, RUN) * load(outward, i, RUN)
                radial += load(sines, i, RUN) * load(outward, PIXELS + i, RUN)
                variance += share * deviation * deviation
                across += share * (slope + radial) * 0.5
                whole += share * slope
            out[293 + ring], out[298 + ring] = total(variance), total(across)
            out[303 + ring] = total(whole)


@inlined
def _dot(a: Array, b: Array) -> Any:
    sums = filled(0, np.float32, LONG_RUN)
    for i in range(0, len(a), LONG_RUN):
        sums += load(a, i, LONG_RUN) * load(b, i, LONG_RUN)
    return total(sums)


@inlined
def _write_cells(plane: Array, cell: int, out: Array, first: int) -> None:
    """Write the sums of a view's square cells, 2 or 4 pixels wide, from an index on."""
    for top in range(0, PIXELS, cell * VIEW_SIDE):
        for left in range(top, top + VIEW_SIDE, cell):
            if cell == 2:
                out[first] = total(load(plane, left, 2) + load(plane, left + VIEW_SIDE, 2))
            else:
                sums = load(plane, left, 4)
                for row in range(1, 4):
                    sums += load(plane, left + row * VIEW_SIDE, 4)
                out[first] = total(sums)
            first += 1
