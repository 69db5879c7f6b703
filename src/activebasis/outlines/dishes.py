"""The round or square dishes in a photograph, or the wells of a plate, without their rims.

Edges vote along their normals for the centres of circles, and closed edges propose squares. A
shape is a wall if edges run along most of it. Inside this module, a point is x + iy.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Self

import cv2
import numpy as np
import shapely
from shapely import Polygon, affinity

from activebasis.arrays import Array
from activebasis.reading.pages import resized

SIDE = 640
"""The longer side of the working image. The wells of a plate of 96 then have a radius of 16."""
LEAST_RADIUS = 12
"""Of a dish, in working pixels."""
LEAST_OBJECTS = 3
"""A dish is at least so many objects wide, which tells wells from large round objects."""
POINTS = 180
"""Points along a wall."""
ALIGNED = np.cos(np.radians(15))
"""An edge runs along a wall if their normals differ by under 15°."""
WALL = 0.6
"""The share of a wall that must show as edge."""
LEAST_SEEN = 0.25
"""The share of a wall that must lie in the image."""
RIM = (0.025, 0.06)
"""The least and greatest width of a rim (wall and lid), over the radius. A line further in is the
ring that the dish stands on, over which colonies grow."""
THINNEST = 4
"""Working pixels between the two edges of the thinnest wall."""
WIDEST_RIM = 0.16
"""A rim may be this wide, over the radius, if its gray level differs from the agar's."""
UNLIKE = 60
"""The least such difference, in levels of 255."""
LEAST_COVER = 0.06
"""The share of the image that the dishes take together."""
HOLDER = 0.3
"""A shape is a plate, and no dish, if smaller shapes inside it cover this share of it."""
ALIKE = 0.7
"""The least area of a dish over that of the largest."""
CENTRES, WEAKEST = 150, 0.15
"""How many peaks of the vote are tried, and the least share of the highest that they have."""
ROUND = 0.8
"""The least short axis of a round dish over its long one."""
SQUARE = 0.9
"""The least share of its rectangle that a square dish fills. A circle fills 0.79."""


@dataclass(frozen=True, eq=False)
class _Edges:
    """An image's Canny edges."""

    normals: Array
    """(rows, columns): the unit normal of each edge pixel, and 0 elsewhere."""
    points: Array
    tones: Array
    """(rows, columns, colours), from about 0 to 255."""

    @classmethod
    def of(cls, pixels: Array) -> Self:
        planes = np.atleast_3d(np.nan_to_num(pixels.astype(np.float32)))
        low, high = np.percentile(planes, (1, 99))
        smooth = cv2.GaussianBlur((planes - low) * (255 / (high - low or 1)), (0, 0), 1.0)
        dx, dy = (np.atleast_3d(cv2.Sobel(smooth, -1, *axis)) for axis in ((1, 0), (0, 1)))
        slopes = dx + 1j * dy
        slope = np.take_along_axis(slopes, np.abs(slopes).argmax(2)[..., None], 2)[..., 0]
        least = max(3 * float(np.median(np.abs(slope))), 12)
        dx, dy = (part.clip(-3e4, 3e4).astype(np.int16) for part in (slope.real, slope.imag))
        on = cv2.Canny(dx, dy, least, 1.5 * least, L2gradient=True) > 0
        rows, columns = on.nonzero()
        return cls(
            on * slope / np.maximum(np.abs(slope), 1), columns + 1j * rows, np.atleast_3d(smooth)
        )

    def at(self, points: Array) -> tuple[Array, Array]:
        """Return the normal at each point, and whether the point is in the image."""
        rows, columns = self.normals.shape
        x, y = np.rint(points.real).astype(int), np.rint(points.imag).astype(int)
        seen = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        return self.normals[y.clip(0, rows - 1), x.clip(0, columns - 1)] * seen, seen

    def along(self, loop: Array, offsets: Array) -> tuple[Array, Array, Array]:
        """Return (offsets, points) arrays: places beside a loop, if on an edge, if in the image."""
        outwards = _outwards(loop)
        places = loop + offsets[:, None] * outwards
        normals, seen = self.at(places)
        return places, np.abs((normals * outwards.conj()).real) > ALIGNED, seen

    def shares(self, loop: Array, offsets: Array) -> Array:
        """Return the share of a loop that is within a pixel of an edge, at each offset."""
        _, hits, seen = self.along(loop, offsets)
        near = cv2.dilate(hits.astype(np.uint8), np.ones((3, 1), np.uint8))
        return np.asarray((near * seen).sum(1) / np.maximum(seen.sum(1), LEAST_SEEN * len(loop)))

    def is_wall(self, loop: Array) -> bool:
        """Return whether edges run along enough of a loop."""
        return bool(self.shares(loop, np.arange(-1, 2))[1] >= WALL)


