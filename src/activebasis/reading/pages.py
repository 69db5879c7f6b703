"""Images as users give them: files, folders and arrays, one page at a time."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
import PIL.Image

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.names import as_text
from activebasis.reading.folders import UNREADABLE, image_files
from activebasis.reading.joining import paired, projected
from activebasis.reading.layout import MAX_PIXELS, Layout
from activebasis.reading.microscopes.files import MAKERS, list_microscope
from activebasis.reading.page import Page, cause_of
from activebasis.reading.photos import list_photo, pixels_of
from activebasis.reading.raster import Raster
from activebasis.reading.tiff import Listed, is_tiff, list_tiff

__all__ = ["Image", "Images", "Page", "distinct", "one_page", "pages_of", "resized"]

Image: TypeAlias = "str | os.PathLike[str] | Array | Page"
Images: TypeAlias = "Image | Iterable[Images]"


def pages_of(
    images: Images,
    *,
    channel_axis: int | None = None,
    channel_files: Sequence[str] = (),
    project: bool = False,
) -> list[Page]:
    """Return every image of some paths, folders, arrays or pages, in order.

    A file that cannot be used still gives a page, whose `read` says what is wrong with it.

    Args:
        images: Paths, folders, arrays, or a list of them.
        channel_axis: The axis of each array that counts its channels. Three are taken for RGB.
        channel_files: What tells apart the names of files that are one image's channels.
        project: Whether to take the maximum over the slices of each stack.
    """
    pages = list(_pages(images, "image", channel_axis))
    pages = paired(pages, channel_files) if channel_files else pages
    return projected(pages) if project else pages


def one_page(image: Image, channel_axis: int | None = None) -> Page:
    """Return the page of an image that must have only one."""
    pages = pages_of(image, channel_axis=channel_axis)
    require(pages, "no image was given")
    if len(pages) > 1:
        is_stack = len({page.name for page in pages}) == 1
        given = image if isinstance(image, str | os.PathLike) else pages[0].name
        many = f"is a stack of {len(pages)}" if is_stack else f"gives {len(pages)}"
        advice = "use `find_all`, or loop over activebasis.pages_of(...)"
        raise InputError(f"{given}: one image is needed, but this {many}; {advice}")
    return pages[0]


def distinct(pages: Iterable[Page]) -> list[Page]:
    """Return the pages without repeats, which several paths or an OME-TIFF's other files give."""
    firsts: dict[object, Page] = {}
    for page in pages:
        path = page.layout.planes[0].path if page.layout.planes else page.source
        firsts.setdefault((os.path.normcase(os.path.abspath(str(path))), page.index), page)
    return list(firsts.values())


def resized(pixels: Array, columns: int, rows: int) -> Array:
    """Return pixels stretched to a size: bytes as bytes, and all others as floats."""
    if pixels.dtype != np.uint8:
        pixels = pixels.astype(np.result_type(pixels.dtype, np.float32))
    how = cv2.INTER_AREA if columns * rows < math.prod(pixels.shape[:2]) else cv2.INTER_LINEAR
    return cv2.resize(pixels, (columns, rows), interpolation=how)


def _pages(images: Images, name: str, axis: int | None) -> Iterator[Page]:
    if isinstance(images, Page):
        yield images
    elif isinstance(images, str | os.PathLike):
        require(os.fspath(images), "an image's path is empty")  # Else it would be this folder.
        yield from distinct(page for path in image_files(Path(images)) for page in _pages_in(path))
    elif isinstance(images, PIL.Image.Image):
        yield _page_of(pixels_of(images), name, None)
    elif isinstance(images, np.ma.MaskedArray) and np.ma.is_masked(images):
        floats = images.astype(np.result_type(images.dtype, np.float32))
        yield _page_of(np.ma.filled(floats, np.nan), name, axis)
    elif hasattr(images, "__array__") or hasattr(images, "__array_interface__"):
        yield _page_of(np.asarray(images), name, axis)
    elif isinstance(images, Iterable):
        for number, image in enumerate(images):
            yield from _pages(image, f"{name}-{number}", axis)
    else:
        raise InputError(f"{name}: a path or an array is needed, not {type(images).__name__}")


def _page_of(pixels: Array, name: str, axis: int | None) -> Page:
    require(pixels.dtype.kind in "buif", f"{name}: pixels must be real, not {pixels.dtype}")
    known = axis is None or (isinstance(axis, Integral) and -3 <= axis <= 2)
    require(known, f"channel_axis must be a whole number from -3 to 2, not {axis!r}")
    laid_out = axis is not None and pixels.ndim == 3
    pixels = np.moveaxis(pixels, axis or 0, 2) if laid_out else pixels
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    require(
        pixels.ndim in (2, 3) and (channels in (1, 3, 4) or (laid_out and channels)),
        f"{name}: the shape must be (rows, columns) or (rows, columns, RGB or RGBA), not "
        f"{pixels.shape}; give a stack as a list of its pages, or other channels with channel_axis",
    )
    count = pixels.shape[0] * pixels.shape[1]
    require(0 < count <= MAX_PIXELS, f"{name}: {count:,} pixels is not from 1 to {MAX_PIXELS:,}")
    native = np.uint8 if pixels.dtype == bool else pixels.dtype.newbyteorder("=")
    pixels = pixels.astype(native, copy=False)
    if laid_out and channels not in (1, 3):
        return Page(Raster(pixels), name, layout=Layout(("",) * channels))
    return Page(Raster.of(pixels), name)


def _pages_in(path: Path) -> list[Page]:
    """List a file's images from its header."""
    source, name = path.absolute(), as_text(path.as_posix())
    try:
        listed = _listed(source)
        require(listed, "the file holds no image, or only thumbnails or masks")
    except Exception as error:  # No reader has one error for a damaged file.
        return [Page(source, name, flaw=cause_of(error, source))]
    return [Page(source, name, one.number, one.flaw, one.layout) for one in listed]


def _listed(path: Path) -> list[Listed]:
    suffix = path.suffix.lower()
    if is_tiff(path):
        # Camera raw is TIFF too, whose first page is only a preview.
        require(suffix not in UNREADABLE, f"{suffix} files cannot be read; save it as TIFF or JPEG")
        return list_tiff(path)
    layouts = list_microscope(path) if suffix in MAKERS else list_photo(path)
    return [Listed(number, layout) for number, layout in enumerate(layouts)]
