"""Labels from LabelMe's JSON."""

import math
from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import refusing, require
from activebasis.files.exports import UNIT_BOX
from activebasis.files.labels.sheet import Mark, Sheet, Zone

IGNORED, BACKGROUND = "__ignore__", "_background_"
OUTLINES = ("polygon", "oriented_rectangle", "rotation")


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_height: int | None = None
    image_width: int | None = None


def read_labelme(path: Path, content: object) -> list[Sheet]:
    """Return the sheet of a decoded file. Areas with one label and one group are one object."""
    with refusing(f"{path}: this is not a LabelMe file:", msgspec.ValidationError):
        file = msgspec.convert(content, _File)
    shapes = [shape for shape in file.shapes if shape.label not in (IGNORED, BACKGROUND)]
    with_area = {shape.group_id for shape in shapes if shape.shape_type != "point"} - {None}
    objects: dict[object, list[_Shape]] = defaultdict(list)
    for number, shape in enumerate(shapes):
        if shape.shape_type != "point":
            objects[number if shape.group_id is None else (shape.label, shape.group_id)] += [shape]
        elif shape.group_id not in with_area:  # Else it is a keypoint of that area.
            objects[number] += [shape]
    marks = [_mark(pieces, path) for pieces in objects.values()]
    zones = [Zone([_ring(shape, path)], False) for shape in file.shapes if shape.label == IGNORED]
    size = (file.image_height, file.image_width) if file.image_height and file.image_width else None
    return [
        Sheet(path, marks, file.image_path or None, zones=zones, shape=size, paired_by_stem=True)
    ]


def _mark(pieces: list[_Shape], path: Path) -> Mark:
    rings = [_ring(piece, path) for piece in pieces]
    mark = Mark.around(np.vstack(rings), pieces[0].label)
    return mark.drawn_as(rings) if (pieces[0].shape_type or "polygon") in OUTLINES else mark


def _ring(shape: _Shape, path: Path) -> Array:
    """Return a shape's corners: a circle's and a mask's are those of its box."""
    form, points = shape.shape_type or "polygon", np.array(shape.points, float)
    known = form in (*OUTLINES, "point", "circle", "rectangle", "mask")
    require(known, f"{path}: {shape.label} is a {form}, which is neither an area nor a point")
    least = 1 if form == "point" else 2
    require(len(points) >= least, f"{path}: the {form} {shape.label} has too few points")
    if form in (*OUTLINES, "point"):
        return points
    if form == "circle":  # Its centre, then a point on it.
        return np.asarray(points[0] + UNIT_BOX * 2 * math.dist(*points[:2]))
    sides = np.ptp(points, axis=0) + (form == "mask")  # A mask's points are its outermost pixels.
    return np.asarray(points.min(axis=0) + (UNIT_BOX + 0.5) * sides)
