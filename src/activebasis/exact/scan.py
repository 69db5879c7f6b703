"""The coarse scan: where the gradient's direction agrees with a pattern's normals."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.errors import require
from activebasis.exact.edges import gradients
from activebasis.exact.pattern import Pattern
from activebasis.exact.planes import GrayScene, View
from activebasis.maps.layer import TOP, Stack
from activebasis.maps.scan import Pooled, scan
from activebasis.search.matches import Matches
from activebasis.search.poses import MAX_POSES, Pass

DIRECTIONS = 16
POINTS_PER_SIDE = 2.6
"""Points in the scan, over the pattern's side there. More would repeat their neighbours."""
SIDES, SIDE_PER_ROOT = (16.0, 32.0), 2.0
"""A pattern's side in the scan: its bounds, and its ratio to the root of the real side."""
TIP_STEP = 1.8
"""Working pixels that the farthest point moves between poses. A match tolerates half of that."""
FLAT = 0.004
"""A gradient under this share of the image's range counts less, as does one within the noise."""
LEAST_AGREEMENT = 0.25
"""Clutter gives 0 on average, and a whole part about 0.85."""


@dataclass(frozen=True)
class Limits:
    """The poses that a search may return."""

    angles: tuple[float, float] = (-180.0, 180.0)
    scales: tuple[float, float] = (1.0, 1.0)
    mirror: bool = False
    inverted: bool = False

    @property
    def stops(self) -> tuple[float, float]:
        """The angles that a fit may not pass. A full turn has none."""
        return (-np.inf, np.inf) if self.angles[1] - self.angles[0] >= 360 else self.angles


def candidates(scene: GrayScene, pattern: Pattern, limits: Limits) -> Matches:
    """Return the peaks of agreement, each in its best pose, best first."""
    scans, tables = passes(pattern, limits), []
    for zoom in dict.fromkeys(one.zoom for one in scans):
        own, view = [one for one in scans if one.zoom == zoom], scene.view(zoom)
        maps = direction_maps(view, max(one.reach for one in own))
        tables += [peaks(maps, view, one) for one in own]
    found = Matches.join(tables)
    return found[np.argsort(-found.score, kind="stable")]


@lru_cache(maxsize=256)
def passes(pattern: Pattern, limits: Limits) -> tuple[Pass, ...]:
    """Return a scan for each scale. The scale of a pose is over the example's, as in a match."""
    low, high = limits.scales
    reach = pattern.edges.reach / pattern.zoom * scan_zoom(pattern, 1.0)
    count = max(math.ceil(math.log(high / low) * reach / TIP_STEP), 1)
    # Each scale and angle lies in the middle of the range that it stands for.
    scales = low * (high / low) ** ((np.arange(count) + 0.5) / count)
    return tuple(_pass(pattern, limits, scale) for scale in scales.tolist())


def _pass(pattern: Pattern, limits: Limits, scale: float) -> Pass:
    zoom = scan_zoom(pattern, scale)
    level = level_of(pattern, zoom, scale)
    edges = pattern.reduced_edges(level, 4 * math.ceil(POINTS_PER_SIDE * pattern.size * level / 4))
    stretch = zoom / (level * pattern.zoom)
    span = min(limits.angles[1] - limits.angles[0], 360)
    count = max(math.ceil(math.radians(span) * edges.reach * stretch * scale / TIP_STEP), 1)
    angles = limits.angles[0] + span * (np.arange(count) + 0.5) / count
    switches = [(False, True)[: 1 + on] for on in (limits.mirror, limits.inverted or pattern.drawn)]
    angle, mirrored, inverted = np.array(list(product(angles, *switches))).T
    require(len(angle) <= MAX_POSES, f"more than {MAX_POSES} poses to search")
    origin = np.zeros(len(angle))
    poses = Matches.at(
        origin, origin, angle=angle, scale=scale, mirrored=mirrored, inverted=inverted
    )
    dx, dy = np.rint(poses.matrices @ edges.points.T * stretch).transpose(1, 0, 2)
    u, v = (poses.matrices @ edges.normals.T).transpose(1, 0, 2)
    turns = np.arctan2(v, u) / (2 * np.pi) + inverted[:, None] / 2
    elements = np.stack([np.rint(turns * DIRECTIONS) % DIRECTIONS, dy, dx], -1).astype(np.int64)
    return Pass(zoom, poses, elements, np.tile(edges.leverage, (len(poses), 1)), origin)


