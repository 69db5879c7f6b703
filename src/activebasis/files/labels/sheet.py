"""What a file of labels says about one image, in the same terms for every format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike

from activebasis.arrays import Array
from activebasis.errors import refusing
from activebasis.reading.planes import Position

DAMAGED = "the file is cut off or damaged:"

Place: TypeAlias = int | Position | None
"""A page's index, a position in a hyperstack, or None if the file does not say."""


@dataclass(frozen=True, eq=False)
class Mark:
    """An object as a box, measured from the image's corner. A point is a box of no size."""

    left: float
    top: float
    width: float = 0.0
    height: float = 0.0
    kind: str | None = None
    place: Place = None
    outline: Array | None = None
    """The polygon that was drawn, if any."""
    mean: float | None = None
    """Its mean gray level, from ImageJ's Results."""

    @classmethod
    def around(cls, corners: ArrayLike, kind: str | None, place: Place = None) -> Self:
        """Return the upright box around some x, y, x, y and so on."""
        points = np.reshape(corners, (-1, 2)).astype(float)
        (left, top), (width, height) = points.min(axis=0), np.ptp(points, axis=0)
        return cls(left, top, width, height, kind, place)

    def drawn_as(self, polygons: Sequence[ArrayLike]) -> Self:
        """Return the mark with its outline, if it was drawn as one polygon."""
        corners = np.ravel(polygons[0]).astype(float) if len(polygons) == 1 else np.zeros(0)
        whole = len(corners) >= 6 and len(corners) % 2 == 0 and np.isfinite(corners).all()
        return replace(self, outline=corners.reshape(-1, 2)) if whole else self


@dataclass(frozen=True, eq=False)
class Zone:
    """An area, measured from the image's corner, that is labelled or else left out."""

    rings: Sequence[Array]
    """A point is inside if an odd number of them surround it."""
    labelled: bool
    place: Place = None


@dataclass(frozen=True, eq=False)
class Sheet:
    """The marks that one file holds for one image or stack."""

    path: Path
    marks: Sequence[Mark]
    image: str | None = None
    """The image as the file names it. If None, the file's own name says which it is."""
    page: int | None = None
    """The page that it is about, even if it has no marks."""
    zones: Sequence[Zone] = ()
    shape: tuple[int, int] | None = None
    """The rows and columns that the image must have."""
    unit: Literal["pixel", "image", "imagej"] = "pixel"
    """Pixels, shares of the image's sides, or whatever scale ImageJ has for the image."""
    any_page: bool = False
    """Whether its program applies it to whichever page is open, as ImageJ and QuPath do. Marks from
    one page of a stack then also fit that page saved on its own."""
    drawn_on: Literal["upright", "stored", "either"] = "upright"
    """How its program shows an image with an orientation tag. `shape` decides first, if it can."""
    paired_by_stem: bool = False
    """Whether its program pairs it with the image of its file's stem, ignoring `image`."""
    unclear_pages: str = ""
    """Why its page numbers are ambiguous, which is an error if the image is a stack."""


def bytes_of(path: Path) -> bytes:
    """Return a file's content."""
    with refusing(f"{path}:", OSError):
        return path.read_bytes()


def text_of(path: Path) -> str:
    """Return a file's text."""
    advice = f"{path}: this is not UTF-8 text; save it as UTF-8"
    with refusing(f"{path}:", OSError), refusing(advice, UnicodeError):
        return path.read_text("utf-8-sig")


def json_of(path: Path) -> Any:
    """Return a file's decoded JSON. Unlike msgspec, `json` accepts the NaN that QuPath writes."""
    with refusing(f"{path}: {DAMAGED}", ValueError, RecursionError):
        content = json.loads(text_of(path))
        json.dumps(content, ensure_ascii=False).encode()  # Fails on an unpaired surrogate.
    return content


def xml_of(path: Path) -> ElementTree.Element:
    """Return a file's root element."""
    with refusing(f"{path}: {DAMAGED}", ElementTree.ParseError, LookupError, ValueError):
        return ElementTree.fromstring(bytes_of(path))
