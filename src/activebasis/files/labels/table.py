"""Labels from a table of points or boxes: ours, ImageJ's, or one that a person made."""

import math
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from activebasis.errors import require
from activebasis.files.exports import TO_CORNER
from activebasis.files.labels.cells import Row, read_rows
from activebasis.files.labels.sheet import Mark, Place, Sheet
from activebasis.reading.folders import READABLE
from activebasis.reading.planes import Position

BOXES = [("left", "top", "width", "height"), ("bx", "by", "width", "height")]
CORNERS = [
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
]
CENTRES = [
    ("x", "y"),
    ("xm", "ym"),
    ("cx", "cy"),
    ("xcenter", "ycenter"),
    ("centroidx", "centroidy"),
]
SIDES = [("width", "height"), ("w", "h")]
LAYOUTS = [*BOXES, *CORNERS, *CENTRES]
NUMERIC = sorted({name for layout in [*LAYOUTS, *SIDES] for name in layout} | {"tilt"})
IMAGE_COLUMNS = ("image", "file", "filename", "imagename", "imagepath", "path")
KIND_COLUMNS = ("kind", "class", "classname", "classification", "category", "type", "counter")
TITLE = re.compile(rf"(.+?(?:{'|'.join(map(re.escape, sorted(READABLE)))}))(:.*)?", re.IGNORECASE)
"""ImageJ's Label column: the image's title, and perhaps a selection's name."""
SUMMARY = ["Mean", "SD", "Min", "Max"]
"""The labels of the rows that ImageJ's Summarize adds under its results."""


def read_table(path: Path) -> list[Sheet]:
    """Return a sheet for each image that a table names, or one if it names none."""
    header, rows = read_rows(path, lambda names: _first(LAYOUTS, names), NUMERIC)
    needed = "x and y; or left, top, width and height; or xmin, ymin, xmax and ymax"
    require(header, f"{path}: no row names the columns, which must include {needed}")
    if [row.text("label") for row in rows[-len(SUMMARY) :]] == SUMMARY:
        rows = rows[: -len(SUMMARY)]
    if _is_doubtful(header):
        advice = "if they are its corner, call them left and top"
        warnings.warn(f"{path}: x and y are taken as each box's centre; {advice}", stacklevel=2)
    image_column = next((name for name in IMAGE_COLUMNS if name in header), None)
    kind_column = next((name for name in KIND_COLUMNS if name in header), None)
    titled = not image_column and rows and all(TITLE.fullmatch(row.text("label")) for row in rows)
    measured = _is_imagejs(header)
    if not kind_column and not titled and not measured and not _are_serial(rows, image_column):
        kind_column = "label"
    unit: Literal["imagej", "pixel"] = "imagej" if measured else "pixel"

    marks: dict[str | None, list[Mark]] = defaultdict(
        list, {} if image_column or titled else {None: []}
    )
    sheets = []
    for row in rows:
        image = TITLE.sub(r"\1", row.text("label"), 1) if titled else row.text(image_column) or None
        require(image or not image_column, f"{row.where}: the row names no image")
        mark, place = _mark(row, header), _place(row)
        if mark:
            marks[image].append(replace(mark, kind=row.text(kind_column) or None, place=place))
        else:
            require(image, f"{row.where}: the row has no coordinates")
            sheets.append(Sheet(path, [], image, place if isinstance(place, int) else None))
    shares = unit == "pixel" and _are_shares([mark for own in marks.values() for mark in own])
    require(not shares, f"{path}: the coordinates are all from 0 to 1, but must be in pixels")
    marked = [Sheet(path, own, image, unit=unit) for image, own in marks.items()]
    return marked + sheets + _found_empty(path)


def _first(layouts: Sequence[tuple[str, ...]], header: Collection[str]) -> tuple[str, ...]:
    return next((layout for layout in layouts if all(name in header for name in layout)), ())