def find_dishes(pixels: Array, object_size: float = 0.0) -> dict[str, Polygon]:
    """Return the inside of each dish, measured from the image's corner, by name in reading order.

    One is called "dish", a row or a column of them "dish-1" and so on, and a grid "A1" and so on.
    """
    rows, columns = pixels.shape[:2]
    zoom = min(SIDE / max(rows, columns), 2)
    size = max(round(columns * zoom), 1), max(round(rows * zoom), 1)
    edges = _Edges.of(resized(pixels, *size))
    least = max(LEAST_RADIUS, LEAST_OBJECTS * object_size * zoom / 2)
    frame = shapely.box(0, 0, *size)
    loops = [*_circles(edges, least), *_squares(edges, least)]
    walls = _innermost([Polygon(np.c_[loop.real, loop.imag]) for loop in loops], frame)
    if sum((wall & frame).area for wall in walls) < LEAST_COVER * frame.area:
        return {}
    to_image = columns / size[0], 0, 0, rows / size[1], 0.5 / zoom, 0.5 / zoom
    return _named([affinity.affine_transform(_within_rim(w, edges), to_image) for w in walls])


def _circles(edges: _Edges, least: float) -> Iterator[Array]:
    """Yield the round walls, by a Hough transform. Each is refined as an ellipse, for tilt."""
    shape, (normals, _) = edges.normals.shape, edges.at(edges.points)
    votes, radii = np.zeros(shape[0] * shape[1]), np.arange(int(least), int(0.8 * max(shape)))
    for radius in (*radii[::2], *-radii[::2]):
        centres = edges.points + radius * normals
        x, y = np.rint(centres.real).astype(int), np.rint(centres.imag).astype(int)
        seen = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
        np.add.at(votes, y[seen] * shape[1] + x[seen], 1.0)
    smooth = cv2.GaussianBlur(votes.reshape(shape), (0, 0), 2.0)
    peaks = smooth - cv2.GaussianBlur(smooth, (0, 0), 8.0)
    is_peak = peaks == cv2.dilate(peaks, np.ones((11, 11)))
    rows, columns = np.nonzero(is_peak & (peaks > WEAKEST * peaks.max()))
    unit = np.exp(2j * np.pi * np.arange(POINTS) / POINTS)
    for peak in np.argsort(-peaks[rows, columns], kind="stable")[: CENTRES * (len(radii) > 0)]:
        centre = columns[peak] + 1j * rows[peak]
        shares = edges.shares(centre + unit, radii - 1)
        is_best = shares == cv2.dilate(shares[:, None], np.ones((7, 1)))[:, 0]
        for radius in radii[is_best & (shares > WALL / 2)]:
            loop = _fitted(centre + radius * unit, edges)
            reach = np.abs(loop - loop.mean())
            if reach.min() > ROUND * reach.max() and edges.is_wall(loop):
                yield loop


def _fitted(loop: Array, edges: _Edges, farthest: int = 4) -> Array:
    """Return a loop moved onto the nearest edges by an affine map, by least squares."""
    for reach in (farthest, farthest - 1, 2, 2):
        offsets = np.array(sorted(range(-reach, reach + 1), key=abs))
        _, hits, _ = edges.along(loop, offsets)
        if (on := hits.any(0)).mean() < WALL * LEAST_SEEN:
            break
        own = (loop - loop.mean()) / np.abs(loop - loop.mean()).max()
        moves = np.c_[np.ones(len(own)), own, own.conj()]
        moves = np.c_[moves, 1j * moves]
        across = (moves * _outwards(loop).conj()[:, None]).real
        # A circle is unchanged by rotation, so `rcond` drops that singular direction.
        loop = loop + moves @ np.linalg.lstsq(across[on], offsets[hits.argmax(0)][on], 0.02)[0]
    return loop


