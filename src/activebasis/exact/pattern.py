"""What an exact template keeps of its example: a picture, whose edges are found when needed."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.exact.body import body_of, nearest_pixels, outline_of, with_slots
from activebasis.exact.edges import Edges, find_edges, gradients
from activebasis.exact.gauge import Gauge
from activebasis.maps.edges import edges_along
from activebasis.search.matches import Matches
from activebasis.settings import StrokeSettings
from activebasis.strokes.scene import Scene
from activebasis.strokes.tones import Tones
from activebasis.templates.template import Template

WHITE = 1000
"""The greatest value in a picture."""
MAX_SIDE = 1000
SMOOTHING = 0.8
"""σ of the Gaussian under the finest edges, in pixels. Less lets noise turn their normals."""
FAINT = 0.2
"""Edges under this share of the strong ones' gradient are dropped: other light may hide them."""
NOISES = 1.2
"""Least gradient of an edge over the pixels' noise: six times what noise leaves after smoothing."""
LEAST_EDGES = 12
"""The fewest edge points in a pattern: three for each parameter of a pose."""
SPARSE = 200
"""Points that place a pattern to about a tenth of a pixel."""
THRESHOLDS, AMPLE_EDGES = (0.4, 0.9), 310
"""The range of thresholds. The lower holds from so many edge points, on which clutter seldom
scores 0.35. With fewer, the threshold rises with one over the root of their number.
"""
BESIDE = 2.0
"""Pixels to either side of an edge at which its tones are read."""
MOST_GOOD = 32
"""The most good parts that a pattern keeps."""
STABLE = 0.5
"""An edge is kept if over this share of the good parts show it."""
GROWTH = 3
"""Pixels that teaching adds around the mask, as a tight crop cuts the outer edges."""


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
    good: Array | None = None
    """(part, row, column), over `WHITE`: good parts, aligned and evenly lit, if it was taught."""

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
        if self.good is not None:
            require(self.good.shape[1:] == shape, "a pattern's good parts do not agree with it")
            require_within("the number of good parts", len(self.good), 1, MOST_GOOD)
            require_within("a good part's values", np.abs(self.good).max(), 0, 10)
        require(len(self.edges) >= LEAST_EDGES, "the example has too few edges above the noise")

    @cached_property
    def scene(self) -> Scene:
        """The picture, to be reduced just as an image is."""
        tones = Tones(0.0, WHITE, self.noise)
        return Scene(self.picture.astype(np.float32), StrokeSettings(), (1.0, 0.0, 0.0), tones)

    @cached_property
    def plane(self) -> Array:
        """The picture from 0 to 1, smoothed."""
        return smoothed(self.scene.plane(1.0)[0], SMOOTHING)

    @cached_property
    def good_planes(self) -> Array:
        """(part, row, column): the good parts, smoothed."""
        good = () if self.good is None else self.good.astype(np.float32)
        return np.array([smoothed(one, SMOOTHING) for one in good])

    @property
    def varies(self) -> bool:
        """Whether it has enough good parts to show how they differ."""
        return len(self.good_planes) > 1

    @cached_property
    def edges(self) -> Edges:
        """The finest edges, from the centre, in the picture's pixels."""
        edges, strong = self._edges_of(self.plane, 1.0, FAINT)
        # Noise on a gentle slope makes ripples, which more smoothing takes away.
        lasting = self.shown(edges, smoothed(self.plane, 2 * SMOOTHING), 0.0)
        edges = edges[lasting | (edges.gradient >= strong / 2)]
        if not self.varies:
            return edges
        stable = np.mean([self.shown(edges, plane) for plane in self.good_planes], 0) > STABLE
        return edges[stable] if stable.sum() >= LEAST_EDGES else edges

    def shown(self, edges: Edges, plane: Array, least: float = FAINT) -> Array:
        """Return which edges a plane has within a pixel, with some share of their gradient."""
        centre = np.array([self.centre], float)
        offset, along, _, _ = edges_along(
            plane, centre, np.eye(2)[None], edges.points, edges.normals, np.ones(1)
        )[:, 0]
        return np.asarray((along > least * edges.gradient) & (np.abs(offset) < 1))

    def reduced_edges(self, zoom: float, most: int) -> Edges:
        """Return some edges of the picture at a zoom, from the centre, in that zoom's pixels."""
        if (zoom, most) not in self._reduced:
            edges = self._edges_of(self.scene.plane(zoom)[0], zoom, FAINT / 2)[0]
            if len(edges) < LEAST_EDGES:  # A fine pattern may blur into nothing.
                edges = replace(self.edges, points=self.edges.points * zoom)
            self._reduced[zoom, most] = edges.thinned(most)
        return self._reduced[zoom, most]

    @cached_property
    def _reduced(self) -> dict[tuple[float, int], Edges]:
        return {}

    @cached_property
    def sparse_edges(self) -> Edges:
        """Enough of the finest edges to place the pattern."""
        return self.edges.thinned(SPARSE)

    @cached_property
    def grid(self) -> Array:
        """(row, column, 2): each pixel's x and y from the centre."""
        pixels = np.indices(self.mask.shape)[::-1].transpose(1, 2, 0)
        return np.ascontiguousarray(pixels - self.centre, np.float32)

    @cached_property
    def slopes(self) -> Array:
        """(2, row, column): the plane's derivatives by x and by y."""
        return np.array(gradients(self.plane))

    @cached_property
    def sides(self) -> list[float]:
        """The short and the long side of the box around the edges, in the picture's pixels."""
        return sorted(cv2.minAreaRect(self.edges.points.astype(np.float32))[1])

    @cached_property
    def size(self) -> float:
        """The side of a square as large as that box."""
        short, long = self.sides
        return float(np.sqrt(max(long, 4) * max(short, long / 8, 4)))

    @cached_property
    def body(self) -> Array:
        """(row, column): where an edge that the example lacks is a flaw, and not the ground's."""
        return body_of(self.edges.points + self.centre, self.mask > 0)

    @cached_property
    def filled(self) -> Array:
        """(row, column): the body with its narrow slots."""
        return np.asarray(with_slots(self.body, self.size) & (self.mask > 0))

    @cached_property
    def outline(self) -> Array:
        """(point, 2): a polygon around the body, from the centre, in the input's pixels."""
        outline = outline_of(self.body, self.edges.points + self.centre)
        return np.asarray((outline - self.centre) / self.zoom)

    def in_body(self, points: Array) -> Array:
        """Return whether points (x, y) from the centre lie on the body."""
        row, column = self.pixels_at(points)
        within = (np.abs(points + self.centre - np.c_[column, row]) <= 0.5).all(1)
        return np.asarray(self.body[row, column] & within)

    def holds(self, pose: Matches, place: Array) -> bool:
        """Return whether a place in an image lies within the box of the edges, in one pose."""
        own = np.linalg.solve(pose.matrices[0], place - pose.centres[0]) * self.zoom
        return bool(((self.edges.points.min(0) <= own) & (own <= self.edges.points.max(0))).all())

    def beside(self, edges: Edges) -> Array:
        """Return (row and column, side, point): the pixels on the light and the dark side."""
        across = np.multiply.outer((BESIDE, -BESIDE), edges.normals)
        return self.pixels_at((edges.points + across).reshape(-1, 2)).reshape(2, 2, -1)

    def pixels_at(self, points: Array) -> Array:
        """Return the rows and the columns that are nearest to points (x, y) from the centre."""
        return nearest_pixels(points + self.centre, self.mask.shape)

    def _edges_of(self, plane: Array, zoom: float, faint: float) -> tuple[Edges, float]:
        """Return the edges in the mask, and the gradient of the strong ones."""
        grid = np.indices(plane.shape)[::-1].reshape(2, -1).T
        allowed = self.mask[*nearest_pixels(grid / zoom, self.mask.shape)].reshape(plane.shape) > 0
        # The strong edges are about as long together as the box is wide, whatever its area.
        steepest = np.sort(np.hypot(*gradients(plane))[allowed])[::-1]
        strong = float(steepest[: 2 * round(np.sqrt(len(steepest))) + 1].min(initial=1))
        least = max(faint * strong, NOISES * self.noise * zoom)
        edges = find_edges(plane, least, lambda pixels, _: allowed[*pixels.T[::-1].astype(int)])
        return replace(edges, points=edges.points - np.multiply(self.centre, zoom)), strong


@dataclass(frozen=True, eq=False, kw_only=True)
class Rigid(Template):
    """A template that is searched by its example's edges. Its strokes only show it."""

    pattern: Pattern
    negatives: tuple[Pattern, ...] = ()
    """Look-alikes, which are searched but not reported."""
    limit: float | None = None
    """The largest defect of a part that passes, in square pixels."""
    gauges: tuple[Gauge, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within("a template's limit", self.limit or 0, 0, 1e12)
        fits = self.pattern.edges.reach <= (self.size + 4) * self.pattern.zoom + 4
        require(fits, "a pattern does not fit its template")

    @property
    def judges(self) -> bool:
        """Whether it can fail a part."""
        return self.limit is not None or any(gauge.judges for gauge in self.gauges)


def threshold_for(pattern: Pattern) -> float:
    """Return the least score of a match."""
    threshold = THRESHOLDS[0] * np.sqrt(AMPLE_EDGES / len(pattern.edges))
    return round(float(np.clip(threshold, *THRESHOLDS)), 2)


def smoothed(plane: Array, sigma: float) -> Array:
    """Return a plane under a Gaussian."""
    return cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
