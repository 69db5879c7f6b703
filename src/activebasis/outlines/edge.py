"""Moving a rough loop onto the edge of the object that it lies on.

Points and directions are complex numbers, x + iy. A loop runs clockwise on screen.
"""

from typing import NamedTuple

import cv2
import numpy as np

from activebasis.arrays import Array, bare_kernel
from activebasis.outlines.loops import POINTS, evenly, signed_area, smooth, tones_at
from activebasis.outlines.path import best_path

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
SAMPLED = np.arange(-1, len(PLACES) + 1) * STEP - 1
"""The places, and one more at each end."""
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
    loop, normals, spacing = evenly(fit.loop)
    radius = max(2 * signed_area(loop) / (POINTS * spacing), 1)
    profile = fit.polarity * _slopes(plane, loop, normals, radius).sum(axis=0)
    fitted: Array = (loop + normals * _lost_to_blur(profile, radius)) / zoom + origin
    return fitted


def _moved(plane: Array, rough: Array, reach: float, polarity: float) -> _Fit:
    """Move a loop along its normals to the strongest smooth edge; of either polarity, given 0."""
    loop, normals, spacing = evenly(rough)
    slopes = _slopes(plane, loop, normals, reach)
    polarity = polarity or float(np.sign((slopes @ (1 - np.abs(PLACES))).sum()))
    slopes *= polarity
    gain, moves = np.empty_like(slopes), np.empty(POINTS)
    typical = _gains(slopes, gain)
    path = best_path(gain, STIFFNESS * (reach * STEP / spacing) ** 2)
    support, bare = _follow(slopes, path, FAINT * typical, moves)
    return _Fit(loop + normals * smooth(reach * moves), polarity, support, bare)


def _slopes(plane: Array, loop: Array, normals: Array, reach: float) -> Array:
    """Return (points, places): the outward change of tone at each place along each normal."""
    tones = tones_at(plane, loop, normals, reach * SAMPLED)
    slopes: Array = tones[:, 2:] - tones[:, :-2]
    return slopes


@bare_kernel
def _gains(slopes: Array, gain: Array) -> float:
    """Write what each point gains at each place. Return the mean of their greatest slopes."""
    typical = 1e-9
    for point in range(len(slopes)):
        most = 0.0
        for place in range(slopes.shape[1]):
            most = max(most, slopes[point, place])
        typical += most / len(slopes)
    for point in range(len(slopes)):
        for place in range(slopes.shape[1]):
            share = slopes[point, place] / typical
            # The root keeps a neighbour's far stronger edge from drawing the loop away.
            share = min(share, np.sqrt(abs(share)))
            gain[point, place] = share - PULL * PLACES[place] * PLACES[place]
    return typical


@bare_kernel
def _follow(slopes: Array, path: Array, faint: float, moves: Array) -> tuple[float, float]:
    """Write a path's places, each moved by at most half a step to the top of a parabola.

    Return its support and its bare share.
    """
    support, bare = 0.0, 0.0
    for point in range(len(path)):
        place = path[point]
        support += np.sqrt(max(slopes[point, place], 0.0))
        bare += (slopes[point, place] < faint) / len(path)
        inner = min(max(place, 1), len(PLACES) - 2)
        before, at, after = slopes[point, inner - 1], slopes[point, inner], slopes[point, inner + 1]
        shift = (after - before) / max(4 * at - 2 * (before + after), 1e-6)
        moves[point] = PLACES[place] + STEP * min(max(shift, -0.5), 0.5)
    return support, bare


def _flooded(plane: Array, fit: _Fit, others: Array) -> Array:
    """Return the level line that a loop mostly follows; nothing, if it goes round others too.

    A template that is shorter than its object leaves a loop cutting straight through it.
    """
    darkness = plane * np.float32(-fit.polarity)
    level = np.percentile(tones_at(darkness, fit.loop, fit.loop, np.zeros(1)), 25)
    inside = (darkness > level).view(np.uint8)
    lines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)

    def holds(line: Array, at: complex) -> bool:
        return cv2.pointPolygonTest(line, (at.real, at.imag), False) >= 0

    for line in (line for line in lines if holds(line, fit.loop.mean())):
        alone = not any(holds(line, other) for other in others)
        if alone and 1 < cv2.contourArea(line) / signed_area(fit.loop) < MOST_GROWTH:
            return np.asarray(line[::-1, 0] @ (1, 1j))
    return fit.loop[:0]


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
    if pixels.dtype.kind == "f" and not (known := np.isfinite(plane)).all():
        plane[~known] = np.median(plane[known]) if known.any() else 0
    plane -= plane.min()
    plane = (plane / (plane.max() or 1)).astype(np.float32)
    block = min(1 + max(plane.shape) // DETAIL, *plane.shape)
    if block > 1:
        plane = cv2.resize(plane, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA)
    return plane, complex(columns.start, rows.start) + (block - 1) * (0.5 + 0.5j), 1 / block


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
