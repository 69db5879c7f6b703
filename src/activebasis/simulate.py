"""Scenes of known shapes at known poses, to try the library on and to test it with."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from activebasis.arrays import Array
from activebasis.errors import InputError, require, require_whole, require_within
from activebasis.maps.layer import pose_matrices, wrapped
from activebasis.polygons import paint, render

__all__ = ["SHAPES", "Truth", "outline", "render", "scene"]

GROUND, INK = 190.0, 70.0
"""Gray levels of the background and the objects, far enough from 0 and 255 to leave room for
noise."""
GAP = 3
"""Pixels kept clear around an object, so that objects which may not overlap do not touch."""
FILL = 0.3
"""Share of the image that the objects' squares take by default. Random placing fails near 0.55."""
ATTEMPTS = 2000
"""Places tried for one object before the image is called full."""


def _polygon(corners: str, rounding: int = 0) -> Array:
    """Read "x,y x,y ...", and cut every corner `rounding` times (Chaikin's curve)."""
    points = np.array([corner.split(",") for corner in corners.split()], float)
    for _ in range(rounding):
        step = np.roll(points, -1, axis=0) - points
        points = np.stack([points + step / 4, points + 3 * step / 4], axis=1).reshape(-1, 2)
    return points


def _regular(sides: int) -> Array:
    turn = np.arange(sides) * (2 * np.pi / sides)
    return np.stack([np.cos(turn), np.sin(turn)], axis=1)


SHAPES: Mapping[str, Array] = {
    "fish": _polygon("20,0 20,0 14,-5 8,-6 -4,-2 -9,-7 -9,-7 -7,0 -9,7 -9,7 -4,2 6,6 14,5", 2),
    "leaf": _polygon(
        "20,-1 20,-1 12,-4 13,-11 13,-11 5,-6 2,-13 2,-13 -4,-5 -4,-1 -11,0 -11,2 -4,1 -4,6 "
        "0,13 0,13 4,6 12,10 12,10 11,3",
        1,
    ),
    "arrow": _polygon("10,0 2,-7 2,-2.5 -10,-2.5 -10,2.5 2,2.5 2,7"),
    "bracket": _polygon("0,0 6,0 6,14 14,14 14,20 0,20"),
    "moon": _polygon("8,-10 8,-10 -2,-12 -10,-5 -10,6 -1,12 10,8 10,8 1,6 -4,0 0,-7", 3),
    "hammer": _polygon("-10,-1.5 4,-1.5 4,-8 7,-8 10,-3 10,7 4,7 4,2 -10,2"),
    "heart": _polygon("0,-4 0,-4 4,-11 11,-8 10,1 0,10 0,10 -10,1 -11,-8 -4,-11", 3),
    "hexagon": _regular(6),
    "disc": _regular(128),
}
"""Polygons by name, as rows of x, y in any unit."""


@dataclass(frozen=True, eq=False)
class Truth:
    """One row for each object, in the conventions of a detection."""

    kind: Array
    x: Array
    """With `y`, the centre of the shape's bounding box at angle 0, moved with the shape."""
    y: Array
    angle: Array
    scale: Array

    def __len__(self) -> int:
        return len(self.x)


def outline(
    shape: str | ArrayLike, size: float, x: float = 0.0, y: float = 0.0, angle: float = 0.0
) -> Array:
    """Return a named shape or a polygon as (n, 2) points x, y, with `size` its longest side."""
    if isinstance(shape, str):
        require(shape in SHAPES, f"no shape is called {shape!r}; there are {', '.join(SHAPES)}")
    points = np.asarray(SHAPES[shape] if isinstance(shape, str) else shape, float)
    require(points.shape[1:] == (2,) and len(points) >= 3, "a polygon needs 3 or more rows of x, y")
    low, high = points.min(axis=0), points.max(axis=0)
    require(np.isfinite(points).all() and (high > low).all(), "a polygon must enclose an area")
    unit = (points - (low + high) / 2) / (high - low).max()
    placed: Array = unit @ pose_matrices(angle, size)[0].T + (x, y)
    return placed


