"""Which program wrote a table, and how that program measures."""

from typing import Literal

from activebasis.files.labels.cells import Table

Writer = Literal["activebasis", "imagej", "cell counter", "qupath", "dotdotgoose", "anyone"]

FROM_CORNER = ("qupath", "dotdotgoose")
"""They measure a point from the image's corner, and not from the first pixel's centre."""
ON_STORED_PIXELS = ("imagej", "cell counter", *FROM_CORNER)
"""They ignore a photograph's orientation tag."""


def writer_of(table: Table) -> Writer:
    """Return the program whose columns a table has."""
    names, titles = {*table.header}, {*table.titles}
    if {"template", "score"} <= names:
        return "activebasis"
    if {"surveyid", "image"} <= names:
        return "dotdotgoose"
    if "Centroid X px" in titles:
        return "qupath"
    if {"type", "slice", "value"} <= names:
        return "cell counter"
    # ImageJ numbers its rows from 1 in a column with no name, and pandas from 0.
    numbered = not table.header[0] and not any(row.cells[""] == "0" for row in table.rows)
    capitals = {"X", "Y"} <= titles and (numbered or "Area" in titles)
    measured = capitals or (numbered and "area" in names) or names & {"mean", "bx", "xm"}
    # Its only box is BX, BY, Width and Height.
    foreign = "bx" not in names and names & {"width", "w", "xmin", "x1", "left", "bboxx"}
    return "imagej" if measured and not foreign else "anyone"
