"""One image, which is decoded only when it is needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from PIL import UnidentifiedImageError

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.parallel import cached
from activebasis.reading.folders import HEIC, UNREADABLE
from activebasis.reading.layout import Layout
from activebasis.reading.microscopes.files import MAKERS, read_microscope
from activebasis.reading.photos import heic_formats, read_photo
from activebasis.reading.raster import Raster
from activebasis.reading.tiff_pixels import read_tiff


@dataclass(frozen=True, eq=False)
class Page:
    """One image of a file, with all its channels; or an array. A file is decoded anew each time."""

    source: Path | Array | Raster
    """An array here is plain gray or RGB, and is read as it is."""
    name: str
    index: int = 0
    flaw: str = ""
    """Why it cannot be read, if that is known without decoding it."""
    layout: Layout = Layout()  # noqa: RUF009
    channel: int | str = "auto"
    """Which channel `read` gives."""
    parts: tuple["Page", ...] = ()
    """The slices or channel files that it is joined from, if any."""
    join: Callable[[Iterator[Raster]], Raster] = next
    """What makes one image of the parts."""

    def __str__(self) -> str:
        return f"{self.name}, page {self.index}" if self.index else self.name

    @cached
    def shape(self) -> tuple[int, int]:
        """Its rows and columns, for which it is decoded once."""
        rows, columns = self.read().shape[:2]
        return rows, columns

    @property
    def paths(self) -> list[Path]:
        """Every file that it is read from."""
        own = [self.source] if isinstance(self.source, Path) else []
        own += [plane.path for plane in self.layout.planes]
        return list(dict.fromkeys(own + [path for part in self.parts for path in part.paths]))

    def read(self) -> Array:
        """Return (rows, columns) or (rows, columns, RGB): the picture, or the chosen channel."""
        if not isinstance(self.source, Path | Raster):
            return self.source
        raster = self.raster()
        with explained(str(self)):
            return raster.view(self.channel, self.layout.channels)

    def raster(self) -> Raster:
        """Return every channel, with the transparency."""
        require(not self.flaw, f"{self}: {self.flaw}")
        if isinstance(self.source, Raster):
            return self.source
        if not isinstance(self.source, Path):
            return Raster.of(self.source)
        if self.parts:
            with explained(f"{self}: it cannot be put together"):
                return self.join(part.raster() for part in self.parts)
        with explained(str(self), self.source):
            if self.layout.planes:
                return read_tiff(self.layout)
            read = read_microscope if self.source.suffix.lower() in MAKERS else read_photo
            return read(self.source, self.layout)

    def loaded(self) -> Self:
        """Return the same page with its pixels in memory, to be read often and decoded once."""
        return replace(self, source=self.raster()) if isinstance(self.source, Path) else self


@contextmanager
def explained(name: str, path: Path | None = None) -> Iterator[None]:
    """Prefix an `InputError` with a name. Given a path, turn a decoder's errors into one too."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Each codec has errors of its own.
        if not (path or isinstance(error, InputError)):
            raise
        raise InputError(f"{name}: {cause_of(error, path) if path else error}") from None


def cause_of(error: Exception, path: Path) -> str:
    """Return why a file could not be read."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, NotImplementedError):
        return f"this form of the format cannot be read ({error})"
    if not isinstance(error, UnidentifiedImageError):
        return f"the file is cut off or damaged ({error})"
    suffix = path.suffix.lower()
    if not path.stat().st_size:
        return "the file is empty"
    if suffix in HEIC and not heic_formats():
        return "HEIC needs pillow-heif: install activebasis with its [heic] extra"
    if suffix in UNREADABLE:
        return f"{suffix} files cannot be read; save it as PNG, TIFF or JPEG"
    return "this is not an image that can be read, or its header is damaged"
