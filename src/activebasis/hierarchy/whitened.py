"""Where an object's edges lie and where they do not, as a coarse grid that matches are held to.

A tree's strength only counts the edges that it expects, so any thicket scores as well as the
object. A correlation with whitened maps also counts the edges that should be absent.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.hierarchy.part import turning
from activebasis.hierarchy.response_maps import ResponseMaps
from activebasis.maps.crop import crop
from activebasis.maps.layer import TOP, Layer, Stack
from activebasis.maps.scan import pool_for_scan, scan
from activebasis.search.matches import Matches
from activebasis.search.scan import is_peak

POINTS, DIRECTIONS = 300, 6
"""About so many points cover an object, each with this many directions."""
BLUR, TURN_BLUR = 0.45, 8.0
"""σ of the smoothing, in the grid's steps and in degrees."""
USUAL = (0.35, 0.012, 0.05, 0.012)
"""The mean root of a response in photographs, as terms in cos 0θ, 2θ, 4θ and 8θ.

Level and upright edges are the commonest. A template that kept their excess would match any frame.
"""
SHARES = (0.5, 0.65)
"""Whitening takes off the usual response, and these shares of the mean nearby and at the point."""
RIM = 2
"""Cells along an image's border that are ignored, as frames and padding draw lines there."""
ZERO, GAIN = 128, 400
"""A whitened value's code is `ZERO` plus `GAIN` times it. Code 0 is beyond the image."""
SCANNED, STRIDE = 240, 2
"""A scan uses only a whitened template's largest terms, at every so many cells."""


