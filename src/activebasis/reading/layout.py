"""What a file says of one image before any pixel is decoded."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from activebasis.errors import require

MAX_PIXELS = 2**30
"""Checked against a file's header, before anything is allocated."""
MAX_SAMPLES = 4 * MAX_PIXELS
"""Of all an image's channels together."""
MAX_PLANES = 1_000_000


class Plane(NamedTuple):
    """Where some pixels of a TIFF are stored."""

    path: Path
    directory: int
    """The index of its page (IFD) in the file."""
    skipped: int = 0
    """Planes to skip after that page's pixels, in an ImageJ stack that has only one IFD."""


@dataclass(frozen=True)
class Layout:
    """An image's channels, its place in a stack, and its scale."""

    channels: tuple[str, ...] = ()
    """The name of each, or "" for none. Empty for a gray or colour picture."""
    t: int | None = None
    z: int | None = None
    """Its time point and slice, if the file has either axis. A projection has no slice."""
    times: int = 1
    slices: int = 1
    series: int = 0
    """Which of a file's stacks it is in, such as a position of the microscope's stage."""
    micrometres: float | None = None
    """The side of a pixel."""
    planes: tuple[Plane, ...] = ()
    """One for each channel that a TIFF stores apart. Other files have none."""
    doubt: str = ""
    """A warning about how the file was interpreted, or ""."""
    orientation: int = 0
    """The tag, from 1 to 8, by which the stored pixels are turned upright; 0 if there is none."""
    frame: int = 0
    """Its frame in an animation, or its series in a CZI, ND2 or LIF file."""
    place: tuple[tuple[str, int], ...] = ()
    """Where it is on each axis of that series."""

    @property
    def is_hyperstack(self) -> bool:
        """Whether the file has channels, or both time points and slices."""
        return bool(self.channels) or min(self.times, self.slices) > 1


def require_size(rows: int, columns: int, channels: int = 1) -> None:
    """Refuse an image that is too large to hold."""
    limit = "the image is past the limit of {:,} {}; cut it into parts"
    require(rows * columns <= MAX_PIXELS, limit.format(MAX_PIXELS, "pixels"))
    require(rows * columns * channels <= MAX_SAMPLES, limit.format(MAX_SAMPLES, "samples"))
