"""From sheets and their images to the labels of each page."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from activebasis.arrays import Array
from activebasis.errors import InputWarning, require
from activebasis.files.exports import TO_CORNER
from activebasis.files.labels.matching import Stack, name_of
from activebasis.files.labels.sheet import Mark, Place, Sheet, Zone
from activebasis.learning.labels import Labels
from activebasis.reading.orientation import stored_shape, to_upright, upright_boxes
from activebasis.reading.page import Page, explained
from activebasis.reading.planes import Position, page_at, require_one_series
from activebasis.reading.tiff_metadata import imagej_calibration

FRACTION_BITS, FARTHEST = 4, 2**20
"""OpenCV takes 32-bit coordinates: this many bits are the fraction, and this bounds the rest."""
MIRRORED_ERROR = 0.25
"""Y was inverted if the means' error at the mirrored places is under this share of the usual."""


def place_sheets(matched: Iterable[tuple[Sheet, tuple[Stack, int | None]]]) -> list[Labels]:
    """Return the labels of each page that some sheet is about, in the sheets' order."""
    pages: dict[Page, list[Sheet]] = defaultdict(list)
    for sheet, (stack, named_page) in matched:
        for page, part in _by_page(sheet, stack, sheet.page if named_page is None else named_page):
            pages[page].append(part)
    return [_labels(page, sheets) for page, sheets in pages.items()]


def warn_of_spellings(labels: Iterable[Labels], name: str) -> None:
    """Warn of kinds that may be one, typed twice. They are not merged: "a" and "A" may be meant."""
    spellings: dict[str, str] = {}
    for kind in dict.fromkeys(kind for one in labels for kind in one.names if kind):
        plain = re.sub(r"[\s._-]", "", unicodedata.normalize("NFKC", kind).casefold())
        if (first := spellings.setdefault(plain, kind)) != kind:
            problem = (
                f"{first!r} and {kind!r} are taken as two kinds; if they are one, spell it alike"
            )
            warnings.warn(f"{name}: {problem}", InputWarning, stacklevel=3)


def _by_page(sheet: Sheet, stack: Stack, own: int | None) -> Iterator[tuple[Page, Sheet]]:
    """Split a sheet among the pages that it marks. A sheet with no marks labels all as empty."""
    first = next(iter(stack.values()))
    require(len(stack) == 1 or not sheet.unclear_pages, f"{sheet.path}: {sheet.unclear_pages}")
    places = {mark.place for mark in sheet.marks} | {zone.place for zone in sheet.zones}

    def index_of(place: Place) -> int:
        if own is not None and (place is None or sheet.any_page):
            return own
        if len(stack) == 1 and (place is None or (sheet.any_page and len(places) == 1)):
            return first.index
        if place is None:
            how = f"add a column `page`, or end the file's name with -page{first.index}"
            problem = f"{sheet.path}: {first.name} is a stack, and no page is named; {how}"
            require(sheet.any_page, problem)
            require_one_series(stack.values(), str(sheet.path))
            return first.index
        if isinstance(place, Position):
            return page_at(place, stack.values(), str(sheet.path))
        return place

    indexes = {place: index_of(place) for place in places}
    for index in sorted(set(indexes.values())) or (stack if own is None else [own]):
        require(index in stack, f"{sheet.path}: {name_of(stack)} has no page {index}")
        marks = [mark for mark in sheet.marks if indexes[mark.place] == index]
        zones = [zone for zone in sheet.zones if indexes[zone.place] == index]
        yield stack[index], replace(sheet, marks=marks, zones=zones)


