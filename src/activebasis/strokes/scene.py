"""An image at the resolutions that a search asks for, each computed once."""

import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.maps.layer import Layer, Stack
from activebasis.maps.scan import Pooled, pool_for_scan
from activebasis.settings import StrokeSettings
from activebasis.strokes.gabor import stroke_layer
from activebasis.strokes.responses import responses
from activebasis.strokes.tones import Tones, essential, measure_tones

Colour = tuple[float, float, float]
GRAY = (0.299, 0.587, 0.114)
OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0.61, -0.61, 0], [0.35, 0.35, -0.7]])
"""Lightness, red against green, and yellow against blue.

Hue counts half as much again as in RGB, because shadows and gloss change it less.
"""


@dataclass(eq=False)
class Level:
    """The strokes' responses at one resolution."""

    zoom: float
    corner: Array
    """The x and y of the first pixel, in the whole image's pixels at this zoom."""
    stack: Stack
    layer: Layer
    kept: Pooled | None = None
    """The cached result of `pooled`."""

    @property
    def nbytes(self) -> int:
        """How much memory the level holds."""
        kept = self.kept
        return int(self.stack.codes.nbytes + (kept.stack.codes.nbytes if kept else 0))

    def place(self, x: Array, y: Array) -> Array:
        """Return (points, 2): the columns and rows, not rounded, of points of the input."""
        places: Array = np.stack([x, y], -1) * self.zoom - self.corner
        return places

    def locate(self, column: Array, row: Array) -> tuple[Array, Array]:
        """Return the x and y, in the input, of columns and rows."""
        return (column + self.corner[0]) / self.zoom, (row + self.corner[1]) / self.zoom

    def pooled(self, reach: int, stride: int) -> Pooled:
        """Return the pooled responses, for templates that reach no farther than this."""
        kept = self.kept
        if kept is None or kept.reach < reach or kept.stack.codes.shape[1] != stride:
            kept = pool_for_scan(self.stack, self.layer.moves, -(-reach // 8) * 8, stride)
            self.kept = kept
        return kept


@dataclass(eq=False)
class Scene:
    """An image, or a tile of one. At any zoom, pixel i lies at the input's i / zoom."""

    pixels: Array
    settings: StrokeSettings
    colour: Colour
    tones: Tones
    origin: tuple[int, int] = (0, 0)
    """The x and y of a tile's first pixel: multiples of 2 to the deepest octave used."""
    _octaves: dict[int, Array] = field(default_factory=dict)
    _levels: dict[float, Level] = field(default_factory=dict)
    seen: dict[Any, Any] = field(default_factory=dict, kw_only=True)
    """The network's latest maps, which learning asks for again in each round."""

    @classmethod
    def of(
        cls, pixels: Array, settings: StrokeSettings, colour: Colour, tones: Tones | None = None
    ) -> "Scene":
        """Return the scene of a whole image, in a model's tones or else in its own."""
        pixels = essential(pixels, colour)
        own = measure_tones(pixels, colour)
        return cls(pixels, settings, colour, tones.on(own) if tones else own)

    def tile(self, rows: slice, columns: slice) -> "Scene":
        """Return a part of a whole image's scene."""
        origin = columns.start, rows.start
        return Scene(self.pixels[rows, columns], self.settings, self.colour, self.tones, origin)

    @property
    def channels(self) -> int:
        """3 in colour, 1 in gray."""
        return 3 if self.pixels.ndim == 3 else 1

    @property
    def nbytes(self) -> int:
        """How much memory the scene holds."""
        # Copies, because other threads may be adding to both.
        held = (own.copy().values() for own in (self._levels, self._octaves, self.seen))
        return self.pixels.nbytes + sum(one.nbytes for own in held for one in own)

    def shed(self) -> None:
        """Free all that is quick to compute again, keeping the responses."""
        self._octaves, self.seen = {}, {}
        for level in self._levels.copy().values():
            level.kept = None

    def octave(self, depth: int) -> Array:
        """Return (row, column, channel): gray or `OPPONENTS`, halved `depth` times."""
        octaves = self._octaves
        if depth not in octaves:
            if depth:
                octave = cv2.pyrDown(self.octave(depth - 1))
            else:
                octave = self.tones.scaled(self.pixels)
                octave = cv2.transform(octave, OPPONENTS) if octave.ndim == 3 else octave
            octaves[depth] = np.ascontiguousarray(np.atleast_3d(octave))
        return octaves[depth]

    def plane(self, zoom: float) -> tuple[Array, Array]:
        """Return the plane that strokes are drawn from, and its corner as in `Level`."""
        depth = octave_of(zoom)
        plane, ratio = self.octave(depth), zoom * 2**depth
        mix = np.array([self.colour]) @ np.linalg.inv(OPPONENTS)
        plane = cv2.transform(plane, mix) if self.channels == 3 else plane[..., 0]
        origin, size = np.array(self.origin), np.array(self.pixels.shape[1::-1])
        # An even corner puts the coarse scans of all tiles on one grid.
        corner = np.ceil(origin * zoom / 2) * 2
        if math.isclose(ratio, 1):
            return plane, corner
        if ratio < 1:
            plane = cv2.GaussianBlur(plane, (5, 5), 0.5 * math.sqrt(ratio**-2 - 1))
        columns, rows = np.maximum(np.floor((origin + size - 1) * zoom) - corner + 1, 1).astype(int)
        matrix = np.c_[np.eye(2), corner - origin * zoom] / ratio
        flags: Any = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if ratio > 1 else cv2.INTER_LINEAR)
        plane = cv2.warpAffine(plane, matrix, (columns, rows), None, flags, cv2.BORDER_REPLICATE)
        return plane, corner

    def level(self, zoom: float) -> Level:
        """Return the responses at a zoom."""
        if zoom not in self._levels:
            plane, corner = self.plane(zoom)
            stack = responses(plane, self.settings, self.tones.noise * min(zoom, 1))
            self._levels[zoom] = Level(zoom, corner, stack, stroke_layer(self.settings))
        return self._levels[zoom]


def octave_of(zoom: float) -> int:
    """Return how many times an image can be halved and keep at least this zoom."""
    return max(0, math.floor(1e-9 - math.log2(zoom)))
