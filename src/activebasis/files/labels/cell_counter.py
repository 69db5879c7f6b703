"""Labels from the marker files of ImageJ's Cell Counter plugin."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from xml.etree import ElementTree

from activebasis.errors import refusing
from activebasis.files.exports import TO_CORNER
from activebasis.files.labels.sheet import DAMAGED, Mark, Sheet, xml_of
from activebasis.reading.folders import READABLE
from activebasis.reading.planes import Position

WINDOW = "Counter Window - "
"""What the plugin puts before the title of the image that it shows."""


def read_cell_counter(paths: Sequence[Path]) -> list[Sheet]:
    """Return a sheet for each file. A counter's number is a kind only if several are in use."""
    sheets = [_sheet(path) for path in paths]
    kinds = {mark.kind or "" for sheet in sheets for mark in sheet.marks}
    if len(kinds) == 1 and kinds.pop().isdecimal():
        return [replace(s, marks=[replace(mark, kind=None) for mark in s.marks]) for s in sheets]
    return sheets


def _sheet(path: Path) -> Sheet:
    root = xml_of(path)
    with refusing(f"{path}: {DAMAGED}", ValueError):
        marks = [
            _mark(marker, _kind(counter))
            for counter in root.iter("Marker_Type")
            for marker in counter.iter("Marker")
        ]
    title = root.findtext("Image_Properties/Image_Filename", "").strip().removeprefix(WINDOW)
    # A window's title need not be a file's name, as in "plate.lif - Series003".
    image = title if PurePath(title).suffix.lower() in READABLE else None
    return Sheet(path, marks, image, any_page=True, drawn_on="stored")


def _kind(counter: ElementTree.Element) -> str:
    """Return a counter's name if someone gave it one, and else its number."""
    number, name = (counter.findtext(tag, "").strip() for tag in ("Type", "Name"))
    return number if name in ("", f"Type {number}") else name


def _mark(marker: ElementTree.Element, kind: str) -> Mark:
    x, y = (float(marker.findtext(tag, "")) + TO_CORNER for tag in ("MarkerX", "MarkerY"))
    plane = max(int(marker.findtext("MarkerZ", "1")) - 1, 0)
    return Mark(x, y, kind=kind, place=Position(z=plane, flat=True))
