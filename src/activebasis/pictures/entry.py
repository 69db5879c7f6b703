"""What the report keeps of one page, within a budget that the run's pages share."""

import math
from collections.abc import Sequence
from itertools import chain, repeat

import cv2
import msgspec
import numpy as np
from numpy.typing import ArrayLike

from activebasis.arrays import Array
from activebasis.pictures.encode import jpeg_bytes
from activebasis.pictures.pen import bar_ends
from activebasis.pictures.tones import to_rgb, tone_range
from activebasis.search.found import Found
from activebasis.units import PixelSize

RUN_PIXELS = 100_000_000
"""Pixels of all the thumbnails of a run: 10 to 25 MB as JPEG."""
THUMBNAIL_PIXELS = (64**2, 3000**2)
"""Fewest and most pixels of one thumbnail."""
RUN_SKETCHES = 40_000
"""Matches whose strokes and outlines a run keeps, at about 400 bytes each; the rest are boxes."""
CLOSE_CALLS = 12
"""Matches shown as crops on each side of the threshold."""
LONGEST_SIDE = 16_000
"""Browsers draw no longer picture."""
SCORE_DIGITS = 7
CROP_PIXELS = 96**2
CROP_MARGIN = 1.6
"""Side of a crop over that of its object, to show what lies around it."""

Box = tuple[int, int, int, int]
"""Left, top, width and height on a page."""


class Picture(msgspec.Struct, frozen=True):
    """Part of a page, perhaps reduced."""

    box: Box
    jpeg: bytes


class Mark(msgspec.Struct, frozen=True, array_like=True):
    """One match. It is stored as a list, whose order the page's script relies on."""

    template: int
    score: float
    """With as many digits as in the table."""
    accepted: bool
    x: float
    y: float
    width: float
    height: float
    tilt: int
    unit: float = 0.0
    """Pixels in one step of `strokes` and `outline`, which are int8 pairs x, y from the centre."""
    strokes: bytes = b""
    outline: bytes = b""
    crop: Picture | None = None
    """A sharper picture than the thumbnail, for a match near the threshold."""


class Entry(msgspec.Struct, frozen=True):
    """One page of the report."""

    name: str
    page: int
    thumbnail: Picture
    marks: list[Mark]
    floor: float | None = None
    """The score down to which matches were kept, if that is not the run's threshold."""
    left_out: dict[str, list[Mark]] = {}
    """What the rules did not count, by reason."""
    regions: list[tuple[str, list[list[list[float]]]]] = []
    """Each region's name and closed edges, from the image's corner."""
    scale: PixelSize | None = None


def page_entry(
    name: str,
    page: int,
    pixels: Array,
    found: Found,
    accepted: Array,
    outlines: Sequence[Array] | None,
    pages_in_run: int,
    floor: float | None = None,
) -> Entry:
    """Return a page's entry. `found` holds rejected matches too; `outlines` only the accepted."""
    tones = tone_range(pixels)
    rows, columns = pixels.shape[:2]
    budget = int(np.clip(RUN_PIXELS / pages_in_run, *THUMBNAIL_PIXELS))
    thumbnail = _picture(pixels, tones, (0, 0, columns, rows), budget)

    kept, rejected = np.flatnonzero(accepted), np.flatnonzero(np.logical_not(accepted))
    marks = marks_of(found, accepted, outlines, RUN_SKETCHES // pages_in_run)
    if rows * columns > budget:
        # The matches nearest the threshold are spread over the pages, so each keeps only a few.
        count = int(np.clip(10 * CLOSE_CALLS / pages_in_run, 1, CLOSE_CALLS))
        for row in (*kept[-count:], *rejected[:count]):
            mark = marks[row]
            half = CROP_MARGIN * max(mark.width, mark.height) / 2 + 1
            box = square_around((mark.x, mark.y), half, pixels.shape)
            marks[row] = msgspec.structs.replace(
                mark, crop=_picture(pixels, tones, box, CROP_PIXELS)
            )
    return Entry(name, page, thumbnail, marks, floor)


def marks_of(
    found: Found, accepted: Array, outlines: Sequence[Array] | None, sketches: int
) -> list[Mark]:
    """Return a mark for each match. Up to `sketches`, accepted first, keep strokes and outlines."""
    matches, order = found.matches, np.argsort(np.logical_not(accepted), kind="stable")
    boxes = np.c_[matches.centres, found.width, found.height].astype(float).round(1).tolist()
    scores = (float(f"{score:.{SCORE_DIGITS}g}") for score in matches.score.tolist())
    columns = matches.template.tolist(), scores, map(bool, accepted), boxes, found.tilt.tolist()
    marks = [
        Mark(template, score, kept, x, y, width, height, round(tilt))
        for template, score, kept, (x, y, width, height), tilt in zip(*columns, strict=True)
    ]
    if rows := order[:sketches].tolist():
        strokes = [found.strokes[row] for row in rows]
        ends = bar_ends(*np.vstack(strokes).T[:4]).reshape(-1, 2)
        bars = np.split(ends, 2 * np.cumsum([*map(len, strokes)]))
        for row, own, outline in zip(rows, bars, chain(outlines or (), repeat(None)), strict=False):
            marks[row] = _sketched(marks[row], own, outline)
    return marks


def _sketched(mark: Mark, ends: Array, outline: Array | None) -> Mark:
    points = (ends if outline is None else np.concatenate([ends, outline])) - (mark.x, mark.y)
    unit = math.ceil(np.abs(points).max(initial=1) / 127 * 1000) / 1000
    steps = np.rint(points / unit).astype(np.int8)
    bars, loop = steps[: len(ends)].tobytes(), steps[len(ends) :].tobytes()
    return msgspec.structs.replace(mark, unit=unit, strokes=bars, outline=loop)


def square_around(centre: ArrayLike, half: float, shape: tuple[int, ...]) -> Box:
    """Return the box that reaches `half` from a centre each way, cut to an image's shape."""
    ends = np.add(centre, [[-half], [half]]).clip(0, (shape[1] - 1, shape[0] - 1))
    (left, top), (right, bottom) = ends.astype(int).tolist()
    return left, top, right - left + 1, bottom - top + 1


def _picture(pixels: Array, tones: tuple[float, float], box: Box, budget: int) -> Picture:
    return Picture(box, jpeg_bytes(reduced_part(pixels, tones, box, budget)))


def reduced_part(pixels: Array, tones: tuple[float, float], box: Box, budget: int) -> Array:
    """Return part of a page as RGB, reduced to at most `budget` pixels."""
    left, top, width, height = box
    zoom = min(1, np.sqrt(budget / (width * height)), LONGEST_SIDE / max(width, height))
    # Skipping pixels first bounds the work, and still leaves four or more to average.
    step = max(min(int(0.5 / zoom), width, height), 1)
    part = pixels[top : top + height, left : left + width][step // 2 :: step, step // 2 :: step]
    size = max(int(width * zoom), 1), max(int(height * zoom), 1)
    return cv2.resize(to_rgb(part, tones), size, interpolation=cv2.INTER_AREA)
