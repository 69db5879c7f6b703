"""Images as users give them: files, folders and arrays, one page at a time."""

import logging
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
import tifffile

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.names import EVIDENCE, MISTAKES, PLOT, RUN_FOLDER, Export, as_text

Image: TypeAlias = "str | os.PathLike[str] | Array | Page"
Images: TypeAlias = "Image | Iterable[Images]"

MAX_PIXELS = 2**30
"""The decoder's own cap, which it applies before it allocates anything."""

_READABLE = ".png .jpg .jpeg .jpe .jfif .tif .tiff .bmp .gif .webp .avif .jp2 .pbm .pgm .ppm .pnm"
_UNREADABLE = ".heic .heif .jxl .dng .cr2 .cr3 .nef .arw .czi .nd2 .lif .dcm .dm3 .dm4"
READABLE, UNREADABLE = frozenset(_READABLE.split()), frozenset(_UNREADABLE.split())

# Both warn about every microscope maker's private TIFF tags.
logging.getLogger("tifffile").addHandler(logging.NullHandler())
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


@dataclass(frozen=True, eq=False)
class Page:
    """One page of a file, or an array. A file is decoded only by `read`, and anew each time."""

    source: Path | Array
    name: str
    index: int = 0
    flaw: str = ""
    """Why it is refused, if the decoder would misread or miss it without a word."""

    def __str__(self) -> str:
        return f"{self.name}, page {self.index}" if self.index else self.name

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns, for which it is decoded once."""
        rows, columns = self.read().shape[:2]
        return rows, columns

    def read(self) -> Array:
        """Return (rows, columns) or (rows, columns, RGB), in the dtype that was stored."""
        if not isinstance(self.source, Path):
            return self.source
        require(not self.flaw, f"{self}: {self.flaw}")
        pixels = _decode(self.source, self.index, str(self))
        if pixels is None:
            suffix = self.source.suffix.lower()
            require(
                suffix not in UNREADABLE,
                f"{self}: {suffix} files cannot be read; save it as PNG, TIFF or JPEG",
            )
            raise InputError(
                f"{self}: the file is cut off or damaged, or is not an image that can be read"
            )
        if pixels.ndim == 3:  # From BGR in place, since the image may fill most of the memory.
            pixels[..., 0], pixels[..., 2] = pixels[..., 2], pixels[..., 0].copy()
        return pixels


def pages_of(images: Images) -> list[Page]:
    """Return every page of some paths, folders, arrays or pages, in order.

    A file that cannot be used still gives a page, whose `read` says what is wrong with it.
    """
    return list(_pages(images, "image"))


def one_page(image: Image) -> Page:
    """Return the page of an image that must have only one."""
    pages = pages_of(image)
    require(pages, "no image was given")
    require(
        len(pages) == 1,
        f"{pages[0].name}: one image is needed, but this is the first of a stack of {len(pages)}; "
        "loop over activebasis.pages_of(...)",
    )
    return pages[0]


def resized(pixels: Array, columns: int, rows: int) -> Array:
    """Return pixels stretched to a size: bytes as bytes, and all others as floats."""
    if pixels.dtype != np.uint8:
        pixels = pixels.astype(np.result_type(pixels.dtype, np.float32))
    how = cv2.INTER_AREA if columns * rows < math.prod(pixels.shape[:2]) else cv2.INTER_LINEAR
    return cv2.resize(pixels, (columns, rows), interpolation=how)


def _pages(images: Images, name: str) -> Iterator[Page]:
    if isinstance(images, Page):
        yield images
    elif isinstance(images, str | os.PathLike):
        require(os.fspath(images), "an image's path is empty")  # Else it would be this folder.
        for path in _files(Path(images)):
            yield from _pages_in(path)
    elif hasattr(images, "__array__") or hasattr(images, "__array_interface__"):
        yield Page(_checked(np.asarray(images), name), name)
    elif isinstance(images, Iterable):
        for number, image in enumerate(images):
            yield from _pages(image, f"{name}-{number}")
    else:
        raise InputError(f"{name}: a path or an array is needed, not {type(images).__name__}")


def _checked(pixels: Array, name: str) -> Array:
    require(pixels.dtype.kind in "buif", f"{name}: pixels must be real, not {pixels.dtype}")
    require(
        pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4)),
        f"{name}: the shape must be (rows, columns) or (rows, columns, RGB or RGBA), not "
        f"{pixels.shape}; give a stack as a list of its pages",
    )
    count = pixels.shape[0] * pixels.shape[1]
    require(0 < count <= MAX_PIXELS, f"{name}: {count:,} pixels is not from 1 to {MAX_PIXELS:,}")
    if pixels.ndim == 3:
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3]
    native = np.uint8 if pixels.dtype == bool else pixels.dtype.newbyteorder("=")
    return pixels.astype(native, copy=False)


def _files(path: Path) -> list[Path]:
    """Return the images in a folder and its subfolders, 2 before 10; or else the path itself."""
    if not os.path.isdir(path):
        return [path]
    files: list[Path] = []
    closed: list[OSError] = []
    for folder, inner, names in os.walk(path, onerror=closed.append):
        exports = [*Export, EVIDENCE, MISTAKES] if RUN_FOLDER in inner else []
        inner[:] = [name for name in inner if name[0] != "." and name not in exports]
        names = [name for name in names if not (exports and name == PLOT)]
        files += filter(_is_image, (Path(folder, name) for name in names if name[0] != "."))
    files += [Path(error.filename) for error in closed]  # Reading one will say what is wrong.
    require(files, f"{path}: the folder holds no images")
    return sorted(files, key=natural_order)


def natural_order(path: Path) -> tuple[str, Path]:
    """Return a key that sorts paths with 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix().casefold()), path


