"""Every object of an image, as a person or another program has marked them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.learning.example import Example
from activebasis.reading.pages import Image, Page, one_page
from activebasis.reading.regions import Region, region_mask

BOX, POINT = ("left", "top", "width", "height"), ("x", "y")


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """All the objects of one image, or of a region of it. What is not marked there is no object.

    Give `boxes`, `points` or `outlines`; with no rows, the image has no objects. The image is
    read once here, to check that they lie in it.
    """

    image: Image
    boxes: ArrayLike | None = None
    """Rows of left, top, width and height, from the image's top-left corner."""
    points: ArrayLike | None = None
    """Rows of x and y, from the centre of the top-left pixel, as detections have them."""
    kinds: str | Sequence[str | None] | None = None
    """One name for all the rows, or a name for each."""
    region: "Region | None" = None
    """The only part that is labelled: a box (left, top, width, height) or a mask."""
    outlines: Sequence[ArrayLike | None] | None = None
    """Polygons of x and y, as detections have them. Beside `boxes`, an object may have None."""

    def __post_init__(self) -> None:
        name, shape = str(self.page), self.page.shape
        if self.outlines is not None:
            self._take_outlines(name)
        one_form = (self.boxes is None) != (self.points is None)
        require(one_form, f"{name}: labels need either boxes or points; give [] for no objects")
        field, columns = ("points", POINT) if self.boxes is None else ("boxes", BOX)
        rows = _rows(getattr(self, field), columns, f"{name}: {field}")
        object.__setattr__(self, field, rows)
        object.__setattr__(self, "kinds", _kinds(self.kinds, len(rows), name))
        _require_inside(rows, shape, name)
        if self.region is not None:
            require(region_mask(self.region, shape, name).any(), f"{name}: the region is empty")

    def _take_outlines(self, name: str) -> None:
        require(isinstance(self.outlines, Iterable), f"{name}: outlines must be a list of polygons")
        require(self.points is None, f"{name}: labels have outlines or points, not both")
        drawn = [o if o is None else _rows(o, POINT, f"{name}: an outline") for o in self.outlines]  # type: ignore[union-attr]
        whole = [outline for outline in drawn if outline is not None]
        require(all(len(o) >= 3 for o in whole), f"{name}: an outline needs at least three points")
        if self.boxes is None:
            object.__setattr__(
                self, "boxes", [[*o.min(0) + 0.5, *np.ptp(o, axis=0)] for o in whole]
            )
        same = len(_rows(self.boxes, BOX, f"{name}: boxes")) == len(drawn)  # type: ignore[arg-type]
        require(same, f"{name}: each object needs an outline, or a box and None")
        object.__setattr__(self, "outlines", tuple(drawn))

    @cached_property
    def page(self) -> Page:
        """The image as a page, which has its name and `read`s its pixels."""
        return one_page(self.image)

    @property
    def centres(self) -> Array:
        """(n, 2): the x and y of each, as detections have them; those outside the region too."""
        if self.boxes is None:
            return np.asarray(self.points)
        boxes = np.asarray(self.boxes)
        return np.asarray(boxes[:, :2] + boxes[:, 2:] / 2 - 0.5)

    @property
    def sizes(self) -> Array | None:
        """(n, 2): the width and height of each; None for points."""
        return None if self.boxes is None else np.asarray(self.boxes)[:, 2:]

    @property
    def names(self) -> tuple[str | None, ...]:
        """The kind of each, or None where it has none."""
        if self.kinds is None or isinstance(self.kinds, str):
            return (self.kinds,) * len(self.centres)
        return tuple(self.kinds)

    def covers(self, x: ArrayLike, y: ArrayLike, shape: tuple[int, ...]) -> Array:
        """Return whether points lie in the labelled part of the image, whose shape is given.

        As in `find`, a point beyond the border counts as the pixel nearest to it.
        """
        if self.region is None:
            return np.ones(np.broadcast(x, y).shape, bool)
        rows, columns = shape[:2]
        mask = region_mask(self.region, (rows, columns), str(self.page))
        row = np.clip(np.rint(y), 0, rows - 1).astype(int)
        column = np.clip(np.rint(x), 0, columns - 1).astype(int)
        return np.asarray(mask[row, column])

    def __repr__(self) -> str:
        form = "points" if self.boxes is None else "boxes"
        return f"<Labels of {self.page}: {form} {len(self.centres)}>"


Lesson = Example | Labels


def examples_of(lesson: Lesson) -> list[Example]:
    """Return an example for each object of a lesson, with its box or its point."""
    if isinstance(lesson, Example):
        return [lesson]
    form, rows = ("point", lesson.points) if lesson.boxes is None else ("box", lesson.boxes)
    marked = zip(np.asarray(rows).tolist(), lesson.names, strict=True)
    return [Example(lesson.page, kind=kind, **{form: tuple(row)}) for row, kind in marked]  # type: ignore[arg-type]


def _rows(values: ArrayLike, columns: Sequence[str], name: str) -> Array:
    """Return a copy that cannot be changed, as (n, columns) floats."""
    problem = f"{name} must be rows of {len(columns)} numbers: {', '.join(columns)}"
    try:
        rows = np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(problem) from None
    if rows.shape == (0,):
        rows = rows.reshape(0, len(columns))
    require(rows.shape[1:] == (len(columns),), problem)
    require(np.isfinite(rows).all(), f"{name} must not hold NaN or infinity")
    rows.flags.writeable = False
    return rows


def _kinds(kinds: object, count: int, name: str) -> str | tuple[str | None, ...] | None:
    if kinds is None:
        return None
    listed = list(kinds) if isinstance(kinds, Iterable) and not isinstance(kinds, str) else [kinds]
    for kind in listed:
        named = kind is None or (isinstance(kind, str) and kind.strip())
        require(named, f"{name}: a kind must be a name, not {kind!r}")
    if isinstance(kinds, str):
        return str(kinds)
    require(len(listed) == count, f"{name}: there are {count} labels, but {len(listed)} kinds")
    return tuple(None if kind is None else str(kind) for kind in listed)


def _require_inside(rows: Array, shape: tuple[int, int], name: str) -> None:
    """Refuse a box with no part in the image, and a point over half a pixel beyond its border."""
    start, sides, size = rows[:, :2], rows[:, 2:], shape[::-1]
    outside = f"lies outside the image, which is {size[0]}x{size[1]}"
    if rows.shape[1] == len(POINT):
        form, faults = "point", {outside: (start < -1) | (start > size)}
    else:
        beyond = (start + sides <= 0) | (start >= size)
        form, faults = "box", {"has no width or no height": sides <= 0, outside: beyond}
    for fault, found in faults.items():
        if len(wrong := rows[found.any(axis=1)]):
            numbers = ", ".join(f"{value:g}" for value in wrong[0])
            more = f", like {len(wrong) - 1} more" * (len(wrong) > 1)
            raise InputError(f"{name}: the {form} ({numbers}) {fault}{more}")
