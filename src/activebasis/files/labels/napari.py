"""Labels from the tables that napari saves of a layer of points or shapes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from activebasis.errors import require
from activebasis.files.exports import TO_CORNER
from activebasis.files.labels.cells import Row, Table
from activebasis.files.labels.sheet import Mark, Sheet

AXES = ("axis0", "axis1", "axis2", "axis3")
"""The last two of a layer's axes are the row and the column, from the first pixel's centre."""


def read_napari(path: Path, table: Table, kind_column: str | None) -> list[Sheet]:
    """Return the sheet of a layer. A third axis counts the pages."""
    axes = [axis for axis in AXES if axis in table.header]
    advice = "save a table with the columns page, x and y"
    require(len(axes) <= 3, f"{path}: it does not say which axes are time and depth; {advice}")
    objects = defaultdict(list)
    for row in table.rows:
        objects[row.text("index") if "shapetype" in table.header else row.where].append(row)
    marks = [
        replace(_mark(rows, axes), kind=rows[0].text(kind_column) or None)
        for rows in objects.values()
    ]
    return [Sheet(path, marks, drawn_on="either")]


def _mark(rows: Sequence[Row], axes: Sequence[str]) -> Mark:
    form, where = rows[0].text("shapetype"), rows[0].where
    require(form not in ("line", "path"), f"{where}: a {form} is neither an area nor a point")
    places = np.array([[row.number(axis) for axis in axes] for row in rows], float)
    require(np.isfinite(places).all(), f"{where}: a coordinate is missing")
    corners = places[:, [-1, -2]] + TO_CORNER
    if form == "ellipse" and len(corners) == 4:  # They are those of the turned box around it.
        reach = np.hypot(*np.diff(corners[:3], axis=0)) / 2
        corners = corners.mean(axis=0) + np.array([-reach, reach])
    mark = Mark.around(corners, None, round(places[0, 0]) if len(axes) == 3 else None)
    return mark.drawn_as([corners] if form == "polygon" else [])
