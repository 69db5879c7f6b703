"""Labels from a COCO data set."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from activebasis.errors import InputError, refusing, require
from activebasis.files.exports import UNIT_BOX
from activebasis.files.labels.masks import mark_of
from activebasis.files.labels.run_lengths import RunLengths
from activebasis.files.labels.sheet import Mark, Sheet, Zone
from activebasis.maps.layer import pose_matrices


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None
    page: int | None = None


class _Attributes(msgspec.Struct):
    rotation: float = 0
    iscrowd: Any = None
    is_crowd: Any = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str | None = None
    bbox: list[float] | None = None
    segmentation: list[list[float]] | dict[str, Any] | None = None
    iscrowd: int | bool = 0
    ignore: int | bool = 0
    attributes: _Attributes | list[Any] | None = None


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _DataSet(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def read_coco(path: Path, content: object) -> list[Sheet]:
    """Return a sheet for each image of a decoded file. The box of a crowd is left unlabelled."""
    with refusing(f"{path}: this is not a COCO data set:", msgspec.ValidationError):
        data = msgspec.convert(content, _DataSet, strict=False)
    names = {category.id: category.name for category in data.categories}
    known = {image.id for image in data.images}
    require(len(known) == len(data.images), f"{path}: two images have the same id")
    marks, crowds = defaultdict(list), defaultdict(list)
    for number, one in enumerate(data.annotations):
        where = f"{path}: annotation {number}"
        require(one.image_id in known, f"{where} is of image {one.image_id}, which is not listed")
        kind = None if one.category_id is None else names.get(one.category_id, str(one.category_id))
        mark = _mark(one, kind, where)
        if _is_crowd(one):
            corners = (UNIT_BOX + 0.5) * (mark.width, mark.height) + np.array([mark.left, mark.top])
            crowds[one.image_id].append(Zone([corners], labelled=False))
        else:
            marks[one.image_id].append(mark)
    return [
        Sheet(path, marks[image.id], image.file_name, image.page, crowds[image.id], _shape(image))
        for image in data.images
    ]


def _mark(annotation: _Annotation, kind: str | None, where: str) -> Mark:
    drawn, box = annotation.segmentation, annotation.bbox
    box = box if box and any(box) else None  # Some programs write zeros for none.
    require(not box or len(box) == 4, f"{where} has a bbox that is not four numbers")
    if isinstance(drawn, dict) and not (box and _is_crowd(annotation)):
        return replace(_masked(drawn, where), kind=kind)
    polygons = drawn if isinstance(drawn, list) else []
    if box:
        left, top, width, height = box
        # CVAT gives a turned box as it was before the turn, which is clockwise.
        if turn := getattr(annotation.attributes, "rotation", 0):
            sides = (pose_matrices(-turn)[0] * (width, height)).T
            return Mark.around(np.add((left + width / 2, top + height / 2), UNIT_BOX @ sides), kind)
        return Mark(left, top, width, height, kind).drawn_as(polygons)
    corners = list(chain(*polygons))
    require(corners and len(corners) % 2 == 0, f"{where} has no bbox, polygon or mask")
    return Mark.around(corners, kind).drawn_as(polygons)


def _is_crowd(annotation: _Annotation) -> bool:
    """Return whether it is a crowd. CVAT sets `iscrowd` on every mask, so use its attributes."""
    cvat = annotation.attributes
    if isinstance(cvat, _Attributes) and isinstance(annotation.segmentation, dict):
        return str(cvat.iscrowd or cvat.is_crowd).casefold() in ("true", "1")
    return bool(annotation.iscrowd or annotation.ignore)


def _masked(mask: dict[str, Any], where: str) -> Mark:
    with refusing(f"{where} has a mask that is not run lengths:", msgspec.ValidationError):
        columns = msgspec.convert(mask, RunLengths, strict=False).columns()
    if columns is None:
        raise InputError(f"{where} has a mask that is empty, or whose runs do not fit its size")
    left, pixels = columns
    return mark_of(pixels, left, 0)


def _shape(image: _Image) -> tuple[int, int] | None:
    return (image.height, image.width) if image.height and image.width else None