@dataclass(frozen=True, eq=False)
class WhitenedTemplate:
    """The mean of some objects' whitened maps. Points at which all its values are 0 are ignored."""

    values: Array
    """(direction, row, column), with the object's origin in the middle."""
    step: float
    """Cells between the points."""
    usual: tuple[float, float, float, float] = USUAL
    shares: tuple[float, float] = SHARES

    def __post_init__(self) -> None:
        shaped = self.values.ndim == 3 and len(self.values) == DIRECTIONS
        require(shaped, "a whitened template is misshapen")
        require_within("a whitened template's whitening", (*self.usual, *self.shares), 0, 1)
        require_within("a whitened template's size", self.values.size, 1, 100 * POINTS)
        require_within("a whitened template's greatest value", np.abs(self.values).max(), 1e-9, 1)
        length = self.step * max(self.values.shape[1:])
        require_within("a whitened template's length", length, 0.5, 3000)

    @classmethod
    def covering(cls, width: float, height: float) -> "WhitenedTemplate":
        """Return a whitened template that has an extent in cells, but nothing learned yet."""
        step = max(math.sqrt(width * height / POINTS), 1.5)
        rows, columns = (int(side / step) | 1 for side in (height, width))
        return cls(np.ones((DIRECTIONS, rows, columns)), step)

    def blank(self) -> "WhitenedTemplate":
        """Return the same grid with nothing learned."""
        return replace(self, values=np.ones(self.values.shape))

    @cached_property
    def points(self) -> Array:
        """(point, 2): x and y in cells."""
        shape = np.array(self.values.shape[1:])
        steps = np.indices(tuple(shape)).reshape(2, -1).T - shape // 2
        return np.asarray(steps[:, ::-1] * self.step)

    def maps(self, image: ResponseMaps) -> Array:
        """Return (orientation, row, column): the codes of an image, whitened for this grid."""
        kept = image.whitened  # Read once: another thread may replace it.
        if (key := (self.step, *self.usual, *self.shares)) not in kept:
            kept = image.whitened = {key: self._whiten(image)}
        return kept[key]

    def _whiten(self, image: ResponseMaps) -> Array:
        both = image.strokes.reshape(2, -1, *image.strokes.shape[1:])[..., RIM:-RIM, RIM:-RIM]
        codes = np.zeros((both.shape[1], *image.strokes.shape[1:]), np.uint8)
        if both.size:
            turned = np.tensordot(_turn_blur(len(codes)), both.max(0) * np.float32(1 / TOP), 1)
            soft = np.sqrt([_blurred(one, BLUR * self.step) for one in turned])
            angles, (nearby, other) = np.arange(len(codes)) * np.pi / len(codes), self.shares
            soft -= (np.cos(np.outer(angles, (0, 2, 4, 8))) @ self.usual)[:, None, None]
            soft -= other * soft.mean(0)
            white = np.array([one - nearby * _blurred(one, self.step) for one in soft])
            codes[:, RIM:-RIM, RIM:-RIM] = (white * GAIN + ZERO + 0.5).clip(1, TOP)
        return codes

    def crops(self, maps: Array, poses: Matches) -> Array:
        """Return (pose, term): the grid's values under some poses, each of unit length."""
        _, rows, columns = self.values.shape
        matrices = poses.matrices * self.step
        codes = crop(maps, _layer(len(maps)), poses.centres, matrices, (rows, columns))
        codes = codes[:, _directions(len(maps))]
        values = (codes - np.float32(ZERO)) * (codes > 0) * self.values.any(0)
        values = values.reshape(len(poses), self.values.size)
        return np.asarray(values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-6))

    def outside(self, crops: Array) -> Array:
        """Return the share of the points that lay beyond the image, for each crop."""
        seen = crops.reshape(len(crops), DIRECTIONS, len(self.points)).any(1)
        return np.asarray(1 - seen.sum(1) / self.values.any(0).sum())

    def of(self, crops: Array) -> "WhitenedTemplate":
        """Return the mean of some crops, on this grid."""
        total = crops.sum(0, dtype=float).reshape(self.values.shape)
        if not total.any():
            return self
        return replace(self, values=(total / np.linalg.norm(total)).round(4))

    def correlations(self, maps: Array, poses: Matches) -> Array:
        """Return how well the maps fit under some poses, from -1 to 1."""
        return np.asarray(self.crops(maps, poses) @ self.values.ravel())

    def peaks(self, maps: Array, poses: Matches) -> Matches:
        """Return the places where one of some poses fits best, scored by their correlation."""
        layer, values = _layer(len(maps)), self.values.ravel()
        terms = np.argsort(-np.abs(values), kind="stable")[:SCANNED]
        direction, point = np.divmod(terms, len(self.points))
        x, y = self.points[point].T
        elements = layer.placed(_directions(len(maps))[direction], y, x, poses.matrices)
        stack = Stack(maps, 1 / GAIN, -ZERO / GAIN)
        pooled = pool_for_scan(stack, layer.moves, int(np.abs(elements[..., 1:]).max()), STRIDE)
        np.putmask(pooled.stack.codes, pooled.stack.codes == 0, ZERO)
        weights = np.tile(values[terms], (len(poses), 1))
        scores, winner = scan(pooled, elements, weights, np.zeros(len(poses)))
        row, column = np.nonzero(kept := is_peak(scores) & (scores > scores.max() / 4))
        found = replace(poses[winner[kept]], x=1.0 * STRIDE * column, y=1.0 * STRIDE * row)
        return replace(found, score=self.correlations(maps, found))


def _blurred(plane: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(plane, (0, 0), sigma)


def _directions(orientations: int) -> Array:
    return np.arange(DIRECTIONS) * orientations // DIRECTIONS


@cache
def _turn_blur(orientations: int) -> Array:
    steps = np.abs(np.subtract.outer(*[np.arange(orientations)] * 2))
    degrees = np.minimum(steps, orientations - steps) * 180 / orientations
    weights = np.exp(-np.minimum((degrees / TURN_BLUR) ** 2 / 2, 20))
    return np.asarray(weights / weights.sum(1), np.float32)


@cache
def _layer(orientations: int) -> Layer:
    return replace(turning(orientations), period=180.0)
