"""Labels from YOLO's text files: upright boxes, turned boxes, polygons and poses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from activebasis.arrays import Array
from activebasis.errors import refusing, require
from activebasis.files.labels.sheet import Mark, Sheet, bytes_of, text_of

NAME_FILES = ("names.yaml", "data.yaml", "dataset.yaml", "classes.txt", "obj.names")
LEVELS_ABOVE = 2
"""A data set keeps its names up to so many folders above its labels, as in labels/train."""
OVERHANG = 0.5
"""The corner of a turned box may lie this share of the image beyond its border."""
KEYPOINT_REACH = 0.6
"""Of a box's side, from its centre: a keypoint may lie a little outside."""
ROW = re.compile(rb"(\xef\xbb\xbf)?\s*($|[\d.]+[ \t]+[-\d.]|\S+([ \t]+[-\d.]+){4})")


def is_yolo(path: Path) -> bool:
    """Return whether a text file is empty or starts with a row of numbers, as no table does."""
    return bool(ROW.match(bytes_of(path)))


class _DataSet(NamedTuple):
    names: dict[str, str]
    """Of each class's number."""
    has_keypoints: bool = False


def read_yolo(paths: Sequence[Path], root: Path) -> list[Sheet]:
    """Return a sheet for each file, of those in or below a folder."""

    @cache
    def data_set(folder: Path) -> _DataSet:
        depth = len(folder.relative_to(root).parts) + LEVELS_ABOVE
        return _nearest([folder, *folder.resolve().parents[:depth]])

    files = {path: dict(_rows(path)) for path in paths}
    undeclared = [path for path in paths if not data_set(path.parent).has_keypoints]
    posed = _are_poses({where: row for path in undeclared for where, row in files[path].items()})

    def marks(path: Path) -> list[Mark]:
        names, declared = data_set(path.parent)
        end = 5 if declared or posed else None
        return [_mark(row[:end], names, where) for where, row in files[path].items()]

    return [Sheet(path, marks(path), unit="image") for path in paths]


def _rows(path: Path) -> Iterator[tuple[str, Array]]:
    for number, line in enumerate(text_of(path).splitlines(), 1):
        where = f"{path}, line {number}"
        problem = (
            f"{where}: a YOLO row is a class's number, then x, y, width and height, or corners"
        )
        with refusing(problem, ValueError):
            row = np.array(line.split(), float)
        if len(row):
            require(len(row) >= 5 and row[0] >= 0 and row[0].is_integer(), problem)
            yield where, row


def _are_poses(rows: dict[str, Array]) -> bool:
    """Return whether rows are boxes with keypoints and visibility flags. Refuse unclear ones."""
    if len({len(row) for row in rows.values()}) != 1:
        return False
    table = np.array([*rows.values()])
    centres, sides, rest = table[:, None, 1:3], table[:, None, 3:5], table[:, 5:]

    def in_box(points: Array) -> Array:
        return np.asarray((np.abs(points - centres) <= sides * KEYPOINT_REACH).all(axis=2))

    for step in (3, 2):
        if not (count := rest.shape[1] // step) or rest.shape[1] % step > 1:
            continue
        keypoints = rest[:, : count * step].reshape(len(rest), count, step)
        places = keypoints[..., :2]
        if (in_box(places) | ~places.any(axis=2)).all():  # A hidden one is at 0, 0.
            if step == 3 and np.isin(keypoints[..., 2], (0, 1, 2)).all():
                return True
            # In a polygon, "width, height" is the second corner, and would be in the box too.
            advice = "if they are, give their kpt_shape in a data.yaml beside the labels"
            doubt = f"{next(iter(rows))}: the numbers after the box may be keypoints; {advice}"
            require(in_box(sides).all(), doubt)
    return False


def _mark(row: Array, names: dict[str, str], where: str) -> Mark:
    pairs = row[1 : (len(row) - 1) // 2 * 2 + 1].reshape(-1, 2)  # An odd one is a confidence.
    in_range = (np.abs(pairs - 0.5) <= 0.5 + OVERHANG).all()
    require(
        in_range, f"{where}: YOLO's coordinates go from 0 to 1, and these lie outside the image"
    )
    key = str(int(row[0]))
    require(not names or key in names, f"{where}: class {key} is not among the {len(names)} names")
    if len(pairs) > 2:
        return Mark.around(pairs, names.get(key, key)).drawn_as([pairs])
    (left, top), (width, height) = pairs[0] - pairs[1] / 2, pairs[1]
    return Mark(left, top, width, height, names.get(key, key))


def _nearest(folders: Iterable[Path]) -> _DataSet:
    """Return what the nearest file that describes a data set says."""
    paths = (folder / name for folder in folders for name in NAME_FILES)
    return next(filter(any, map(_described, filter(Path.is_file, paths))), _DataSet({}))


def _described(path: Path) -> _DataSet:
    content: Any = {"names": [line.strip() for line in text_of(path).strip().splitlines()]}
    if path.suffix == ".yaml":
        with refusing(f"{path}: this is not valid YAML", yaml.YAMLError):
            content = yaml.load(text_of(path), yaml.BaseLoader)  # All is text, even "no" and "01".
    content = content if isinstance(content, dict) else {}
    names = content.get("names")
    names = dict(enumerate(names)) if isinstance(names, list) else names
    numbered = names.items() if isinstance(names, dict) else ()
    return _DataSet({str(number): str(name) for number, name in numbered}, "kpt_shape" in content)
