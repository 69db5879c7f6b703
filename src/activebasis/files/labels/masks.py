"""Labels from an image in which 0 is the background, and each object has a value of its own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from scipy import ndimage

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.files.labels.sheet import Mark, Sheet
from activebasis.reading.folders import LOSSY
from activebasis.reading.pages import Page, pages_of
from activebasis.reading.tiff_metadata import imagej_metadata

VOID = (224, 224, 192)
"""The colour of 255 in Pascal VOC's palette, which is the band around each object."""
MOST_OF_BORDER = 0.9
"""A value that covers more of the image's border is its background, so the mask is inverted."""
PIECES_PER_VALUE = 2
"""A neighbour may cut an object in two. With more pieces than this, values are being reused."""
MOST_REUSED = 16
"""A mask of classes has at most so many values. A photograph has more, in scattered specks."""
SPECK = 4
"""A photograph's median piece has a box of at most so many pixels."""
FINER = 2
"""Masks are enlarged by this factor before tracing their contours."""
TOUCHING = np.ones((3, 3))
"""8-connectivity."""

Window = tuple[slice, slice]


def read_label_image(path: Path) -> Iterator[Sheet]:
    """Yield a sheet for each page. If every object is one pixel, they are points."""
    lossy = path.suffix.lower() in LOSSY
    require(not lossy, f"{path}: JPEG changes the values of a label image; use PNG or TIFF")
    pages = pages_of(path)
    untagged: Literal["stored", "either"] = "stored" if imagej_metadata(path) else "either"
    for page in pages:
        numbers = _numbered(_values(page), str(page))
        marks = [
            mark_of(numbers[window] == number, window[1].start, window[0].start)
            for number, window in _objects(numbers, str(page))
        ]
        if all(mark.width == mark.height == 1 for mark in marks):
            marks = [Mark(mark.left + 0.5, mark.top + 0.5) for mark in marks]
        index = page.index if len(pages) > 1 else None
        drawn_on = "upright" if page.layout.orientation else untagged
        yield Sheet(path, marks, page=index, shape=numbers.shape, drawn_on=drawn_on)


def mark_of(mask: Array, x: int, y: int) -> Mark:
    """Return the box of a mask whose corner is at x, y, and the outline of its largest piece."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8, order="C"))
    # Contours pass through pixels' centres. In an enlarged copy, those round to pixels' corners.
    fine = mask[top : top + height, left : left + width].repeat(FINER, 0).repeat(FINER, 1)
    loops, _ = cv2.findContours(fine.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = np.rint((max(loops, key=cv2.contourArea)[:, 0] + 0.5) / FINER)
    corners = corners[(corners != np.roll(corners, 1, axis=0)).any(1)]
    return Mark(x + left, y + top, width, height).drawn_as([np.add(corners, (x + left, y + top))])


def _values(page: Page) -> Array:
    """Return the stored values, with 0 wherever the image is transparent, void or has no data."""
    raster = page.raster()
    require(not page.layout.channels, f"{page}: a label image has one channel, not several")
    values = raster.stored[..., 0] if raster.stored.shape[2] < 3 else raster.stored[..., :3]
    if raster.alpha is not None:
        values = (values.T * raster.alpha.T).T
    if raster.indexes is not None:
        values = values * ~((values == 255) & (raster.samples == VOID).all(axis=2))
    return np.where(np.isnan(values), 0, values) if values.dtype.kind == "f" else values


def _numbered(pixels: Array, name: str) -> Array:
    """Return (rows, columns): 0 for the background, and 1, 2 and so on for the other values."""
    whole = pixels.dtype.kind != "f" or (pixels == np.floor(pixels)).all()
    require(whole and pixels.min() >= 0, f"{name}: a label image holds whole numbers from 0 up")
    if pixels.ndim == 3:
        pixels = pixels.astype(np.int64) @ (1 << 32, 1 << 16, 1)
    marked = pixels != 0
    require(not marked.all(), f"{name}: this is no label image, since no pixel is 0")
    numbers = np.zeros(pixels.shape, np.int32)
    numbers[marked] = np.unique(pixels[marked], return_inverse=True)[1] + 1
    border = np.bincount(np.r_[numbers[0], numbers[-1], numbers[:, 0], numbers[:, -1]])
    inverted = border[1:].max(initial=0) > MOST_OF_BORDER * border.sum()
    advice = "if its objects are black, invert it"
    require(not inverted, f"{name}: the background of a label image must be 0; {advice}")
    return numbers


def _objects(numbers: Array, name: str) -> list[tuple[int, Window]]:
    """Return each object's value and slices: one for each value, or for each piece of a class."""
    values: list[Window] = ndimage.find_objects(numbers)
    pieces = [
        (number, (_moved(inner[0], window[0].start), _moved(inner[1], window[1].start)))
        for number, window in enumerate(values, 1)
        for inner in ndimage.find_objects(ndimage.label(numbers[window] == number, TOUCHING)[0])
    ]
    classes = len(values) <= MOST_REUSED and _has_detached_pieces(numbers, len(values))
    if len(values) != 1 and len(pieces) <= PIECES_PER_VALUE * len(values) and not classes:
        return list(enumerate(values, 1))
    specks = np.median([numbers[piece].size for _, piece in pieces]) <= SPECK
    photograph = specks and len(values) > MOST_REUSED
    require(not photograph, f"{name}: this is no label image, since its values are scattered")
    return pieces


def _has_detached_pieces(numbers: Array, count: int) -> bool:
    """Return whether any value lies in two components of the foreground."""
    marked = numbers > 0
    clumps = ndimage.label(marked, TOUCHING)[0][marked].astype(np.int64)
    return len(np.unique(clumps * (count + 1) + numbers[marked])) > count


def _moved(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)
