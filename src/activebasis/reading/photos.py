"""Decoding every format but TIFF."""

import logging
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from activebasis.arrays import Array
from activebasis.reading.layout import require_size
from activebasis.reading.raster import Raster, bands, upright

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "AVIF", "JPEG2000", "PPM")
"""Pillow opens many more, some by running other programs."""
KEPT_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")
LARGE = 2**26
"""Pixels of a JPEG from which Pillow's own copy, at 4 bytes each, is worth avoiding."""

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # It warns of odd profiles.
_pillows_limit = threading.Lock()


def read_photo(path: Path) -> Raster:
    """Return the first frame of a file, turned upright."""
    with open_photo(path) as image:
        require_size(image.height, image.width)
        # A PNG's own method would decode the image, to look for a tag behind it.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
        pixels = _decode(image, path)
    return Raster.of(upright(pixels, orientation), sure=True)


def open_photo(path: Path) -> Image.Image:
    """Read a file's header. Pillow's limit on pixels is lifted meanwhile, since ours applies."""
    formats = FORMATS + heic_formats()
    with _pillows_limit:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return Image.open(path, formats=formats)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


@cache
def heic_formats() -> tuple[str, ...]:
    """Return Pillow's name for HEIC, if the extra that reads it is installed."""
    with suppress(ImportError):
        from pillow_heif import register_heif_opener

        register_heif_opener()
        return ("HEIF",)
    return ()


def _decode(image: Image.Image, path: Path) -> Array:
    """Use imagecodecs where Pillow would cut colour to 8 bits, or hold a large image twice."""
    if image.format == "PNG":
        return np.asarray(imagecodecs.png_decode(path.read_bytes()))
    if image.format == "JPEG2000" and image.mode in KEPT_MODES:
        return np.asarray(imagecodecs.jpeg2k_decode(path.read_bytes()))
    if (image.format, image.mode) == ("JPEG", "RGB") and image.width * image.height > LARGE:
        image.draft("L", (1, 1))
        image.load()  # At an eighth of the size: only Pillow notices that a JPEG is cut off.
        return np.asarray(imagecodecs.jpeg8_decode(path.read_bytes()))
    return pixels_of(image)


def pixels_of(image: Image.Image) -> Array:
    """Return gray or RGB with any transparency, in place of a palette's numbers or inks."""
    image.load()
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode == "1" else "RGB"
    mode = image.mode if image.mode in KEPT_MODES else mode

    def band(rows: slice) -> Array:
        box = (0, rows.start, image.width, min(rows.stop, image.height))
        return np.asarray(image.crop(box).convert(mode))

    first = band(slice(0, 1))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for rows in bands(pixels):
        pixels[rows] = band(rows)
    return pixels
