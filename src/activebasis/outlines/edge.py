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
MARGIN = 1.2
"""Ground read around the loop, as a share of the shorter side: as far as it may grow."""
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
FAINT, MOST_BARE = 0.3, 0.1
"""Under this share of a loop's typical slope there is no edge; and how much may lie on none."""
MOST_GROWTH = 2.5
"""A region of one tone that is more times larger than its loop is a clump, not one object."""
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
    bare: float
    """The share of the loop that lies on no edge."""


def fit_edge(
    pixels: Array, colour: tuple[float, ...], starts: list[Array], side: float, others: Array
) -> Array:
    """Return the edge that the best of some rough loops leads to.

    `side` is the object's shorter one, and `others` are its neighbours' centres.
    """
    plane, origin, zoom = _crop(pixels, colour, np.concatenate(starts), MARGIN * side + 3)
    plane = cv2.GaussianBlur(plane, (0, 0), max(BLUR * side * zoom, 0.5))
    far, near = (max(share * side * zoom, 1.5) for share in REACHES)
    fits = [_moved(plane, (start - origin) * zoom, far, 0.0) for start in starts]
    fit = max(fits, key=lambda fit: fit.support)
    fit = _moved(plane, fit.loop, near, fit.polarity)
    if fit.bare > MOST_BARE and len(whole := _flooded(plane, fit, (others - origin) * zoom)):
        fit = max(fit, _moved(plane, whole, near, fit.polarity), key=lambda fit: fit.support)
    loop, normals, spacing = _evenly(fit.loop)
    radius = max(2 * signed_area(loop) / (POINTS * spacing), 1)
    profile = fit.polarity * _slopes(plane, loop, normals, radius).sum(axis=0)
    fitted: Array = (loop + normals * _lost_to_blur(profile, radius)) / zoom + origin
    return fitted


@kernel
def _moved(plane: Array, rough: Array, reach: float, polarity: float) -> _Fit:
    """Move a loop along its normals to the strongest smooth edge; of either polarity, given 0."""
    loop, normals, spacing = _evenly(rough)
    slopes = _slopes(plane, loop, normals, reach)
    polarity = polarity or np.sign((slopes * (1 - np.abs(PLACES))).sum())
    slopes *= polarity
    typical = 1e-9
    for point in range(POINTS):
        typical += max(slopes[point].max(), 0) / POINTS
    gain = slopes / typical
    # The root keeps a neighbour's far stronger edge from drawing the loop away.
    gain = np.minimum(gain, np.sqrt(np.abs(gain))) - PULL * PLACES**2
    path = _best_path(gain, STIFFNESS * (reach * STEP / spacing) ** 2)
    support, bare, moves = 0.0, 0.0, np.empty_like(loop)
    for point in range(POINTS):
        support += np.sqrt(max(slopes[point, path[point]], 0))
        bare += (slopes[point, path[point]] < FAINT * typical) / POINTS
        moves[point] = reach * _between_places(slopes[point], path[point])
    return _Fit(loop + normals * _smooth(moves), polarity, support, bare)


def _flooded(plane: Array, fit: _Fit, others: Array) -> Array:
    """Return the level line that a loop mostly follows; nothing, if it goes round others too.

    A template that is shorter than its object leaves a loop cutting straight through it.
    """
    darkness = plane * np.float32(-fit.polarity)
    level = np.percentile([_tone(darkness, at.real, at.imag) for at in fit.loop], 25)
    inside = (darkness > level).view(np.uint8)
    lines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)

    def holds(line: Array, at: complex) -> bool:
        return cv2.pointPolygonTest(line, (at.real, at.imag), False) >= 0

    for line in (line for line in lines if holds(line, fit.loop.mean())):
        alone = not any(holds(line, other) for other in others)
        if alone and 1 < cv2.contourArea(line) / signed_area(fit.loop) < MOST_GROWTH:
            return np.asarray(line[::-1, 0] @ (1, 1j))
    return fit.loop[:0]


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


@kernel
def _evenly(loop: Array) -> tuple[Array, Array, float]:
    """Return evenly spaced points on a loop, its outward normals there, and their spacing."""
    length = 0.0
    for corner in range(len(loop)):
        length += abs(loop[corner] - loop[corner - 1])
    points, normals = np.empty(POINTS, np.complex128), np.empty(POINTS, np.complex128)
    corner, left = 0, 0.0
    for point in range(POINTS):
        while left > abs(loop[corner] - loop[corner - 1]) and corner < len(loop) - 1:
            corner, left = corner + 1, left - abs(loop[corner] - loop[corner - 1])
        side = loop[corner] - loop[corner - 1]
        points[point] = loop[corner - 1] + side * (left / (abs(side) + 1e-12))
        left += length / POINTS
    for point in range(POINTS):
        along = points[point + 2 - POINTS] - points[point - 2]
        normals[point] = along * (-1j / (abs(along) + 1e-12))
    return points, _smooth(normals), length / POINTS


@kernel
def _smooth(values: Array) -> Array:
    smoothed = np.empty_like(values)
    for i in range(POINTS):
        smoothed[i] = 0.25 * (values[i - 1] + 2 * values[i] + values[i + 1 - POINTS])
    return smoothed


@kernel
def _slopes(plane: Array, loop: Array, normals: Array, reach: float) -> Array:
    """Return (points, places): the outward change of tone at each place along each normal."""
    slopes, tones = np.empty((POINTS, len(PLACES))), np.empty(len(PLACES) + 2)
    for point in range(POINTS):
        for place in range(len(tones)):
            at = loop[point] + normals[point] * reach * ((place - 1) * STEP - 1)
            tones[place] = _tone(plane, at.real, at.imag)
        for place in range(len(PLACES)):
            slopes[point, place] = tones[place + 2] - tones[place]
    return slopes


@kernel
def _tone(plane: Array, x: float, y: float) -> float:
    """Interpolate by a quadratic B-spline, whose slope has no steps at the pixels."""
    (rows, columns), tone = plane.shape, 0.0
    row, column = round(y), round(x)
    u, v = x - column, y - row
    across = ((0.5 - u) ** 2 / 2, 0.75 - u * u, (0.5 + u) ** 2 / 2)
    down = ((0.5 - v) ** 2 / 2, 0.75 - v * v, (0.5 + v) ** 2 / 2)
    for i in range(3):
        for j in range(3):
            at = min(max(row + i - 1, 0), rows - 1), min(max(column + j - 1, 0), columns - 1)
            tone += down[i] * across[j] * plane[at]
    return tone


@kernel
def _between_places(slopes: Array, place: int) -> float:
    """Return a place, moved by at most half a step to the top of a parabola."""
    inner = min(max(place, 1), len(PLACES) - 2)
    before, at, after = slopes[inner - 1], slopes[inner], slopes[inner + 1]
    shift = (after - before) / max(4 * at - 2 * (before + after), 1e-6)
    return float(PLACES[place] + STEP * min(max(shift, -0.5), 0.5))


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
