"""Labels from a table of points or boxes: ours, ImageJ's, or one that a person made."""

import math
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from activebasis.errors import InputWarning, require
from activebasis.files.exports import TO_CORNER
from activebasis.files.labels.cells import NUMBER, Row, Table, read_cells
from activebasis.files.labels.napari import AXES, read_napari
from activebasis.files.labels.sheet import Mark, Place, Sheet
from activebasis.files.labels.summaries import without_summaries
from activebasis.files.labels.writers import FROM_CORNER, ON_STORED_PIXELS, Writer, writer_of
from activebasis.reading.folders import READABLE
from activebasis.reading.planes import Position

BOXES = [
    ("left", "top", "width", "height"),
    ("bx", "by", "width", "height"),
    ("bboxx", "bboxy", "bboxwidth", "bboxheight"),
]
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
    ("locationcenterx", "locationcentery"),
]
SIDES = [("width", "height"), ("w", "h")]
LAYOUTS = [*BOXES, *CORNERS, *CENTRES]
NUMERIC = sorted({name for layout in [*LAYOUTS, *SIDES] for name in layout} | {"tilt"})
IMAGE_COLUMNS = ("image", "file", "filename", "imagename", "imagepath", "filepath", "path")
KIND_COLUMNS = (
    "kind",
    "class",
    "classname",
    "classification",
    "category",
    "type",
    "counter",
    "labelname",
)
TITLE = re.compile(rf"(.+?(?:{'|'.join(map(re.escape, sorted(READABLE)))}))(:.*)?", re.IGNORECASE)
"""An image's name. In ImageJ's Label column, a selection's name may follow it."""
IN_UNITS = re.compile(r"(centroid|position|cent[er]+)?x(position)?([µμunmc]m|microns?)|positionx")
"""A column of x in a unit of length, as QuPath and TrackMate name it."""
FIRST_FRAME = "programs count `frame` from 0 or from 1; call it page if from 0, or Frame if from 1"


def read_table(path: Path, stems: Collection[str] = ()) -> list[Sheet]:
    """Return a sheet for each image that a table names, or one if it names none.

    The stems of the images that were given tell which column names them.
    """
    table = read_cells(path, lambda names: _first([*LAYOUTS, AXES[:2]], names), [*NUMERIC, *AXES])
    _require_objects(path, table)
    header, writer = table.header, writer_of(table)
    kind_column = next((name for name in KIND_COLUMNS if name in header), None)
    if not _first(LAYOUTS, header):
        rows = without_summaries(table.rows, AXES[:2], kind_column or "label")
        return read_napari(path, table._replace(rows=rows), kind_column or "label")
    labelled = None if writer == "imagej" else "label"
    doubted = None if writer == "activebasis" else kind_column or labelled
    rows = without_summaries(table.rows, _first(LAYOUTS, header), doubted)
    image_column = _image_column(path, table._replace(rows=rows), kind_column, stems)
    if not kind_column and image_column != "label" and not _are_serial(rows, image_column):
        kind_column = labelled
    python_frames = "frame" in table.titles and "page" not in header
    from_zero = python_frames and any(row.number("frame") == 0 for row in rows)

    marks: dict[str | None, list[Mark]] = defaultdict(list, {} if image_column else {None: []})
    sheets, shapes = [], {}
    for row in rows:
        image = _image(row, image_column)
        require(image or not image_column, f"{row.where}: the row names no image")
        mark, place = _mark(row, header, writer), _place(row, "frame" if from_zero else "page")
        if size := _numbers(row, _first([("imageheight", "imagewidth")], header)):
            shapes[image] = round(size[0]), round(size[1])
        if mark:
            marks[image].append(replace(mark, kind=row.text(kind_column) or None, place=place))
        else:
            require(image, f"{row.where}: the row has no coordinates")
            sheets.append(Sheet(path, [], image, place if isinstance(place, int) else None))
    shares = writer != "imagej" and _are_normalised(
        [mark for own in marks.values() for mark in own]
    )
    require(not shares, f"{path}: the coordinates are all from 0 to 1, but must be in pixels")
    blank = Sheet(
        path,
        [],
        unit="imagej" if writer == "imagej" else "pixel",
        drawn_on="stored" if writer in ON_STORED_PIXELS else "upright",
        unclear_pages=FIRST_FRAME if python_frames and not from_zero else "",
    )
    marked = [replace(blank, marks=own, image=i, shape=shapes.get(i)) for i, own in marks.items()]
    return marked + sheets + _found_empty(path)


