"""Moving a rough loop onto the edge of the object that it lies on.

Points and directions are complex numbers, x + iy. A loop runs clockwise on screen.
"""

from typing import NamedTuple

import cv2
import numpy as np

from activebasis.arrays import Array, kernel

POINTS = 96
"""Points of an outline: enough for a leaf's lobes."""
DETAIL = 256
"""Larger crops are reduced to below this many pixels a side, which bounds the time."""
MARGIN = 0.6
"""Ground read around the loop, as a share of the shorter side: its moves and a blurred flank."""
BLUR = 0.02
"""Smoothing against noise and texture, as a share of the object's shorter side."""
REACHES = (0.25, 0.2)
"""How far each pass may move the loop, as a share of the shorter side; never to the far edge."""
PLACES = np.linspace(-1, 1, 21)
"""Where a point may move along its normal, as a share of the reach."""
STEP = PLACES[1] - PLACES[0]
MOST_CHANGE = 3
"""Places by which neighbouring points may differ; more costs time and is seldom chosen."""
STIFFNESS = 0.5
"""Cost of leaving the loop's course at 45°, where a typical edge gains 1."""
PULL = 0.3
"""Cost of moving by the whole reach, so that the strokes decide where no edge shows."""
SHARP = 0.7
"""σ of the slope across a perfect edge, in pixels, once it is sampled and smoothed."""
ROUNDNESS = 3.0
"""Radius² that an object loses to blur, in units of σ²: 1 for a flat disc, more for a ball."""


class _Fit(NamedTuple):
    loop: Array
    polarity: float
    """1 if the ground is lighter than the object, -1 if it is darker."""
    support: float
    """How much of an edge the loop lies on, comparable between loops of one object."""


def fit_edge(pixels: Array, colour: tuple[float, ...], starts: list[Array], side: float) -> Array:
    """Return the edge that the best of some rough loops leads to; `side` is the shorter one."""
    plane, origin, zoom = _crop(pixels, colour, np.concatenate(starts), MARGIN * side + 3)
    plane = cv2.GaussianBlur(plane, (0, 0), max(BLUR * side * zoom, 0.5))
    far, *nearer = (max(share * side * zoom, 1.5) for share in REACHES)
    fits = [_moved(plane, (start - origin) * zoom, far) for start in starts]
    fit = max(fits, key=lambda fit: fit.support)
    for reach in nearer:
        fit = _moved(plane, fit.loop, reach, fit.polarity)
    loop, normals, spacing = _evenly(fit.loop)
    radius = max(2 * signed_area(loop) / (POINTS * spacing), 1)
    profile = fit.polarity * _slopes(plane, loop[::3], radius * normals[::3]).sum(axis=0)
    fitted: Array = (loop + normals * _lost_to_blur(profile, radius)) / zoom + origin
    return fitted


def _moved(plane: Array, loop: Array, reach: float, polarity: float = 0.0) -> _Fit:
    """Move a loop along its normals to the strongest smooth edge of one polarity."""
    loop, normals, spacing = _evenly(loop)
    slopes = _slopes(plane, loop, reach * normals)
    polarity = polarity or np.sign(slopes.sum(axis=0) @ (1 - np.abs(PLACES)))
    slopes *= polarity
    gain = slopes / (np.maximum(slopes.max(axis=1), 0).sum() / POINTS or 1)
    # The root keeps a neighbour's far stronger edge from drawing the loop away.
    gain = np.minimum(gain, np.sqrt(np.abs(gain))) - PULL * PLACES**2
    path = _best_path(gain, STIFFNESS * (reach * STEP / spacing) ** 2)
    support = np.sqrt(np.maximum(slopes[np.arange(POINTS), path], 0)).sum()
    return _Fit(loop + normals * _smooth(reach * _between_places(slopes, path)), polarity, support)


def signed_area(loop: Array) -> float:
    """Return the area inside a loop, which is negative if it runs the other way."""
    return float((np.vdot(loop[:-1], loop[1:]) + np.vdot(loop[-1:], loop[:1])).imag / 2)


