"""Labels from an image in which 0 is the ground, and each object has a value of its own."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.files.labels.sheet import Mark, Sheet
from activebasis.reading.pages import Page, pages_of

LOSSY = (".jpg", ".jpeg", ".jpe", ".jfif")
PIECES_PER_VALUE = 2
"""A neighbour may cut an object in two. With more pieces than this, values are being reused."""
MOST_REUSED = 16
"""Masks that reuse values need only a few. A photograph has many, each in scattered specks."""
SPECK = 4
"""Pixels in the box of a typical piece of a photograph, at most."""
FINER = 2
TOUCHING = np.ones((3, 3))

Window = tuple[slice, slice]


def read_label_image(path: Path) -> Iterator[Sheet]:
    """Yield a sheet for each page. If every object is one pixel, they are points."""
    lossy = path.suffix.lower() in LOSSY
    require(not lossy, f"{path}: JPEG changes the values of a label image; use PNG or TIFF")
    pages = pages_of(path)
    for page in pages:
        numbers = _numbered(_values(page), str(page))
        marks = [_mark(numbers, *piece) for piece in _objects(numbers, str(page))]
        if all(mark.width == mark.height == 1 for mark in marks):
            marks = [Mark(mark.left + 0.5, mark.top + 0.5) for mark in marks]
        yield Sheet(path, marks, page=page.index if len(pages) > 1 else None, shape=numbers.shape)


def _mark(numbers: Array, number: int, window: Window) -> Mark:
    """Return an object's box, and the outline of its largest piece along its pixels' sides."""
    left, top, width, height = _box(window)
    # The outermost pixels of a finer copy lie near the sides of the object's own.
    fine = (numbers[window] == number).repeat(FINER, 0).repeat(FINER, 1).view(np.uint8)
    loops, _ = cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = np.rint((max(loops, key=cv2.contourArea)[:, 0] + 0.5) / FINER) + np.array([left, top])
    turns = (corners != np.roll(corners, 1, axis=0)).any(1)
    return Mark(left, top, width, height).drawn_as([corners[turns]])


def _values(page: Page) -> Array:
    """Return the stored values, with 0 wherever the image is transparent or has no data."""
    raster = page.raster()
    require(not page.layout.channels, f"{page}: a label image has one channel, not several")
    values = raster.samples[..., 0] if raster.samples.shape[2] < 3 else raster.samples[..., :3]
    if raster.alpha is not None:
        values = (values.T * raster.alpha.T).T
    return np.where(np.isnan(values), 0, values) if values.dtype.kind == "f" else values


def _numbered(pixels: Array, name: str) -> Array:
    """Return (rows, columns): 0 for the ground, and 1, 2 and so on for the other values."""
    whole = pixels.dtype.kind != "f" or (pixels == np.floor(pixels)).all()
    require(whole and pixels.min() >= 0, f"{name}: a label image holds whole numbers from 0 up")
    if pixels.ndim == 3:
        pixels = pixels.astype(np.int64) @ (1 << 32, 1 << 16, 1)
    marked = pixels != 0
    require(not marked.all(), f"{name}: this is no label image, since it has no ground of 0")
    numbers = np.zeros(pixels.shape, np.int32)
    numbers[marked] = np.unique(pixels[marked], return_inverse=True)[1] + 1
    return numbers


def _objects(numbers: Array, name: str) -> list[tuple[int, Window]]:
    """Return each value with the window around it; or around each piece, if objects share values."""
    values: list[Window] = ndimage.find_objects(numbers)
    pieces = [
        (number, (_moved(inner[0], window[0].start), _moved(inner[1], window[1].start)))
        for number, window in enumerate(values, 1)
        for inner in ndimage.find_objects(ndimage.label(numbers[window] == number, TOUCHING)[0])
    ]
    if len(values) != 1 and len(pieces) <= PIECES_PER_VALUE * len(values):
        return list(enumerate(values, 1))
    specks = np.median([np.prod(_box(piece)[2:]) for _, piece in pieces]) <= SPECK
    photograph = specks and len(values) > MOST_REUSED
    require(not photograph, f"{name}: this is no label image, since its values are scattered")
    return pieces


def _moved(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)


def _box(window: Window) -> list[float]:
    rows, columns = window
    sides = columns.stop - columns.start, rows.stop - rows.start
    return [float(value) for value in (columns.start, rows.start, *sides)]
