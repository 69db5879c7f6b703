"""Which files of a folder are images."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from activebasis.errors import InputWarning, require
from activebasis.names import EVIDENCE, MISTAKES, PLOT, RUN_FOLDER, Export, as_text, listed
from activebasis.reading.microscopes.files import MAKERS
from activebasis.reading.photos import open_photo
from activebasis.reading.tiff import is_tiff

HEIC = (".heic", ".heif")
_READABLE = ".png .jpg .jpeg .jpe .jfif .tif .tiff .bmp .gif .webp .avif .jp2 .pbm .pgm .ppm .pnm"
_MICROSCOPE_TIFFS = ".lsm .stk .btf .tf8 .svs .ndpi .scn .qptiff"
_UNREADABLE = """.jxl .psd .tga .exr .fits .dng .cr2 .cr3 .nef .arw .orf .raf .rw2
.dcm .dm3 .dm4 .mrc .oib .oir .vsi .zvi .ims .mrxs"""
READABLE = frozenset((*_READABLE.split(), *HEIC, *_MICROSCOPE_TIFFS.split(), *MAKERS))
UNREADABLE = frozenset(_UNREADABLE.split())
LOSSY = (".jpg", ".jpeg", ".jpe", ".jfif")
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
"""Of a zip from macOS, a Synology's thumbnails, and a disk under Windows."""
IMAGE_FOLDERS = ("images", "imgs", "jpegimages")
LABEL_FOLDERS = ("labels", "masks", "label", "mask", "segmentationobject", "segmentationclass")
"""What data sets call their folders, in any letter case."""
MASK_ENDING = re.compile(r"[-_. ](cp_masks|masks?|labels?)$", re.IGNORECASE)


def image_files(path: Path) -> list[Path]:
    """Return the images in a folder and its subfolders, 2 before 10; or else the path itself."""
    if not os.path.isdir(path):
        return [path]
    unlisted: list[OSError] = []
    files = [file for file in files_in(path, unlisted.append) if _is_image(file)]
    if masks := _label_images(files, path):
        names = listed([mask.as_posix() for mask in masks], 1)
        note = f"{names}: taken for label images and not counted, unless named"
        warnings.warn(as_text(note), InputWarning, stacklevel=2)
    files = [*{*files} - {*masks}, *(Path(error.filename) for error in unlisted)]
    require(files, f"{path}: the folder holds no images")
    return sorted(files, key=natural_order)  # An unlisted folder fails later, when it is read.


def files_in(root: Path, unlisted: Callable[[OSError], object] | None = None) -> list[Path]:
    """Return a folder's files in natural order, but none that is hidden or a run's export.

    Linked subfolders are followed last, so that each folder is read once and by its own path.
    """
    files, tops = [], [root]
    seen = set(Path(os.path.realpath(root)).parents)
    for top in tops:
        for name, inner, names in os.walk(top, onerror=unlisted):
            folder, real = Path(name), Path(os.path.realpath(name))
            if real in seen:
                inner.clear()
                continue
            seen.add(real)
            exports = [*Export, EVIDENCE, MISTAKES, PLOT] if RUN_FOLDER in inner else []
            inner[:] = sorted(n for n in inner if not is_hidden(n) and n not in exports)
            tops += [folder / n for n in inner if os.path.islink(folder / n)]
            files += [folder / n for n in names if not is_hidden(n) and n not in exports]
    return sorted(files, key=natural_order)


def is_hidden(name: str) -> bool:
    """Return whether a name is that of a hidden file or a system folder."""
    return name.startswith(".") or name in SYSTEM_FOLDERS


def _label_images(files: Sequence[Path], root: Path) -> list[Path]:
    """Return the files whose name or folder marks them as another file's label image."""
    stems = {(file.parent, file.stem.casefold()) for file in files}
    holders = {file.parent for file in files}
    sets = {
        folder.parent
        for holder in holders
        for folder in (holder, *holder.parents)
        if folder.name.casefold() in IMAGE_FOLDERS
    }

    def is_label(file: Path) -> bool:
        bare = MASK_ENDING.sub("", file.stem).casefold()
        if bare != file.stem.casefold() and (file.parent, bare) in stems:
            return True
        return any(
            folder.parent in sets
            or (folder.parent / file.parent.relative_to(folder), bare) in stems
            for folder in file.parents[: len(file.parts) - len(root.parts) - 1]
            if folder.name.casefold() in LABEL_FOLDERS
        )

    return [file for file in files if file.suffix.lower() not in LOSSY and is_label(file)]


def natural_order(path: Path) -> tuple[str, Path]:
    """Return a key that sorts paths with 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix().casefold()), path


def _is_image(path: Path) -> bool:
    if os.path.islink(path) and not os.path.exists(path) and not path.suffix:
        return True  # A broken link may have been a folder of images, so let reading report it.
    if path.suffix:
        return path.suffix.lower() in READABLE | UNREADABLE
    with suppress(Exception):
        if path.is_file() and not is_tiff(path):
            open_photo(path).close()
        return path.is_file()
    return False
