"""What an exact template keeps of its example: a picture, whose edges are found when needed."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np
from scipy import ndimage

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.settings import StrokeSettings
from activebasis.strokes.scene import Scene
from activebasis.strokes.tones import Tones
from activebasis.templates.edges import Edges, find_edges, gradients

WHITE = 1000
"""The greatest value in a picture."""
MAX_SIDE = 1000
SMOOTHING = 0.8
"""Of the Gaussian under the finest edges, in pixels. Less lets noise turn their normals."""
FAINT = 0.2
"""An edge under this share of the strong ones' gradient does not outlast a change of light."""
NOISES = 1.2
"""Least gradient of an edge over the pixels' noise: six times what noise leaves after smoothing."""
LEAST_EDGES = 12
ENCLOSED = 0.8
"""If closed outlines hold this share of the edges, what lies outside them is the ground."""


@dataclass(frozen=True, eq=False)
class Pattern:
    """An example in gray, with a margin around it."""

    picture: Array
    """(row, column), from 0 to `WHITE`."""
    mask: Array
    """(row, column): 1 where an edge belongs to the example, and 0 elsewhere."""
    centre: tuple[float, float]
    """The x and y in the picture that a match reports."""
    zoom: float
    """The picture's pixels to one of the input's."""
    noise: float
    """Standard deviation of the picture's noise, over `WHITE`."""
    drawn: bool = False
    """Whether it was filled in from a line drawing, so that either side may be the lighter."""

    def __post_init__(self) -> None:
        shape = self.picture.shape
        require(len(shape) == 2 and self.mask.shape == shape, "a pattern's arrays do not agree")
        require_within("a pattern's sides", shape, 3, MAX_SIDE)
        require_within("a pattern's values", (self.picture.min(), self.picture.max()), 0, WHITE)
        require(np.isin(self.mask, (0, 1)).all() and self.mask.any(), "a pattern's mask is invalid")
        for place, side in zip(self.centre, shape[::-1], strict=True):
            require_within("a pattern's centre", place, -1, side)
        require_within("a pattern's zoom", self.zoom, 1e-3, 1)
        require_within("a pattern's noise", self.noise, 0, 1)
        require(len(self.edges) >= LEAST_EDGES, "the example has too few edges above the noise")

    @cached_property
    def scene(self) -> Scene:
        """The picture, to be reduced just as an image is."""
        tones = Tones(0.0, WHITE, WHITE / 2, self.noise)
        return Scene(self.picture.astype(np.float32), StrokeSettings(), (1.0, 0.0, 0.0), tones)

    @cached_property
    def plane(self) -> Array:
        """The picture from 0 to 1, smoothed."""
        return smoothed(self.scene.plane(1.0)[0], SMOOTHING)

    @cached_property
    def edges(self) -> Edges:
        """The finest edges, from the centre, in the picture's pixels."""
        return self._edges_of(self.plane, 1.0)

    def reduced_edges(self, zoom: float) -> Edges:
        """Return the edges of the picture at a zoom, from the centre, in that zoom's pixels."""
        return _reduced_edges(self, zoom)

    @cached_property
    def size(self) -> float:
        """The side of a square as large as the box around the edges, in the picture's pixels."""
        short, long = sorted(cv2.minAreaRect(self.edges.points.astype(np.float32))[1])
        return float(np.sqrt(max(long, 4) * max(short, long / 8, 4)))

    @cached_property
    def body(self) -> Array:
        """(row, column): where an edge that the example lacks is a flaw, and not the ground's."""
        column, row = self._pixels_of(self.edges.points + self.centre)
        lines = np.zeros(self.mask.shape, bool)
        lines[row, column] = True
        # A tight crop cuts the outline where it touches the border, but only for a short way.
        gap = max(2, round(self.size / 50))
        closed = ndimage.binary_dilation(np.pad(lines, gap + 1), np.ones((3, 3)), gap)
        filled = ndimage.binary_erosion(ndimage.binary_fill_holes(closed), np.ones((3, 3)), gap)
        inside = ndimage.binary_opening(filled, np.ones((3, 3)))[(slice(gap + 1, -gap - 1),) * 2]
        held = ndimage.binary_dilation(inside, iterations=2)[row, column].mean()
        return np.asarray((self.mask > 0) & (inside | (held < ENCLOSED)))

    def in_body(self, points: Array) -> Array:
        """Return whether points (x, y) from the centre lie on the body."""
        places = points + self.centre
        column, row = self._pixels_of(places)
        within = (np.abs(places - np.c_[column, row]) <= 0.5).all(1)
        return np.asarray(self.body[row, column] & within)

    def _pixels_of(self, places: Array) -> Array:
        last = np.array(self.mask.shape[::-1]) - 1
        return np.asarray(np.clip(np.rint(places).astype(int), 0, last).T)

    def _edges_of(self, plane: Array, zoom: float) -> Edges:
        grid = np.indices(plane.shape)[::-1].reshape(2, -1).T
        column, row = self._pixels_of(grid / zoom)
        allowed = self.mask[row, column].reshape(plane.shape) > 0
        # The strong edges are about as long together as the box is wide, whatever its area.
        steepest = np.sort(np.hypot(*gradients(plane))[allowed])[::-1]
        strong = steepest[: 2 * round(np.sqrt(len(steepest))) + 1].min(initial=1)
        edges = find_edges(plane, max(FAINT * strong, NOISES * self.noise * zoom), allowed)
        return replace(edges, points=edges.points - np.multiply(self.centre, zoom))


@lru_cache(maxsize=1024)
def _reduced_edges(pattern: Pattern, zoom: float) -> Edges:
    edges = pattern._edges_of(pattern.scene.plane(zoom)[0], zoom)
    if len(edges) >= LEAST_EDGES:
        return edges
    # A fine pattern may blur into nothing.
    return replace(pattern.edges, points=pattern.edges.points * zoom)


def smoothed(plane: Array, sigma: float) -> Array:
    """Return a plane under a Gaussian."""
    return cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