def peaks(maps: Pooled, view: View, one: Pass, most: int = 20_000) -> Matches:
    """Return the best local maxima of one scan."""
    scores, winner = scan(maps, one.elements, one.weights, one.bias)
    around = np.maximum(cv2.dilate(scores, np.ones((3, 3), np.uint8)), LEAST_AGREEMENT)
    row, column = np.divmod(np.flatnonzero(scores >= around), scores.shape[1])
    if len(row) > most:
        best = np.argpartition(-scores[row, column], most)[:most]
        row, column = row[best], column[best]
    x, y = (column + view.corner[0]) / view.zoom, (row + view.corner[1]) / view.zoom
    poses = one.poses[winner[row, column]]
    return replace(poses, x=x, y=y, score=scores[row, column].astype(float))


def scan_zoom(pattern: Pattern, scale: float) -> float:
    """Return the zoom, in quarter octaves, at which an image is scanned for a pattern."""
    side = pattern.size / pattern.zoom * scale
    return _rung(np.clip(SIDE_PER_ROOT * math.sqrt(side), *SIDES) / side)


def level_of(pattern: Pattern, zoom: float, scale: float) -> float:
    """Return the zoom of the picture, in quarter octaves, that is as sharp as an image's view."""
    return _rung(zoom * scale / pattern.zoom)


def _rung(zoom: float) -> float:
    return float(2 ** (min(round(4 * math.log2(zoom)), 0) / 4))


def direction_maps(view: View, reach: int) -> Pooled:
    """Return how well the gradient agrees with each direction, laid out for `scan`.

    At an angle θ it is (2 cos θ + cos 2θ) / 3, which is 0 on average and little below 0 anywhere.
    """
    rows, columns = view.plane.shape
    # Beyond the border nothing agrees or disagrees, as on flat ground.
    codes = np.full((DIRECTIONS, 1, 1, rows + 2 * reach + 2, columns + reach), TOP // 3, np.uint8)
    flat = np.float32(max(FLAT, view.noise))
    _agreements(*gradients(view.plane), flat, reach + 1, codes[:, 0, 0])
    return Pooled(Stack(codes, 1.5 / TOP, -0.5), (rows, columns), reach)


@kernel
def _agreements(right: Array, down: Array, flat: np.float32, top: int, out: Array) -> None:
    columns, two = right.shape[1], np.float32(2)
    u, v = np.empty(columns, np.float32), np.empty(columns, np.float32)
    gain = np.empty(columns, np.float32)
    for row in range(len(right)):
        for i in range(columns):
            square = right[row, i] * right[row, i] + down[row, i] * down[row, i]
            inverse = np.float32(1) / np.sqrt(square + np.float32(1e-20))
            u[i], v[i] = right[row, i] * inverse, down[row, i] * inverse
            gain[i] = np.float32(TOP / 4.5) * square / (square + flat * flat)
        for channel in range(len(out)):
            angle, line = 2 * np.pi * channel / len(out), out[channel, top + row]
            a, b = np.float32(np.cos(angle)), np.float32(np.sin(angle))
            for i in range(columns):
                cos = a * u[i] + b * v[i]
                value = gain[i] * (two * cos * (cos + np.float32(1)) - np.float32(1))
                line[i] = np.int32(value + np.float32(TOP / 3 + 0.4))
