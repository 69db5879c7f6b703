"""Labels in a zip, as makesense, CVAT and Roboflow export them."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from activebasis.errors import InputError, refusing
from activebasis.files.labels.sheet import Sheet
from activebasis.files.labels.yolo import LEVELS_ABOVE
from activebasis.reading.folders import LOSSY


def is_archive(path: Path) -> bool:
    """Return whether a zip has files, and no ImageJ selection among them."""
    with suppress(OSError, BadZipFile), ZipFile(path) as archive:
        suffixes = {PurePath(name).suffix.lower() for name in archive.namelist()}
        return bool(suffixes) and ".roi" not in suffixes
    return False


def read_archive(path: Path, read: Callable[[Path], list[Sheet]]) -> list[Sheet]:
    """Return the sheets of a zip, read as a folder and named by their paths in it."""
    with TemporaryDirectory() as scratch:
        # Nested, so that the search upward for YOLO's class names stays in the scratch folder.
        folder = Path(scratch, *"_" * LEVELS_ABOVE)
        errors = OSError, EOFError, RuntimeError, BadZipFile, zlib.error
        with refusing(f"{path}: it cannot be unpacked:", *errors), ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.lower().endswith(LOSSY)]
            folder.mkdir(parents=True)
            archive.extractall(folder, names)
        try:
            return [replace(one, path=path / one.path.relative_to(folder)) for one in read(folder)]
        except InputError as error:
            raise InputError(str(error).replace(str(folder), str(path))) from None