def _crop(
    pixels: Array, colour: tuple[float, ...], loop: Array, margin: float
) -> tuple[Array, complex, float]:
    """Return the tones around a loop from 0 to 1, the place of their first pixel, and the zoom."""

    def span(along: Array, length: int) -> slice:
        start = min(max(int(along.min() - margin), 0), length - 1)
        return slice(start, max(int(along.max() + margin), start) + 1)

    rows, columns = span(loop.imag, pixels.shape[0]), span(loop.real, pixels.shape[1])
    plane = pixels[rows, columns].astype(float)
    if plane.ndim == 3:
        plane = plane[..., :3] @ colour
    known = np.isfinite(plane)
    if not known.all():
        plane[~known] = np.median(plane[known]) if known.any() else 0
    plane -= plane.min()
    plane = (plane / (plane.max() or 1)).astype(np.float32)
    block = min(1 + max(plane.shape) // DETAIL, *plane.shape)
    plane = cv2.resize(plane, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA)
    return plane, complex(columns.start, rows.start) + (block - 1) * (0.5 + 0.5j), 1 / block


def _evenly(loop: Array) -> tuple[Array, Array, float]:
    """Return evenly spaced points on a loop, its outward normals there, and their spacing."""
    closed = np.concatenate([loop[-1:], loop])
    travelled = np.concatenate([[0], np.abs(closed[1:] - closed[:-1]).cumsum()])
    spacing = travelled[-1] / POINTS
    points = np.interp(np.arange(POINTS) * spacing, travelled, closed)
    around = np.concatenate([points[-2:], points, points[:2]])
    return points, _smooth(-1j * np.sign(around[4:] - around[:-4])), spacing


def _smooth(values: Array) -> Array:
    around = np.concatenate([values[-1:], values, values[:1]])
    smoothed: Array = (around[:-2] + 2 * values + around[2:]) / 4
    return smoothed


def _slopes(plane: Array, loop: Array, reaches: Array) -> Array:
    """Return (points, places): the outward change of tone at each place along each normal."""
    where = loop[:, None] + reaches[:, None] * (np.arange(len(PLACES) + 2) * STEP - 1 - STEP)
    x, y = where.real.astype(np.float32), where.imag.astype(np.float32)
    tones = cv2.remap(plane, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return (tones[:, 2:] - tones[:, :-2]).astype(float)


def _between_places(slopes: Array, path: Array) -> Array:
    """Return the path's places, each moved by at most half a step to the top of a parabola."""
    inner = path.clip(1, len(PLACES) - 2)
    before, at, after = slopes[np.arange(POINTS), inner + np.array([[-1], [0], [1]])]
    shift = (after - before) / np.maximum(4 * at - 2 * (before + after), 1e-6)
    places: Array = PLACES[path] + STEP * shift.clip(-0.5, 0.5)
    return places


def _lost_to_blur(profile: Array, radius: float) -> float:
    """Return how far inside a blurred object its steepest slope lies; 0 for a sharp one.

    `profile` is the slope at `PLACES` times the radius. Its outer flank is taken as half a
    Gaussian, since the inner one holds the object's own texture.
    """
    flank = np.minimum.accumulate(np.maximum(profile[len(PLACES) // 2 :], 0))
    steps = flank.sum() / flank[0] - 0.5 if flank[0] else 0
    # Taking differences alone spreads a slope over one step.
    variance = max((steps**2 - 1) * (STEP * radius) ** 2 * 2 / np.pi - SHARP**2, 0)
    return float(np.sqrt(radius**2 + ROUNDNESS * variance) - radius)


@kernel
def _best_path(gain: Array, bend: float) -> Array:
    """Return a place for each point: most gain, less `bend` times each squared change (Viterbi).

    The path runs half a lap more at each end, so that it meets itself.
    """
    points, places = gain.shape
    lead = points // 2
    total = np.zeros((2 * points + 1, places))
    source = np.zeros((2 * points, places), np.int64)
    for step in range(2 * points):
        for place in range(places):
            best, chosen = -np.inf, 0
            for before in range(max(place - MOST_CHANGE, 0), min(place + MOST_CHANGE + 1, places)):
                value = total[step, before] - bend * (place - before) ** 2
                if value > best:
                    best, chosen = value, before
            total[step + 1, place] = best + gain[(step - lead) % points, place]
            source[step, place] = chosen
    path = np.empty(2 * points, np.int64)
    path[-1] = np.argmax(total[-1])
    for step in range(2 * points - 1, 0, -1):
        path[step - 1] = source[step, path[step]]
    return path[lead : lead + points]
