"""From sheets and their images to the labels of each page."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.files.exports import TO_CORNER
from activebasis.files.labels.matching import Stack, name_of
from activebasis.files.labels.sheet import Place, Sheet, Zone
from activebasis.learning.labels import Labels
from activebasis.reading.pages import Page
from activebasis.reading.planes import Position, page_at
from activebasis.reading.tiff_metadata import imagej_metadata

FRACTION_BITS, FARTHEST = 4, 2**20
"""OpenCV takes 32-bit coordinates: this many bits are the fraction, and this bounds the rest."""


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
            warnings.warn(f"{name}: {problem}", stacklevel=3)


def _by_page(sheet: Sheet, stack: Stack, own: int | None) -> Iterator[tuple[Page, Sheet]]:
    """Yield the pages that have marks, each with its share. With no marks, all are empty."""
    first = next(iter(stack.values()))
    places = {mark.place for mark in sheet.marks} | {zone.place for zone in sheet.zones}

    def index_of(place: Place) -> int:
        if own is not None and (place is None or sheet.portable):
            return own
        if len(stack) == 1 and (place is None or (sheet.portable and len(places) == 1)):
            return first.index
        if place is None:
            how = f"add a column `page`, or end the file's name with -page{first.index}"
            problem = f"{sheet.path}: {first.name} is a stack, and no page is named; {how}"
            require(sheet.portable, problem)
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
    boxes = np.array([(m.left, m.top, m.width, m.height) for m in marks], float).reshape(-1, 4)
    names = [unicodedata.normalize("NFC", mark.kind or "").strip() or None for mark in marks]
    kinds = names if any(names) else None
    try:
        _require_fit(sheet, page)
        unit = np.array(page.shape[::-1] if sheet.unit == "image" else (1, 1))
        boxes *= np.tile(unit, 2)
        region = _region([zone for part in sheets for zone in part.zones], page.shape)
        if boxes[:, 2:].any(axis=1).all():
            drawn = [None if m.outline is None else m.outline * unit - TO_CORNER for m in marks]
            outlines = None if all(outline is None for outline in drawn) else drawn
            return Labels(page, boxes=boxes, kinds=kinds, region=region, outlines=outlines)
        points = boxes[:, :2] + boxes[:, 2:] / 2 - TO_CORNER
        return Labels(page, points=points, kinds=kinds, region=region)
    except InputError as error:
        raise InputError(f"{sheet.path}: {error}") from None


def _title(sheet: Sheet) -> str:
    return f"{sheet.path} ({sheet.image})" if sheet.image else str(sheet.path)


def _require_fit(sheet: Sheet, page: Page) -> None:
    """Refuse labels that were made at another size, or in a unit other than pixels."""
    rows, columns = sheet.shape or page.shape
    sizes = f"{page.shape[1]}x{page.shape[0]}, but the labels are for {columns}x{rows}"
    require((rows, columns) == page.shape, f"{page} is {sizes}")
    if sheet.unit == "imagej":
        unit = imagej_metadata(page.source).get("unit", "pixel")
        advice = "save the selections instead; or, if the table is in pixels, keep only X and Y"
        in_pixels = str(unit).startswith("pixel")
        require(in_pixels, f"{page} has a scale, so ImageJ measures it in {unit}; {advice}")


def _region(zones: Sequence[Zone], shape: tuple[int, int]) -> Array | None:
    """Return a mask of the labelled zones, or of the whole image, less the zones left out."""
    if not zones:
        return None
    mask = np.full(shape, not any(zone.labelled for zone in zones), np.uint8)
    for zone in sorted(zones, key=lambda zone: not zone.labelled):
        corners = np.clip(zone.corners - TO_CORNER, -FARTHEST, FARTHEST) * 2**FRACTION_BITS
        fixed = np.rint(corners).astype(np.int32)
        cv2.fillPoly(mask, [fixed], int(zone.labelled), shift=FRACTION_BITS)
    return mask.view(bool)