def _squares(edges: _Edges, least: float) -> Iterator[Array]:
    """Yield the walls that are rectangles, with rounded corners or sharp ones."""
    joined = cv2.dilate((edges.normals != 0).astype(np.uint8), np.ones((3, 3), np.uint8))
    for contour in cv2.findContours(joined, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (x, y), (width, height), angle = cv2.minAreaRect(contour)
        area, short = cv2.contourArea(cv2.convexHull(contour)), min(width, height)
        if short < max(2 * least, width / 2, height / 2) or area < SQUARE * width * height:
            continue
        corner = np.sqrt(max(width * height - area, 0) / (4 - np.pi))
        across, down = width / 2 - corner, height / 2 - corner
        upright = _loop(shapely.box(-across, -down, across, down).buffer(corner + 1e-3))
        # Whatever touches the wall has pushed a side of the rectangle out.
        loop = _fitted(x + 1j * y + upright * np.exp(1j * np.radians(angle)), edges, 12)
        if edges.is_wall(loop):
            yield loop


def _innermost(walls: list[Polygon], frame: Polygon) -> list[Polygon]:
    """Return the largest walls that are similar and disjoint; or the wells inside them."""
    largest: list[Polygon] = []
    for wall in sorted(walls, key=lambda wall: -wall.area):
        alike = not largest or wall.area >= ALIKE * largest[0].area
        if alike and not any(other.contains(wall.centroid) for other in largest):
            largest.append(wall)
    held = [
        wall
        for wall in walls
        for holder in largest
        if wall.area < (1 - WIDEST_RIM) ** 2 * holder.area and holder.contains(wall.centroid)
    ]
    inner = _innermost(held, frame) if held else []
    inside, around = (sum((wall & frame).area for wall in some) for some in (inner, largest))
    return inner if inner and inside >= HOLDER * around else largest


def _within_rim(wall: Polygon, edges: _Edges) -> Polygon:
    """Return a dish's interior: the wall's polygon, shrunk past its rim."""
    radius, loop = np.sqrt(wall.area / np.pi), _loop(wall)
    reach = round(WIDEST_RIM * radius) + 3
    offsets = np.arange(round(0.75 * reach), -reach - 1, -1)
    lines = offsets[(edges.shares(loop, offsets) >= WALL / 2) | (offsets == 0)]
    outer = max(lines[0] - 1, 0)
    inner = min(outer - RIM[0] * radius, lines[lines >= outer - max(RIM[1] * radius, THINNEST)][-1])
    offsets = np.arange(int(inner), -reach - 1, -1)
    places, _, seen = edges.along(loop, offsets)
    x, y = (np.rint(part[:, seen.all(0)]).astype(int) for part in (places.real, places.imag))
    if x.size:
        tones = np.median(edges.tones[y, x], axis=1)
        band = np.argmax(np.abs(tones - tones[-1]).max(1) <= UNLIKE)
        inner -= band + 1 if band else 0
    return wall.buffer(inner)


def _named(dishes: list[Polygon]) -> dict[str, Polygon]:
    """Name dishes by their rows and columns, so that one that is missed renames no other."""
    centres = np.array([dish.centroid.coords[0] for dish in dishes]) @ (1, 1j)
    if len(dishes) == 1:
        return {"dish": dishes[0]}
    steps = centres - centres[:, None] + np.diag(np.full(len(dishes), np.inf))
    nearest = steps[np.arange(len(dishes)), np.abs(steps).argmin(1)]
    turn = np.mean(np.exp(4j * np.angle(nearest)))
    centres *= np.exp(-1j * np.angle(turn) / 4) if len(dishes) > 3 and abs(turn) > 0.9 else 1
    rows, columns = (_ranks(at, np.sqrt(dishes[0].area) / 2) for at in (centres.imag, centres.real))
    order = np.lexsort((centres.real, rows))
    cells = (rows.max() + 1) * (columns.max() + 1)
    is_grid = 0 < rows.max() < len(ascii_uppercase) and columns.max() and len(dishes) > 0.8 * cells
    if is_grid and len(set(zip(rows, columns, strict=True))) == len(dishes):
        return {f"{ascii_uppercase[rows[n]]}{columns[n] + 1}": dishes[n] for n in order}
    return {f"dish-{number}": dishes[n] for number, n in enumerate(order, 1)}


def _ranks(places: Array, gap: float) -> Array:
    """Return each position's row or column from 0. A new one starts after every wider gap."""
    ordered = np.sort(places)
    return np.searchsorted(ordered[1:][np.diff(ordered) > gap], places, side="right")


def _outwards(loop: Array) -> Array:
    tangents = np.roll(loop, -1) - np.roll(loop, 1)
    return np.asarray(-1j * tangents / np.abs(tangents))


def _loop(shape: Polygon) -> Array:
    """Return evenly spaced points around a shape, clockwise on screen."""
    ring = shapely.geometry.polygon.orient(shape).exterior
    points = shapely.line_interpolate_point(ring, np.arange(POINTS) / POINTS, normalized=True)
    return np.asarray(shapely.get_coordinates(points) @ (1, 1j))