def scene(
    counts: Mapping[str, int],
    *,
    size: float | Mapping[str, float] = 60.0,
    image_shape: tuple[int, int] | None = None,
    angles: tuple[float, float] = (-180.0, 180.0),
    scales: tuple[float, float] = (0.9, 1.1),
    clutter: int = 0,
    noise: float = 4.0,
    overlap: float = 0.0,
    polygons: Mapping[str, ArrayLike] | None = None,
    seed: int = 0,
) -> tuple[Array, Truth]:
    """Return a gray uint8 image of dark objects on a light background, and where they are.

    Args:
        counts: How many of each kind, such as `{"fish": 17, "leaf": 11}`.
        size: The longest side at scale 1, in pixels, for all kinds or for each.
        image_shape: Rows and columns; by default, enough to hold the objects loosely.
        angles: The range that angles are drawn from, in degrees.
        scales: The range that scales are drawn from.
        clutter: How many stray lines, no two alike, lie under the objects.
        noise: Standard deviation of the noise, in gray levels; objects stand out by about 120.
        overlap: The greatest share of an object that may lie on earlier ones.
        polygons: Shapes of your own by name, as rows of x, y, beside those of `SHAPES`.
        seed: The same seed gives the same scene.
    """
    sizes = size if isinstance(size, Mapping) else dict.fromkeys(counts, size)
    require(set(counts) <= set(sizes), "size must name every kind")
    require_within("size", tuple(sizes.values()), 2, 1e4)
    require_within("scales", scales, 0.05, 20)
    require_within("overlap", overlap, 0, 1)
    require_within("noise", noise, 0, 1e6)
    for name, count in (*counts.items(), ("clutter", clutter)):
        require_whole(f"the count of {name}", count, 0, 10**6)
    require_whole("seed", seed, 0)
    rng = np.random.default_rng(seed)
    # The largest go first, while there is room.
    kinds = [kind for kind in sorted(counts, key=lambda k: -sizes[k]) for _ in range(counts[kind])]
    angle, scale = rng.uniform(*angles, len(kinds)), rng.uniform(*scales, len(kinds))
    sides = np.array([sizes[kind] for kind in kinds]) * scale

    image = np.full(image_shape or _image_shape_for(sides), GROUND)
    _draw_clutter(image, clutter, max(sizes.values(), default=60), rng)
    taken = np.zeros(image.shape, bool)
    centres = np.zeros((len(kinds), 2))
    for row, kind in enumerate(kinds):
        points = outline((polygons or {}).get(kind, kind), sides[row], angle=angle[row])
        centres[row] = _claim_place(taken, points, overlap, rng)
        paint(image, points + centres[row], INK + rng.uniform(-20, 20))
    image += rng.normal(0, noise, image.shape)
    truth = Truth(np.array(kinds, str), centres[:, 0], centres[:, 1], wrapped(angle), scale)
    return np.rint(image.clip(0, 255)).astype(np.uint8), truth


def _image_shape_for(sides: Array) -> tuple[int, int]:
    """Return the rows and columns of a 4:3 image that holds objects of these sizes."""
    rows = max(np.sqrt(0.75 * np.sum((sides + 2 * GAP) ** 2) / FILL), 2.5 * sides.max(initial=40))
    return round(rows), round(rows / 0.75)


def _draw_clutter(image: Array, count: int, size: float, rng: np.random.Generator) -> None:
    """Draw thin bent lines of random length, width and tone."""
    for _ in range(count):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.6, rng.integers(2, 6)))
        along = np.stack([np.cos(heading), np.sin(heading)], axis=1)
        steps = along * rng.uniform(0.1, 0.4, (len(along), 1)) * size
        path = rng.uniform(0, image.shape[::-1]) + np.cumsum(steps, axis=0)
        across = along[:, ::-1] * (-1, 1) * rng.uniform(0.4, 1.2)
        paint(image, np.vstack([path + across, (path - across)[::-1]]), rng.uniform(INK, 255))


def _claim_place(taken: Array, points: Array, overlap: float, rng: np.random.Generator) -> Array:
    """Return a random x, y at which a shape is whole and free, and mark its pixels as taken."""
    corner = np.floor(points.min(axis=0)) - GAP
    body = np.zeros(np.ceil(points.max(axis=0) - corner).astype(int)[::-1] + GAP + 2)
    paint(body, points - corner, 1.0)
    side = 1 if overlap else 2 * GAP + 1
    needed = cv2.dilate(body, np.ones((side, side), np.uint8)) > 0.01
    room = np.subtract(taken.shape, body.shape)
    require(room.min() >= 0, "an object is larger than the image")
    for _ in range(ATTEMPTS):
        top, left = rng.integers(0, room + 1)
        there = taken[top : top + body.shape[0], left : left + body.shape[1]]
        if np.count_nonzero(there & needed) <= overlap * body.sum():
            there |= body > 0.01
            return np.array([left, top] - corner + rng.uniform(-0.5, 0.5, 2))
    raise InputError("the objects do not fit: ask for fewer, a larger image or more overlap")
