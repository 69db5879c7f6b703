"""Labels from a COCO data set."""

from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from activebasis.errors import InputError, require
from activebasis.files.exports import UNIT_BOX
from activebasis.files.labels.run_lengths import RunLengths
from activebasis.files.labels.sheet import Mark, Sheet, Zone


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None
    page: int | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str | None = None
    bbox: list[float] | None = None
    segmentation: list[list[float]] | dict[str, Any] | None = None
    iscrowd: int | bool = 0


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _DataSet(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def read_coco(path: Path, content: object) -> list[Sheet]:
    """Return a sheet for each image of a decoded file. The box of a crowd is left unlabelled."""
    try:
        data = msgspec.convert(content, _DataSet, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: this is not a COCO data set: {error}") from None
    names = {category.id: category.name for category in data.categories}
    known = {image.id for image in data.images}
    require(len(known) == len(data.images), f"{path}: two images have the same id")
    marks, crowds = defaultdict(list), defaultdict(list)
    for number, one in enumerate(data.annotations):
        where = f"{path}: annotation {number}"
        require(one.image_id in known, f"{where} is of image {one.image_id}, which is not listed")
        kind = None if one.category_id is None else names.get(one.category_id, str(one.category_id))
        mark = _mark(one, kind, where)
        if one.iscrowd:
            corners = (UNIT_BOX + 0.5) * (mark.width, mark.height) + np.array([mark.left, mark.top])
            crowds[one.image_id].append(Zone(corners, labelled=False))
        else:
            polygons = one.segmentation if isinstance(one.segmentation, list) else []
            marks[one.image_id].append(mark.drawn_as(polygons))
    return [
        Sheet(path, marks[image.id], image.file_name, image.page, crowds[image.id], _shape(image))
        for image in data.images
    ]


def _mark(annotation: _Annotation, kind: str | None, where: str) -> Mark:
    if annotation.bbox and any(annotation.bbox):  # Some programs write zeros for none.
        require(len(annotation.bbox) == 4, f"{where} has a bbox that is not four numbers")
        left, top, width, height = annotation.bbox
        return Mark(left, top, width, height, kind)
    if isinstance(annotation.segmentation, dict):
        return Mark.around(_mask_corners(annotation.segmentation, where), kind)
    corners = list(chain(*annotation.segmentation or ()))
    require(corners and len(corners) % 2 == 0, f"{where} has no bbox, polygon or mask")
    return Mark.around(corners, kind)


def _mask_corners(mask: dict[str, Any], where: str) -> list[int]:
    try:
        corners = msgspec.convert(mask, RunLengths, strict=False).corners()
    except msgspec.ValidationError as error:
        raise InputError(f"{where} has a mask that is not run lengths: {error}") from None
    require(corners, f"{where} has a mask that is empty, or whose runs do not fit its size")
    return corners


def _shape(image: _Image) -> tuple[int, int] | None:
    return (image.height, image.width) if image.height and image.width else None
