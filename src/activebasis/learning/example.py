"""What a user points at, checked and placed on the pages that are learned from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.maps.layer import pose_matrices
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Image, Page, one_page
from activebasis.reading.regions import are_numbers
from activebasis.search.matches import Matches
from activebasis.templates.template import Template

UNNAMED = "shape-0"
SLIP = (0.25, 0.015)
"""How far outside the image a click may lie: as a share of the object's size, or of the image's."""
LEAST_SIDE = 3
PAGE_SIDES, LEAST_PAGE = 40, 1500
"""Learning uses a square of each page, whose side is this many object lengths, and at least this
many pixels."""


@dataclass(frozen=True, eq=False)
class Example:
    """An object to look for, or, with `negative`, something not to mistake for one."""

    image: Image
    box: tuple[float, float, float, float] | None = None
    """Left, top, width and height from the image's top-left corner. None is the whole image."""
    kind: str | None = None
    """The name under which it is counted; for a negative, the only kind that it applies to."""
    mask: Array | None = None
    """False where the pixels do not matter; of the box's shape or the image's."""
    negative: bool = False
    point: tuple[float, float] | None = None
    """A click in place of a box: x and y from the centre of the top-left pixel."""


@dataclass(frozen=True, eq=False)
class Shown:
    """An example as a box around a centre, on one of the pages."""

    example: Example
    name: str
    page: int
    x: float
    y: float
    width: float
    height: float
    pixels: Array
    """The box and a margin around it."""
    mask: Array | None
    mask_centre: tuple[float, float]

    @property
    def has_ground(self) -> bool:
        """Whether its image includes background around the box."""
        return math.prod(self.pixels.shape[:2]) > 1.3 * self.width * self.height

    def weights(self, points: Array) -> Array:
        """Return the mask, as 0 or 1, at points (x, y) from the centre."""
        if self.mask is None:
            return np.ones(len(points))
        places = np.rint(points + self.mask_centre).astype(int)
        column, row = np.clip(places, 0, np.array(self.mask.shape[::-1]) - 1).T
        weights: Array = 1.0 * self.mask[row, column]
        return weights


def as_matches(shown: Sequence[Shown], template: Template, pages: int) -> list[Matches]:
    """Return the examples of each page as a template's upright matches, as large as their boxes."""
    page, x, y, area = np.array([(s.page, s.x, s.y, s.width * s.height) for s in shown]).T
    # The box of a long object that lies diagonally has more area than the object.
    sides = np.abs(pose_matrices(template.tilt)[0]) * (template.width, template.height)
    boxes = Matches.at(x, y, scale=np.sqrt(area / np.hypot(*sides.T).prod()))
    return [boxes[page == number] for number in range(pages)]


def place_examples(
    examples: Sequence[Example], others: Sequence[Page]
) -> tuple[list[Page], list[Shown]]:
    """Return the pages to learn from, none twice and the examples' own first; and the examples."""
    windows: list[_Window] = []
    hashed: dict[int, str] = {}  # Many examples may share one large image.
    shown, side = [], float(LEAST_PAGE)
    for example in examples:
        page = one_page(example.image)
        pixels = page.read()
        one, source = shown_in(example, pixels, str(page)), id(example.image)
        image = hashed[source] = hashed.get(source) or fingerprint(pixels)
        side = max(side, PAGE_SIDES * one.width, PAGE_SIDES * one.height)
        # In a second window over the same place, an example would pass for another of its class.
        own = (n for n, w in enumerate(windows) if w.image == image and w.holds(one, pixels.shape))
        if (number := next(own, len(windows))) == len(windows):
            window, left, top = excerpt(pixels, side, (one.x, one.y))
            windows.append(_Window(image, Page(window, str(page)), left, top))
        _, _, left, top = windows[number]
        shown.append(replace(one, page=number, x=one.x - left, y=one.y - top))
    for page in others:
        image = fingerprint(pixels := page.read())
        if all(image != known.image for known in windows):
            window, left, top = excerpt(pixels, side)
            windows.append(_Window(image, Page(window, str(page)), left, top))
    return [known.page for known in windows], shown


class _Window(NamedTuple):
    """The part of an image that is learned from, with that image's fingerprint."""

    image: str
    page: Page
    left: int
    top: int

    def holds(self, one: Shown, shape: tuple[int, ...]) -> bool:
        """Return whether an example and its surroundings lie within, as far as the image goes."""
        centre, reach = np.array([one.x, one.y]), 1.5 * max(one.width, one.height)
        low, high = (centre - reach).clip(0), np.minimum(centre + reach, shape[1::-1])
        corner = np.array([self.left, self.top])
        return bool(((low >= corner) & (high <= corner + self.page.shape[::-1])).all())


