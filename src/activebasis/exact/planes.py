"""An image in gray, reduced for the first stages of a search and in close-ups for the last."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.pattern import SMOOTHING, Pattern, smoothed
from activebasis.search.matches import Matches
from activebasis.strokes.scene import GRAY, Scene, octave_of

SPLINE_VARIANCE = 1 / 3
"""The variance of the blur that reading a plane as a cubic B-spline adds."""


@dataclass(frozen=True, eq=False)
class View:
    """A float32 plane whose pixel (0, 0) lies at the input's `corner / zoom`."""

    plane: Array
    corner: Array
    zoom: float
    noise: float
    """Standard deviation of the noise, before any smoothing."""
    black: float = 0.0
    """The tone that no light would give."""

    def sampled(self, centres: Array, matrices: Array, grid: Array) -> Array:
        """Return (pose, row, column): the tones on a grid of x and y, and NaN beyond the plane."""
        start, steps = grid[0, 0], self.zoom * matrices
        shifts = centres * self.zoom - self.corner + steps @ start
        moves = np.dstack([steps * (grid[1, 1] - start), shifts])
        size, flags = grid.shape[1::-1], cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        beyond = cv2.BORDER_CONSTANT, (np.nan,)
        return np.array([cv2.warpAffine(self.plane, m, size, None, flags, *beyond) for m in moves])

    def in_frame(self, pattern: Pattern, poses: Matches) -> Array:
        """Return the tones over black at the pixels of a pattern's picture, in some poses."""
        return self.sampled(poses.centres, poses.matrices / pattern.zoom, pattern.grid) - self.black


@dataclass(eq=False)
class GrayScene(Scene):
    """A scene of one plane. Bytes are halved before they become floats, which saves most time."""

    black: float = 0.0
    _views: dict[float, View] = field(default_factory=dict)

    @classmethod
    def mixed(cls, scene: Scene) -> "GrayScene":
        """Return the plane of a scene that its colour asks for."""
        pixels, tones = scene.pixels, scene.tones
        black = min(-tones.low / tones.span, 0.0)
        if pixels.ndim == 3 and pixels.dtype == np.uint8 and scene.colour == GRAY:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        elif pixels.ndim == 3:
            pixels = cv2.transform(tones.scaled(pixels), np.array([scene.colour]))
            tones = replace(tones, low=0.0, span=1.0)
        return cls(pixels, scene.settings, scene.colour, tones, scene.origin, black=black)

    def octave(self, depth: int) -> Array:
        """Return (row, column, 1): the plane, halved `depth` times."""
        if depth == 1 and depth not in self._octaves and self.pixels.dtype == np.uint8:
            self._octaves[1] = self.tones.scaled(cv2.pyrDown(self.pixels))[..., None]
        return super().octave(depth)

    def view(self, zoom: float) -> View:
        """Return the whole plane at a zoom."""
        if zoom not in self._views:
            plane, corner = self.plane(zoom)
            noise = self.tones.noise * zoom
            self._views[zoom] = View(np.ascontiguousarray(plane), corner, zoom, noise)
        return self._views[zoom]

    def close_up(
        self, centre: Array, reach: float, step: float, smoothing: float = SMOOTHING
    ) -> View:
        """Return what is in reach of a point, as smooth as a pattern whose pixel is `step`."""
        depth = octave_of(1.2 / step)
        zoom = 0.5**depth
        source = self.octave(depth)[..., 0] if depth else self.pixels
        origin, size = np.multiply(self.origin, zoom), np.array(source.shape[::-1])
        left, top = np.clip((centre - reach) * zoom - origin, 0, size - 1).astype(int)
        right, bottom = np.clip((centre + reach) * zoom - origin + 2, 1, size).astype(int)
        window = source[top:bottom, left:right]
        variance = (smoothing**2 + SPLINE_VARIANCE) * (step * zoom) ** 2 - SPLINE_VARIANCE
        sigma = math.sqrt(max(variance, 0.1))
        plane = smoothed(window if depth else self.tones.scaled(window), sigma)
        corner, noise = origin + np.array([left, top]), self.tones.noise / max(step, 1)
        return View(plane, corner, zoom, noise, self.black)