def _labels(page: Page, sheets: Sequence[Sheet]) -> Labels:
    """Return a page's boxes; or, if any mark is a point, the centres of all."""
    sheet = sheets[0]
    for other in sheets[1:]:
        same = (other.path, other.image) == (sheet.path, sheet.image)
        lone = {other.path.suffix.lower(), sheet.path.suffix.lower()} == {".roi"}
        require(same or lone, f"{_title(sheet)} and {_title(other)} are both labels of {page}")
    marks = [mark for part in sheets for mark in part.marks]
    names = [unicodedata.normalize("NFC", mark.kind or "").strip() or None for mark in marks]
    kinds = names if any(names) else None
    with explained(str(sheet.path)):
        turn = _turn(sheet, page)
        if sheet.unit == "imagej":
            _require_pixels(marks, page, turn)
        unit = np.array(page.shape[::-1] if sheet.unit == "image" else (1, 1))

        def placed(points: Array) -> Array:
            return to_upright(points * unit, page.shape, turn) - TO_CORNER

        boxes = np.array([(m.left, m.top, m.width, m.height) for m in marks], float).reshape(-1, 4)
        boxes = upright_boxes(boxes * np.tile(unit, 2), page.shape, turn)
        ends = np.vstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        in_one_pixel = len(ends) and 0 < np.ptp(ends, axis=0).max() < 1
        require(not in_one_pixel, "all its labels lie within one pixel, so they are not in pixels")
        zones = [zone for part in sheets for zone in part.zones]
        region = _region([replace(z, rings=[*map(placed, z.rings)]) for z in zones], page.shape)
        if boxes[:, 2:].any(axis=1).all():
            drawn = [None if mark.outline is None else placed(mark.outline) for mark in marks]
            outlines = None if all(outline is None for outline in drawn) else drawn
            return Labels(page, boxes=boxes, kinds=kinds, region=region, outlines=outlines)
        points = boxes[:, :2] + boxes[:, 2:] / 2 - TO_CORNER
        return Labels(page, points=points, kinds=kinds, region=region)


def _title(sheet: Sheet) -> str:
    return f"{sheet.path} ({sheet.image})" if sheet.image else str(sheet.path)


def _turn(sheet: Sheet, page: Page) -> int:
    """Return the orientation that maps a sheet onto its upright image. Refuse another size."""
    turn = page.layout.orientation
    stored = stored_shape(page.shape, turn)
    rows, columns = sheet.shape or page.shape
    sizes = f"{page.shape[1]}x{page.shape[0]}, but the labels are for {columns}x{rows}"
    require((rows, columns) in (page.shape, stored), f"{page} is {sizes}")
    if sheet.shape and stored != page.shape:
        return turn if sheet.shape == stored else 0
    doubt = "has an EXIF orientation, which some programs follow and others ignore"
    advice = "save it without the tag, turned as it was when it was labelled"
    require(turn < 2 or sheet.drawn_on != "either", f"{page} {doubt}; {advice}")
    return turn if sheet.drawn_on == "stored" else 0


def _require_pixels(marks: Sequence[Mark], page: Page, turn: int) -> None:
    """Refuse ImageJ's Results unless they are in pixels, with y downward."""
    how = imagej_calibration(page.source) or ("in µm" if page.layout.micrometres else "")
    advice = "save the selections instead; or, if the table is in pixels, keep only x and y"
    require(not how, f"{page} has a scale, so ImageJ measures it {how}; {advice}")
    measured = [mark for mark in marks if mark.mean is not None]
    if not measured:
        return
    # A table does not say if Y was inverted, so compare its means with the pixels both ways.
    gray = np.atleast_3d(page.read()).mean(axis=2, dtype=np.float32)
    means = np.array([mark.mean for mark in measured])
    last = stored_shape(page.shape, turn)[0] - 1

    def misfit(tops: Iterable[float]) -> float:
        pairs = zip(measured, tops, strict=True)
        centres = np.array([(m.left + m.width / 2, top + m.height / 2) for m, top in pairs])
        x, y = to_upright(centres, page.shape, turn).clip(0, np.subtract(gray.shape[::-1], 1)).T
        return off(gray[y.astype(int), x.astype(int)])

    def off(tones: ArrayLike) -> float:
        return float(np.median(np.abs(np.subtract(means, tones))))

    usual = min(misfit(mark.top for mark in measured), off(np.median(gray)))
    upward = misfit(last - mark.top for mark in measured) < MIRRORED_ERROR * usual
    advice = "measure again without Invert Y coordinates"
    require(not upward, f"its means fit {page} only with y upward; {advice}")


def _region(zones: Sequence[Zone], shape: tuple[int, int]) -> Array | None:
    """Return a mask of the labelled zones, or of the whole image, less the zones left out."""
    if not zones:
        return None
    mask = np.full(shape, not any(zone.labelled for zone in zones), np.uint8)
    for zone in sorted(zones, key=lambda zone: not zone.labelled):
        rings = [np.nan_to_num(ring).clip(-FARTHEST, FARTHEST) for ring in zone.rings]
        fixed = [np.rint(ring * 2**FRACTION_BITS).astype(np.int32) for ring in rings]
        cv2.fillPoly(mask, fixed, int(zone.labelled), shift=FRACTION_BITS)
    return mask.view(bool)