def _is_doubtful(header: Collection[str]) -> bool:
    """Return whether x and y may be a box's corner, as in many tables other than ours."""
    ours = not {"template", "tilt", "angle"}.isdisjoint(header)
    return _first(LAYOUTS, header) == ("x", "y") and bool(_first(SIDES, header)) and not ours


def _is_imagejs(header: Sequence[str]) -> bool:
    """Return whether a table is ImageJ's Results, whose column of row numbers has no name."""
    numbered = not header[0] and "area" in header and "score" not in header
    return numbered or not {"mean", "bx", "xm"}.isdisjoint(header)


def _are_shares(marks: Sequence[Mark]) -> bool:
    """Return whether marks all lie in the first pixel, as they do in shares of an image's sides."""
    small = all(max(m.left, m.top, m.width, m.height) <= 1 + TO_CORNER for m in marks)
    return small and len(marks) > 1


def _are_serial(rows: Sequence[Row], image_column: str | None) -> bool:
    """Return whether the column `label` numbers each image's objects, instead of naming kinds."""
    keys = [(row.text(image_column), row.text("page"), row.text("label")) for row in rows]
    return len(set(keys)) == len(keys) and all(key[-1].isdecimal() for key in keys)


def _numbers(row: Row, columns: Sequence[str]) -> list[float]:
    """Return the numbers in some columns: all of them, or none if all are blank."""
    cells = {column: row.number(column) for column in columns}
    blank = [column for column, value in cells.items() if value is None]
    require(len(blank) in (0, len(cells)), f"{row.where}: {' and '.join(blank)} must be a number")
    return [value for value in cells.values() if value is not None]


def _mark(row: Row, header: Collection[str]) -> Mark | None:
    centre = _numbers(row, _first(CENTRES, header))
    box = _numbers(row, _first(BOXES, header))
    if box and (any(box[2:]) or not centre):  # ImageJ gives a point a box of no size.
        return Mark(box[0], box[1], box[2], box[3])
    if corners := _numbers(row, _first(CORNERS, header)):
        return Mark.around(corners, None)
    if not centre:
        return None
    along, across = _numbers(row, _first(SIDES, header)) or (0, 0)
    require(min(along, across) >= 0, f"{row.where}: a width or height is negative")
    # The box of the turned ellipse: that of the turned box would be up to 41% too wide.
    tilt = math.radians(row.number("tilt") or 0)
    width = math.hypot(along * math.cos(tilt), across * math.sin(tilt))
    height = math.hypot(along * math.sin(tilt), across * math.cos(tilt))
    return Mark(
        centre[0] + TO_CORNER - width / 2, centre[1] + TO_CORNER - height / 2, width, height
    )


def _place(row: Row) -> Place:
    """Return the place in `page`, which counts from 0, or in ImageJ's columns, from 1."""

    def counted(column: str, first: int) -> int | None:
        value = row.number(column)
        valid = value is None or (value.is_integer() and value >= first)
        require(valid, f"{row.where}: {column} must be a whole number from {first} up")
        return None if value is None else int(value) - first

    if "page" in row.cells:
        return counted("page", 0)
    if "ch" in row.cells or "frame" in row.cells:
        c, z, t = (counted(column, 1) or 0 for column in ("ch", "slice", "frame"))
        return Position(c, z, t)
    plane = counted("slice", 1)
    return None if plane is None else Position(z=plane, flat=True)


def _found_empty(path: Path) -> list[Sheet]:
    """Return the pages on which a run found nothing, which only its counts.csv lists."""
    counts = path.with_name("counts.csv")
    if path.name != "detections.csv" or not counts.is_file():
        return []
    totals = Counter[tuple[str, int]]()
    for row in read_rows(counts, {"image", "page", "count"}.issubset, ["count"])[1]:
        totals[row.text("image"), int(row.number("page") or 0)] += int(row.number("count") or 0)
    return [Sheet(path, [], image, page) for (image, page), total in totals.items() if not total]
