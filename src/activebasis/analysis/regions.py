"""Where objects are counted. Shapes are measured from the image's corner, as boxes are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
import shapely
from shapely import affinity

from activebasis.arrays import Array
from activebasis.errors import refusing, require
from activebasis.parallel import cached
from activebasis.reading.orientation import to_upright

Shape: TypeAlias = Any
"""A polygon of Shapely's, or several."""
Shapes: TypeAlias = Mapping[str, Shape]
"""By name. A lone shape may have "" for its name."""
OUTSIDE = -1
NUDGE = 1e-6
"""A centre on an edge goes to the region on its right or below it, as pixels do."""
QUARTER = 64
"""Sides in a quarter of a circle. The polygon's area is then 0.01% too small."""


@dataclass(frozen=True)
class Regions:
    """Regions as a model keeps them: the dishes of each image, or the same shapes in all."""

    dish: bool = False
    names: tuple[str, ...] = ()
    polygons: tuple[str, ...] = ()
    """Each name's shape, in Well-Known Text (WKT)."""
    mask_shape: tuple[int, int] | None = None
    """The rows and columns that an image must have, if the shape came from a mask."""
    on_stored_pixels: bool = False
    """Whether they were drawn in ImageJ or QuPath, which ignore a photograph's orientation."""

    def __post_init__(self) -> None:
        require(self.dish != bool(self.names), "a region is the dish, or has shapes")
        require(len(self.shapes) == len(self.polygons), "each region needs a name of its own")
        for name, shape in self.shapes.items():
            sound = shape is not None and shape.is_valid and shape.area < np.inf
            sound = sound and (shape.area or self.mask_shape)  # One of many masks may be black.
            require(sound, f"the region {name!r} has no area" if name else "the region is empty")

    @classmethod
    def of(
        cls, shapes: Iterable[tuple[str, Shape]], mask_shape: tuple[int, int] | None = None
    ) -> Self:
        """Merge the shapes that share a name. An overlap of two regions goes to the smaller."""
        parts: dict[str, list[Shape]] = {}
        for name, shape in shapes:
            require(np.isfinite(shapely.get_coordinates(shape)).all(), "a corner is no number")
            parts.setdefault(name, []).append(shapely.make_valid(shape).buffer(0))
        joined = {name: shapely.union_all(own) for name, own in parts.items()}
        by_size = sorted(joined.values(), key=shapely.area)
        for name, shape in joined.items():
            rank = next(number for number, other in enumerate(by_size) if other is shape)
            smaller = [other for other in by_size[:rank] if other.intersects(shape)]
            joined[name] = shape - shapely.union_all(smaller) if smaller else shape
        texts = shapely.to_wkt([*joined.values()], rounding_precision=-1).tolist()
        return cls(False, tuple(joined), tuple(texts), mask_shape)

    @cached
    def shapes(self) -> dict[str, Shape]:
        """The shapes by name."""
        shapes = (shapely.from_wkt(text, on_invalid="ignore") for text in self.polygons)
        return dict(zip(self.names, shapes, strict=True))

    def fitted(self, shape: tuple[int, int], image: str, orientation: int = 0) -> Shapes:
        """Return the shapes on an upright image of some rows and columns. Refuse one they miss."""
        size, (rows, columns) = f"{shape[1]}x{shape[0]}", self.mask_shape or shape
        sides = f"{columns}x{rows} pixels, but the image is {size}"
        require((rows, columns) == shape, f"{image}: the region's mask is {sides}")
        turn = partial(to_upright, shape=shape, orientation=orientation * self.on_stored_pixels)
        shapes = {name: shapely.transform(one, turn) for name, one in self.shapes.items()}
        covers = self.mask_shape or any(areas_of(shapes, shape).values())
        require(covers, f"{image}: the region covers none of its {size} pixels")
        return shapes

    def __str__(self) -> str:
        if self.dish:
            return "the dish, without its rim"
        return f"{len(self.names)} named regions" if len(self.names) > 1 else "a fixed region"


def ellipse(left: float, top: float, width: float, height: float) -> Shape:
    """Return the ellipse in a box."""
    unit = shapely.Point(0.5, 0.5).buffer(0.5, QUARTER)
    return affinity.affine_transform(unit, (width, 0, 0, height, left, top))


def polygon(corners: object) -> Shape:
    """Return the polygon through some rows of x, y."""
    errors = ValueError, TypeError, shapely.errors.GEOSException
    with refusing("a polygon is three or more rows of x, y", *errors):
        return shapely.Polygon(np.asarray(corners, float).reshape(len(corners), 2))  # type: ignore[arg-type]


def mask_polygons(mask: Array) -> Shape:
    """Return exactly the pixels of a mask, joined from the runs along its rows."""
    rows, columns = np.diff(mask, prepend=False, append=False).nonzero()
    runs = shapely.box(columns[::2], rows[::2], columns[1::2], rows[::2] + 1)
    return shapely.union_all(runs).simplify(0)


def areas_of(regions: Shapes, shape: tuple[int, int]) -> dict[str, float]:
    """Return each region's square pixels in an image; with no regions, the whole image's."""
    frame = shapely.box(0, 0, shape[1], shape[0])
    return {name: (one & frame).area for name, one in (regions or {"": frame}).items()}


def holding(regions: Shapes, centres: Array, shape: tuple[int, int]) -> Array:
    """Return the index of the region that holds each detection's centre, or `OUTSIDE`.

    A centre beyond the image's border counts as the nearest point within it.
    """
    x, y = np.clip(centres + 0.5 + NUDGE, NUDGE, np.subtract(shape[::-1], NUDGE)).T
    numbers = np.full(len(centres), OUTSIDE if regions else 0)
    for number, region in enumerate(regions.values()):
        numbers[shapely.contains_xy(_prepared(region), x, y)] = number
    return numbers


def _prepared(region: Shape) -> Shape:
    """Return an indexed copy, since an index must not be shared between threads."""
    own = shapely.from_wkb(shapely.to_wkb(region))
    shapely.prepare(own)
    return own


def as_polygons(outlines: Sequence[Array]) -> Array:
    """Return the outlines of detections as shapes."""
    return np.array([shapely.Polygon(outline + 0.5) for outline in outlines], object)


def touching(region: Shape, polygons: Array) -> Array:
    """Return which polygons have any point in common with a region or a line."""
    return np.asarray(shapely.intersects(_prepared(region), polygons), bool)


def left_and_bottom(region: Shape) -> Shape:
    """Return a counting frame's exclusion lines: the sides that face left or down."""
    sides = []
    for part in shapely.get_parts(region.simplify(1)):  # Smooth a mask's staircase first.
        for ring in rings_of(shapely.geometry.polygon.orient(part)):
            across, down = np.diff(ring, axis=0).T
            sides += list(np.stack([ring[:-1], ring[1:]], 1)[across + down < 0])
    return shapely.MultiLineString(sides)


def rings_of(region: Shape) -> list[Array]:
    """Return a region's outer edges and those of its holes, each closed, as rows of x, y."""
    return list(map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(region))))