def _require_objects(path: Path, table: Table) -> None:
    """Refuse a table that does not place objects in pixels, and warn if it may mean corners."""
    header = table.header
    if not header:
        scaled = read_cells(path, lambda names: any(map(IN_UNITS.fullmatch, names)), ()).header
        problem = "no row names the columns in pixels: its coordinates are lengths"
        require(not scaled, f"{path}: {problem}")
    needed = "x and y; or left, top, width and height; or xmin, ymin, xmax and ymax"
    require(header, f"{path}: no row names the columns, which must include {needed}")
    counts = writer_of(table) == "dotdotgoose" and "class" not in header
    advice = "its x and y place each image on a map; export the points instead"
    require(not counts, f"{path}: this is DotDotGoose's table of counts, and {advice}")
    if _may_be_corner(header):
        doubt = f"{path}: x and y are taken as each box's centre"
        advice = "if they are its corner, call them left and top"
        warnings.warn(f"{doubt}; {advice}", InputWarning, stacklevel=3)


def _image_column(path: Path, table: Table, kind: str | None, stems: Collection[str]) -> str | None:
    """Return the column that is called like one of images, or else whose cells name them."""
    if named := next((name for name in IMAGE_COLUMNS if name in table.header), None):
        return named
    columns = {name: {_image(row, name) or "" for row in table.rows} for name in table.header}
    for name, cells in columns.items():
        words = {cell for cell in cells if not NUMBER.fullmatch(cell.replace(",", "."))}
        titles = name == "label" and writer_of(table) == "imagej" and len(cells) > 1
        known = name not in (kind, "label") and not words.isdisjoint(stems)
        if (cells and all(map(TITLE.fullmatch, cells))) or known or (titles and all(cells)):
            return name
    for name in ("imageid", "imagenumber"):
        advice = "add a column `image` with their names"
        require(len(columns.get(name, ())) < 2, f"{path}: it only numbers its images; {advice}")
    return None


def _image(row: Row, column: str | None) -> str | None:
    cell = row.text(column)
    if column != "label":
        return cell or None
    return titled[1] if (titled := TITLE.fullmatch(cell)) else cell.partition(":")[0] or None


def _first(layouts: Sequence[tuple[str, ...]], header: Collection[str]) -> tuple[str, ...]:
    """Return the first set of columns that the header has in full, or none."""
    return next((layout for layout in layouts if all(name in header for name in layout)), ())


def _may_be_corner(header: Collection[str]) -> bool:
    """Return whether x and y may be a box's corner, as in many tables other than ours."""
    ours = not {"template", "tilt", "angle"}.isdisjoint(header)
    return _first(LAYOUTS, header) == ("x", "y") and bool(_first(SIDES, header)) and not ours


def _are_normalised(marks: Sequence[Mark]) -> bool:
    """Return whether all coordinates are from 0 to 1, and so are shares of the image's sides."""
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


def _mark(row: Row, header: Collection[str], writer: Writer) -> Mark | None:
    """Return a row's box or point, or None if it has no coordinates."""
    centre = _numbers(row, _first(CENTRES, header))
    box = _numbers(row, _first(BOXES, header))
    if writer == "imagej":
        return _measured(row, centre, box)
    if box and (any(box[2:]) or not centre):
        return Mark(box[0], box[1], box[2], box[3])
    if corners := _numbers(row, _first(CORNERS, header)):
        return Mark.around(corners, None)
    if not centre:
        return None
    x, y = (value + TO_CORNER * (writer not in FROM_CORNER) for value in centre)
    along, across = _numbers(row, _first(SIDES, header)) or (0, 0)
    require(min(along, across) >= 0, f"{row.where}: a width or height is negative")
    # The box of the turned ellipse: that of the turned box would be up to 41% too wide.
    tilt = math.radians(row.number("tilt") or 0)
    width = math.hypot(along * math.cos(tilt), across * math.sin(tilt))
    height = math.hypot(along * math.sin(tilt), across * math.cos(tilt))
    return Mark(x - width / 2, y - height / 2, width, height)


def _measured(row: Row, centre: list[float], box: list[float]) -> Mark | None:
    """Return a row of ImageJ's Results. Only a point is measured from a pixel's centre."""
    mean = row.number("mean")
    if box and max(box[2:]) > 1:  # It gives a point a box of one pixel, or of none.
        upward = centre and centre[1] < box[1]
        advice = "measure again without Invert Y coordinates"
        require(not upward, f"{row.where}: Y lies above BY, so y runs upward; {advice}")
        return Mark(box[0], box[1], box[2], box[3], mean=mean)
    if not (centre or box):
        return None
    x, y = (value + TO_CORNER * (not row.number("area")) for value in centre or box[:2])
    return Mark(x, y, mean=mean)


def _place(row: Row, pages: str) -> Place:
    """Return the place in the column of pages, from 0, or else in ImageJ's columns, from 1."""

    def counted(column: str, first: int) -> int | None:
        value = row.number(column)
        valid = value is None or (value.is_integer() and value >= first)
        require(valid, f"{row.where}: {column} must be a whole number from {first} up")
        return None if value is None else int(value) - first

    if pages in row.cells:
        return counted(pages, 0)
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
    for row in read_cells(counts, {"image", "page", "count"}.issubset, ["count"]).rows:
        totals[row.text("image"), int(row.number("page") or 0)] += int(row.number("count") or 0)
    return [Sheet(path, [], image, page) for (image, page), total in totals.items() if not total]
