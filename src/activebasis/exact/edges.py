"""Edge points to a fraction of a pixel, each with its normal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.maps.edges import edges_along

Wanted = Callable[[Array, Array], Array]
"""Chooses among pixels (x, y) with their gradients, before time is spent on placing them."""

NEIGHBOURS = 7
"""Points that vote on whether an edge is there. Chance seldom gives four in a row."""
HYSTERESIS = 0.7
"""An edge goes on while it keeps this share of the gradient that starts one."""
LEAST_GAP = 0.55
"""Pixels between points. A slanting edge has more ridge pixels than it is long."""
RIDGE = 0.02
"""Added to the information on each parameter, so that a circle's angle gives no point weight."""
MOST_LEVERAGE = 3.0
"""The cap on a point's leverage, over the mean, so that no small feature outweighs the rest."""


@dataclass(frozen=True, eq=False)
class Edges:
    """Points about a pixel apart. Lengths are in the pixels of the plane that they came from."""

    points: Array
    """(point, 2): x and y."""
    normals: Array
    """(point, 2): unit vectors towards the lighter side."""
    gradient: Array
    curvature: Array
    """Of the gradient's peak. The sharper it is, the less noise moves the point."""

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Array) -> "Edges":
        columns = (self.points, self.normals, self.gradient, self.curvature)
        return Edges(*(column[rows] for column in columns))

    def thinned(self, most: int) -> "Edges":
        """Return no more than so many, evenly spread."""
        return self if len(self) <= most else self[np.arange(most) * len(self) // most]

    @cached_property
    def reach(self) -> float:
        """The distance from the origin to the farthest point, and at least 1."""
        return float(np.hypot(*self.points.T).max(initial=1))

    @property
    def softness(self) -> float:
        """The standard deviation of the blur across a typical edge, smoothing included."""
        return float(np.sqrt(np.median(self.gradient / self.curvature)))

    @property
    def crosswise(self) -> float:
        """The share of the normals that lies across their main direction: from 0 to a half."""
        return float(np.linalg.eigvalsh(self.normals.T @ self.normals)[0] / len(self))

    @cached_property
    def motions(self) -> Array:
        """(point, 4): how far each moves along its normal with x, y, radians and log scale."""
        (x, y), (u, v) = self.points.T, self.normals.T
        return np.stack([u, v, y * u - x * v, x * u + y * v], 1)

    @cached_property
    def leverage(self) -> Array:
        """(point,): each one's share in fixing a pose. Those of one long line have little."""
        motions = self.motions / (1, 1, self.reach / 2, self.reach / 2)
        information = motions.T @ motions / len(self) + RIDGE * np.eye(4)
        hat = np.sum(motions @ np.linalg.inv(information) * motions, 1)
        hat = np.minimum(hat, MOST_LEVERAGE * hat.mean())
        return np.asarray(hat / hat.sum())

    @cached_property
    def neighbours(self) -> Array:
        """(neighbour, point): the nearest that face the same way, each point itself included."""
        places = np.c_[self.points, 2 * self.normals]
        nearest = KDTree(places).query(places, min(NEIGHBOURS, len(self)))[1]
        return np.ascontiguousarray(nearest.reshape(len(self), -1).T)

    def majority(self, flags: Array) -> Array:
        """Return flags (pose, point) as most of each point's neighbours have them."""
        votes = flags.T[self.neighbours].sum(0, dtype=np.uint8).T
        return np.asarray(2 * votes > len(self.neighbours))


def gradients(plane: Array) -> tuple[Array, Array]:
    """Return the derivatives by x and by y, at the pixels, of a plane's cubic B-spline."""
    slope, height = np.array([-0.5, 0, 0.5]), np.array([1, 4, 1]) / 6
    right, down = (
        cv2.sepFilter2D(plane, -1, along_x, along_y, borderType=cv2.BORDER_REPLICATE)
        for along_x, along_y in ((slope, height), (height, slope))
    )
    return right, down


def find_edges(plane: Array, least: float, wanted: Wanted | None = None) -> Edges:
    """Return Canny's edges of a float32 plane, whose gradients reach `least`, on their peaks."""
    right, down = gradients(plane)
    unit = max(float(np.abs(right).max()), float(np.abs(down).max()), least, 1e-9) / 10_000
    whole = ((part / unit).astype(np.int16) for part in (right, down))
    ridges = cv2.Canny(*whole, HYSTERESIS * least / unit, least / unit, L2gradient=True)  # type: ignore[call-overload]
    row, column = np.nonzero(ridges)
    points = np.stack([column, row], 1).astype(float)
    normals = np.stack([right[row, column], down[row, column]], 1).astype(float)
    if wanted:
        chosen = wanted(points, normals)
        points, normals = points[chosen], normals[chosen]
    # Repeated until a search of this very plane would find each point where it is.
    for _ in range(3):
        normals /= np.hypot(*normals.T)[:, None] + 1e-30
        offset, along, across, curvature = edges_along(
            plane, np.zeros((1, 2)), np.eye(2)[None], points, normals, np.ones(1)
        )[:, 0]
        points += offset[:, None] * normals
        normals = along[:, None] * normals + across[:, None] * normals[:, ::-1] * (-1, 1)
    normals /= np.hypot(*normals.T)[:, None] + 1e-30
    edges = Edges(points, normals, along, curvature)[(along > 0) & (np.abs(offset) < 0.05)]
    single = np.ones(len(edges), bool)
    single[KDTree(edges.points).query_pairs(LEAST_GAP, output_type="ndarray")[:, 1]] = False
    return edges[single]
