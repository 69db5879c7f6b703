"""Labels from YOLO's text files: upright boxes, turned boxes and polygons."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import yaml

from activebasis.errors import InputError, require
from activebasis.files.labels.sheet import Mark, Sheet, bytes_of, text_of

NAME_FILES = ("names.yaml", "data.yaml", "dataset.yaml", "classes.txt", "obj.names")
LEVELS_ABOVE = 2
"""A data set keeps its names up to so many folders above its labels, as in labels/train."""
OVERHANG = 0.5
"""The corner of a turned box may lie this share of the image beyond its border."""
ROW = re.compile(rb"(\xef\xbb\xbf)?\s*($|[\d.]+[ \t]+[-\d.]|\S+([ \t]+[-\d.]+){4})")


def is_yolo(path: Path) -> bool:
    """Return whether a text file is empty or starts with a row of numbers, as no table does."""
    return bool(ROW.match(bytes_of(path)))


def read_yolo(paths: Sequence[Path], root: Path) -> list[Sheet]:
    """Return a sheet for each file, of those in or below a folder."""

    @cache
    def names_for(folder: Path) -> dict[str, str]:
        depth = len(folder.relative_to(root).parts) + LEVELS_ABOVE
        return _class_names([folder, *folder.resolve().parents[:depth]])

    return [Sheet(path, _marks(path, names_for(path.parent)), unit="image") for path in paths]


def _marks(path: Path, names: dict[str, str]) -> list[Mark]:
    lines = enumerate(text_of(path).splitlines(), 1)
    return [_mark(line, names, f"{path}, line {number}") for number, line in lines if line.strip()]


def _mark(line: str, names: dict[str, str], where: str) -> Mark:
    problem = f"{where}: a YOLO row is a class's number, then x, y, width and height, or corners"
    try:
        number, *values = map(float, line.split())
    except ValueError:
        raise InputError(problem) from None
    require(len(values) >= 4 and number >= 0 and number.is_integer(), problem)
    pairs = np.reshape(values[: len(values) // 2 * 2], (-1, 2))  # An odd one is a confidence.
    in_range = (np.abs(pairs - 0.5) <= 0.5 + OVERHANG).all()
    require(
        in_range, f"{where}: YOLO's coordinates go from 0 to 1, and these lie outside the image"
    )
    key = str(int(number))
    require(not names or key in names, f"{where}: class {key} is not among the {len(names)} names")
    if len(pairs) > 2:
        return Mark.around(pairs, names.get(key, key)).drawn_as([pairs])
    (left, top), (width, height) = pairs[0] - pairs[1] / 2, pairs[1]
    return Mark(left, top, width, height, names.get(key, key))


def _class_names(folders: Iterable[Path]) -> dict[str, str]:
    """Return the name of each class's number, from the nearest file that lists them."""
    for path in (folder / name for folder in folders for name in NAME_FILES):
        if path.is_file() and (names := _names_in(path)):
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            return {str(number): str(name) for number, name in numbered}
    return {}


def _names_in(path: Path) -> list[str] | dict[str, str]:
    if path.suffix != ".yaml":
        return [line.strip() for line in text_of(path).strip().splitlines()]
    try:
        content = yaml.load(text_of(path), yaml.BaseLoader)  # All is text, even "no" and "01".
    except yaml.YAMLError:
        raise InputError(f"{path}: this is not valid YAML") from None
    names = content.get("names") if isinstance(content, dict) else None
    return names if isinstance(names, list | dict) else []