def by_kind(shown: Sequence[Shown]) -> dict[str, list[Shown]]:
    """Return each kind's examples, without the negatives."""
    kinds: dict[str, list[Shown]] = {}
    for one in (s for s in shown if not s.example.negative):
        kinds.setdefault(one.example.kind or UNNAMED, []).append(one)
    require(kinds, "every example is negative; at least one must show what to find")
    return kinds


def negatives_of(kind: str, shown: Sequence[Shown]) -> list[Shown]:
    """Return the negative examples that name a kind, or name none."""
    return [one for one in shown if one.example.negative and one.example.kind in (None, kind)]


def excerpt(
    pixels: Array, side: float, centre: tuple[float, float] | None = None
) -> tuple[Array, int, int]:
    """Return a square of an image around a point or its middle; and the square's left and top."""
    size, side = np.array(pixels.shape[1::-1]), int(side)
    middle = size / 2 if centre is None else np.array(centre)
    left, top = np.clip(middle - side / 2, 0, np.maximum(size - side, 0)).astype(int).tolist()
    window = pixels[top : top + side, left : left + side]
    return window if window.shape == pixels.shape else window.copy(), left, top


def point_in(example: Example, pixels: Array, name: str, size: float = 0) -> tuple[float, float]:
    """Return an example's point, or say what is wrong with it. `size` is that of the objects."""
    require(example.box is None, f"{name}: an example has a box or a point, not both")
    require(are_numbers(example.point, 2), f"{name}: a point is two numbers: x, y")
    (x, y), (rows, columns) = map(float, np.asarray(example.point)), pixels.shape[:2]
    outside = f"lies outside the image, which is {columns}x{rows}"
    inside = float(np.clip(x, 0, columns - 1)), float(np.clip(y, 0, rows - 1))
    slip = np.abs(np.subtract((x, y), inside)).max()
    near = slip <= max(SLIP[0] * size, SLIP[1] * max(rows, columns), 1)
    require(near, f"{name}: the point ({x:g}, {y:g}) {outside}")
    return inside


def shown_in(example: Example, pixels: Array, name: str, *, needs_shape: bool = True) -> Shown:
    """Return an example as a box on its image, or say what is wrong with it."""
    rows, columns = pixels.shape[:2]
    try:
        box = (0, 0, columns, rows) if example.box is None else example.box
        left, top, width, height = map(float, box)
    except (TypeError, ValueError):
        raise InputError(f"{name}: a box is four numbers: left, top, width, height") from None
    label = f"{name}: the example's box ({left:g}, {top:g}, {width:g}, {height:g})"
    require(min(width, height) >= LEAST_SIDE, f"{label} is under {LEAST_SIDE} pixels wide or high")
    across, down = min(left + width, columns) - max(left, 0), min(top + height, rows) - max(top, 0)
    inside = across > 0 and across * down >= 0.5 * width * height
    require(inside, f"{label} lies outside the image, which is {columns}x{rows}")

    def within(margin: float) -> Array:
        x, y = round(left - margin * width), round(top - margin * height)
        return pixels[
            max(y, 0) : round(top + (1 + margin) * height),
            max(x, 0) : round(left + (1 + margin) * width),
        ]

    # A box drawn tightly round a plain rectangle has its edges just outside.
    seen = within(0.05).astype(float)
    known = seen[np.isfinite(seen).reshape(*seen.shape[:2], -1).all(2)]
    has_shape = known.size and np.ptp(known, axis=0).any()
    require(has_shape or not needs_shape, f"{label} is flat, so it has no shape")
    x, y = left + width / 2 - 0.5, top + height / 2 - 0.5
    mask, centre = None if example.mask is None else np.asarray(example.mask) != 0, (x, y)
    if mask is not None:
        if mask.shape != (rows, columns):
            fits = mask.ndim == 2 and np.abs(np.subtract(mask.shape, (height, width))).max() <= 1
            require(
                fits, f"{label} has a mask of shape {mask.shape}: neither its own nor the image's"
            )
            centre = (mask.shape[1] - 1) / 2, (mask.shape[0] - 1) / 2
        require(mask.sum() >= 0.05 * width * height, f"{label} has a mask that leaves too little")
    return Shown(example, name, 0, x, y, width, height, within(0.2).copy(), mask, centre)
