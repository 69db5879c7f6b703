"""Which files of a folder are images."""

import os
import re
from contextlib import suppress
from pathlib import Path

from activebasis.errors import require
from activebasis.names import EVIDENCE, MISTAKES, PLOT, RUN_FOLDER, Export
from activebasis.reading.photos import open_photo
from activebasis.reading.tiff import is_tiff

HEIC = (".heic", ".heif")
_READABLE = ".png .jpg .jpeg .jpe .jfif .tif .tiff .bmp .gif .webp .avif .jp2 .pbm .pgm .ppm .pnm"
_UNREADABLE = ".jxl .dng .cr2 .cr3 .nef .arw .czi .nd2 .lif .dcm .dm3 .dm4"
READABLE, UNREADABLE = frozenset((*_READABLE.split(), *HEIC)), frozenset(_UNREADABLE.split())


def image_files(path: Path) -> list[Path]:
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
    with suppress(Exception):
        if path.is_file() and not is_tiff(path):
            open_photo(path).close()
        return path.is_file()
    return False
