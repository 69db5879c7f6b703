"""Moving rough loops onto the edges of the objects that they lie on.

Points and directions are complex numbers, x + iy. A loop runs clockwise on screen.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.outlines.loops import (
    POINTS,
    Planes,
    box_overlap,
    evenly,
    signed_area,
    smooth,
    stacked,
    tones_at,
)
from activebasis.outlines.path import best_paths

DETAIL = 256
"""Larger crops are reduced to below this many pixels a side, which bounds the time."""
MARGIN = 1.2
"""The crop's margin around a loop, over the object's shorter side. A loop can grow so far."""
BLUR = 0.02
"""Smoothing against noise and texture, as a share of the object's shorter side."""
REACHES = (0.25, 0.2)
"""How far each of two passes may move a loop, over the shorter side: short of the opposite edge."""
PLACES = np.linspace(-1, 1, 21)
"""Where a point may move along its normal, as a share of the reach."""
STEP = PLACES[1] - PLACES[0]
SAMPLED = np.arange(-1, len(PLACES) + 1) * STEP - 1
"""`PLACES` with one more at each end, for central differences."""
STIFFNESS = 0.5
"""Cost of deviating from the rough loop's direction by 45°. A typical edge gains 1."""
PULL = 0.3
"""Cost of moving by the whole reach, so that the strokes decide where no edge shows."""
FAINT = 0.3
"""A point is off the edge if its slope is under this share of its loop's typical slope."""
MOST_OFF_EDGE = 0.03
"""A loop with a greater share of such points may have missed its object."""
GROWTH, MOST_REACH = (0.5, 2.5), 1.7
"""Limits on a level line's area and radius, over its loop's. Beyond them it outlines a part, a
clump or a dish's rim."""
SHARP = 0.7
"""σ of the slope across a perfect edge, in pixels, once it is sampled and smoothed."""
ROUNDNESS = 3.0
"""Radius² that an object loses to blur, in units of σ²: 1 for a flat disc, more for a ball."""


class _Fits(NamedTuple):
    """Loops after moving them to edges, with a row for each."""

    loops: Array
    polarity: Array
    """1 if the background is lighter than the object, -1 if it is darker."""
    support: Array
    """The edge strength along the loop, comparable between loops of one object."""
    off_edge: Array
    """The share of the loop that lies on no edge."""


def fit_edges(
    pixels: Array,
    colour: tuple[float, ...],
    starts: Sequence[Sequence[Array]],
    sides: Array,
    others: Array,
) -> tuple[Array, Array]:
    """Return each object's loop on its edge, and the share of that loop that is off the edge.

    `starts` holds each object's rough loops, of which the last fills its box. `sides` are the
    objects' shorter sides, and `others` (object, neighbour) are their neighbours' centres.
    """
    pictures, origins, zooms = zip(*map(partial(_crop, pixels, colour), starts, sides), strict=True)
    planes, origin, zoom = Planes.of(pictures), np.array(origins)[:, None], np.array(zooms)[:, None]
    far, near = np.maximum(np.outer(REACHES, sides * zooms), 1.5)
    owner = np.repeat(np.arange(len(starts)), [len(own) for own in starts])
    rough = (stacked([loop for own in starts for loop in own]) - origin[owner]) * zoom[owner]
    tried = _moved(planes.chosen(owner), rough, far[owner], np.zeros(len(owner)))
    boxes = rough[np.searchsorted(owner, owner, "right") - 1]
    merit = tried.support * box_overlap(tried.loops, boxes)
    best = np.lexsort((-merit, owner))[np.searchsorted(owner, np.arange(len(starts)))]
    loops, polarity, _, off_edge = _moved(planes, tried.loops[best], near, tried.polarity[best])
    around = (others - origin) * zoom
    points, normals, _ = evenly(loops)
    inner, tones, outer = np.moveaxis(tones_at(planes, points, normals, np.arange(-1.0, 2)), 2, 0)
    levels = np.average(tones, 1, (polarity[:, None] * (outer - inner)).clip(0) ** 2 + 1e-12)
    lines = {
        row: _level_line(
            np.float32(polarity[row]) * (pictures[row] - np.float32(levels[row])) < 0,
            loops[row],
            around[row],
        )
        for row in np.flatnonzero(off_edge > MOST_OFF_EDGE)
    }
    if len(rows := np.array([row for row, line in lines.items() if len(line)], int)):
        # A level line lies on its edge already, and a long reach would jump its narrow bays.
        reach = np.maximum(near[rows] / 4, 1.5)
        whole, before = (
            _moved(planes.chosen(rows), rough, reach, polarity[rows])
            for rough in (stacked([lines[row] for row in rows]), loops[rows])
        )
        better = (whole.support > before.support) & (whole.off_edge <= MOST_OFF_EDGE)
        loops[rows[better]], off_edge[rows[better]] = whole.loops[better], whole.off_edge[better]
    loops, normals, spacing = evenly(loops)
    radii = np.maximum(2 * np.array([*map(signed_area, loops)]) / (POINTS * spacing), 1)
    profiles = polarity[:, None] * _slopes(planes, loops, normals, radii).sum(axis=1)
    return (loops + normals * _lost_to_blur(profiles, radii)[:, None]) / zoom + origin, off_edge


