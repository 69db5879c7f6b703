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
from activebasis.reading.layout import Layout, require_size
from activebasis.reading.orientation import orientation_tag, upright
from activebasis.reading.raster import Raster, bands

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "AVIF", "JPEG2000", "PPM")
"""Pillow opens many more, some by running other programs."""
ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
"""The further pictures in a phone's JPEG or HEIC are previews and depth maps."""
KEPT_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")
LARGE = 2**26
"""A JPEG with more pixels is decoded by imagecodecs, to avoid Pillow's copy of 4 bytes a pixel."""

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # It warns of odd profiles.
_pillows_limit = threading.Lock()


def list_photo(path: Path) -> list[Layout]:
    """Return a file's image, or each frame of an animation."""
    with open_photo(path) as image:
        # A PNG's own method would decode the image, to look for a tag behind it.
        turn = orientation_tag(Image.Image.getexif(image).get(ExifTags.Base.Orientation))
        count = getattr(image, "n_frames", 1) if image.format in ANIMATED else 1
        first = int(image.info.get("default_image", False))  # Only shown in place of the frames.
    return [Layout(orientation=turn, frame=frame) for frame in range(first, count)]


def read_photo(path: Path, layout: Layout) -> Raster:
    """Return an image that was listed, turned upright."""
    with open_photo(path) as image:
        require_size(image.height, image.width)
        if layout.frame:
            image.seek(layout.frame)
        pixels = pixels_of(image) if layout.frame else _decode(image, path)
        raster = Raster.of(upright(pixels, layout.orientation), known_alpha=True)
        if image.mode != "P" or image.has_transparency_data:
            return raster
        indexes = upright(np.asarray(image), layout.orientation)
        return raster.indexed(indexes, np.reshape(image.getpalette() or (0, 0, 0), (-1, 3)))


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
    """Return a Pillow image as gray or RGB with any alpha, converting a palette or CMYK."""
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