def _is_image(path: Path) -> bool:
    if path.suffix:
        return path.suffix.lower() in READABLE | UNREADABLE
    with suppress(InputError):
        return _decode(path, 0, path.name) is not None
    return False


def _pages_in(path: Path) -> list[Page]:
    """List a file's pages without decoding them. Only TIFF has several."""
    first, pages = Page(path.absolute(), as_text(path.as_posix())), []
    # Whatever is wrong with a file that is no sound TIFF, reading its first page will say.
    with suppress(Exception), tifffile.TiffFile(path) as tiff:
        for index, frame in enumerate(tiff.pages):
            tags = frame.aspage()
            if not (tags.is_reduced or tags.is_mask):  # Thumbnails and a map's overviews.
                pages.append(replace(first, index=index, flaw=_flaw(tags)))
        if _has_lost_pages(tiff):
            flaw = "the rest of the stack is cut off, or is in ImageJ's layout for over 4 GB"
            pages.append(replace(first, index=len(tiff.pages), flaw=flaw))
    return pages or [first]


def _flaw(tags: tifffile.TiffPage) -> str:
    layouts = {
        "min-is-white": tags.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
        "planar colour": tags.axes.startswith("S"),
        "multi-channel gray": tags.photometric != tifffile.PHOTOMETRIC.RGB and "S" in tags.axes,
    }
    for layout, present in layouts.items():
        if present and tags.bitspersample > 8:
            return f"a {layout} TIFF of more than 8 bits cannot be read; save it as a plain one"
    return ""


def _has_lost_pages(tiff: tifffile.TiffFile) -> bool:
    """Return whether the last page points to another, or ImageJ has stored more with no tags."""
    file, noted = tiff.filehandle, (tiff.imagej_metadata or {}).get("images", 0)
    # A page saved out of a stack may keep the stack's note, but has no room for the others.
    untagged = noted > len(tiff.pages) and file.size > noted * tiff.pages.first.nbytes
    file.seek(tiff.pages.next_page_offset or 0)
    return untagged or any(file.read(tiff.tiff.offsetsize))


def _decode(path: Path, index: int, name: str) -> Array | None:
    try:
        require(path.stat().st_size, f"{name}: the file is empty")
        content = np.memmap(path, np.uint8, mode="r")
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        _, pages = cv2.imdecodemulti(content, flags, range=(index, index + 1))
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except cv2.error as error:
        require(
            "CV_IO_MAX_IMAGE" not in str(error),
            f"{name}: the image is past the limit of {MAX_PIXELS:,} pixels; cut it into parts",
        )
        return None
    return pages[0] if pages else None