def _moved(planes: Planes, rough: Array, reach: Array, polarity: Array) -> _Fits:
    """Move loops along their normals to the strongest smooth edge. A polarity of 0 is estimated."""
    loops, normals, spacing = evenly(rough)
    slopes = _slopes(planes, loops, normals, reach)
    polarity = np.where(polarity, polarity, np.sign((slopes @ (1 - np.abs(PLACES))).sum(axis=1)))
    slopes *= polarity[:, None, None]
    typical = slopes.max(axis=2, initial=0).mean(axis=1) + 1e-9
    path = best_paths(_gains(slopes, typical), STIFFNESS * (reach * STEP / spacing) ** 2)
    first = np.arange(0, slopes.size, len(PLACES)).reshape(path.shape)
    on_path = slopes.take(first + path)
    # Refine each place by a parabola through three slopes, by at most half a step.
    before, at, after = (slopes.take(first + path.clip(1, len(PLACES) - 2) + k) for k in (-1, 0, 1))
    shift = (after - before) / np.maximum(4 * at - 2 * (before + after), 1e-6)
    moves = reach[:, None] * (PLACES[path] + STEP * shift.clip(-0.5, 0.5))
    support, off_edge = np.sqrt(on_path.clip(0)).sum(axis=1), on_path < FAINT * typical[:, None]
    return _Fits(loops + normals * smooth(moves), polarity, support, off_edge.mean(axis=1))


def _slopes(planes: Planes, loops: Array, normals: Array, reach: Array) -> Array:
    """Return (loop, point, place): the outward change of tone at each place along each normal."""
    tones = tones_at(planes, loops, normals * reach[:, None], SAMPLED)
    slopes: Array = tones[..., 2:] - tones[..., :-2]
    return slopes


def _gains(slopes: Array, typical: Array) -> Array:
    """Return what each point gains at each place, given each loop's typical greatest slope."""
    gains: Array = slopes / typical[:, None, None]
    # The root keeps a neighbour's far stronger edge from drawing the loop away.
    steep = np.flatnonzero(gains > 1)
    gains.put(steep, np.sqrt(gains.take(steep)))
    gains -= PULL * PLACES**2
    return gains


def _level_line(inside: Array, loop: Array, others: Array) -> Array:
    """Return the contour of a mask cut at the level of a loop's edge, unless it holds a neighbour.

    It mends a loop that cuts through an object longer than its template, or that spans a bay.
    """
    lines, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)

    def holds(line: Array, at: complex) -> bool:
        return cv2.pointPolygonTest(line, (at.real, at.imag), False) >= 0

    centre = loop.mean()
    for line in (line for line in lines if holds(line, centre)):
        alone = not any(holds(line, other) for other in others)
        points = line[::-1, 0] @ (1, 1j)
        near = np.abs(points - centre).max() < MOST_REACH * np.abs(loop - centre).max()
        if alone and near and GROWTH[0] < cv2.contourArea(line) / signed_area(loop) < GROWTH[1]:
            return np.asarray(points)
    return loop[:0]


def _crop(
    pixels: Array, colour: tuple[float, ...], loops: Sequence[Array], side: float
) -> tuple[Array, complex, float]:
    """Return a blurred gray crop around loops, scaled from 0 to 1, with its origin and zoom."""
    loop, margin = np.concatenate(loops), MARGIN * side + 3

    def span(along: Array, length: int) -> slice:
        start = min(max(int(along.min() - margin), 0), length - 1)
        return slice(start, max(int(along.max() + margin), start) + 1)

    rows, columns = span(loop.imag, pixels.shape[0]), span(loop.real, pixels.shape[1])
    plane = pixels[rows, columns].astype(float)
    if plane.ndim == 3:
        plane = plane[..., :3] @ colour
    if pixels.dtype.kind == "f" and not (known := np.isfinite(plane)).all():
        plane[~known] = np.median(plane[known]) if known.any() else 0
    plane -= plane.min()
    plane = (plane / (plane.max() or 1)).astype(np.float32)
    block = min(1 + max(plane.shape) // DETAIL, *plane.shape)
    if block > 1:
        plane = cv2.resize(plane, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA)
    plane = cv2.GaussianBlur(plane, (0, 0), max(BLUR * side / block, 0.5))
    return plane, complex(columns.start, rows.start) + (block - 1) * (0.5 + 0.5j), 1 / block


def _lost_to_blur(profiles: Array, radii: Array) -> Array:
    """Return how far inside each blurred object its steepest slope lies; 0 for a sharp one.

    A profile is the slope at `PLACES` times the radius. Its outer flank is taken as half a
    Gaussian, since the inner one holds the object's own texture.
    """
    flanks = np.minimum.accumulate(np.maximum(profiles[:, len(PLACES) // 2 :], 0), axis=1)
    steps = flanks.sum(axis=1) / np.where(flanks[:, 0], flanks[:, 0], 1) - 0.5
    # Taking differences alone spreads a slope over one step.
    variance = np.maximum((steps**2 - 1) * (STEP * radii) ** 2 * 2 / np.pi - SHARP**2, 0)
    lost: Array = np.sqrt(radii**2 + ROUNDNESS * variance) - radii
    return lost
