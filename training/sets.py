"""The labelled sets and the photographs that the score is fitted on."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from activebasis.arrays import Array

HELD_OUT = frozenset(
    [
        "aerial_buses",
        "blood_cells",
        "bottle_caps",
        "cherries",
        "embryos",
        "map_icons",
        "metal_grains",
        "nuclei_histo",
        "parts_bolts",
        "parts_washers",
        "powder",
        "seeds_touching",
    ]
)
"""The network meets these last, so that the head is fitted on how it does with new kinds."""
DOT_SIZE = 26.0
"""Side taken for an object that is labelled with a dot."""


@dataclass
class Picture:
    """An RGB image, and its objects as rows of centre x, y, width, height."""

    image: Array
    rows: Array
    kinds: Array
    """Each row's kind, from 0. An object of kind -1 is too hidden to be asked for."""
    others: Array = field(default_factory=lambda: np.zeros((0, 4)))
    """Rows of whole objects that are of no kind."""
    halved: list[Array] = field(default_factory=list)

    def level(self, halvings: int) -> Array:
        """Return the image, halved so many times."""
        while len(self.halved) < halvings:
            self.halved.append(cv2.pyrDown(self.level(len(self.halved))))
        return self.halved[halvings - 1] if halvings else self.image


@dataclass(frozen=True)
class Set:
    name: str
    pictures: list[Picture]
    alike: bool
    """Whether an example from one picture stands for the objects of the others."""
    outlines: list[list[Array]]


def read_image(path: Path) -> Array:
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def folders(data: Path) -> list[Path]:
    """Return the sets that may be fitted on. Those under test/ never are."""
    return [
        t.parent for group in ("repeats", "fit") for t in sorted(data.glob(f"{group}/*/truth.json"))
    ]


def read_set(folder: Path) -> Set:
    """Read a set. Where its makers counted one class of several, each class is a kind."""

    def read(name: str) -> dict:
        path = folder / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else {}

    truth, classes, outlines = read("truth"), read("classes"), read("outlines")
    by_class = any(len(classes.get(name, ())) > len(rows) for name, rows in truth.items())
    names = sorted({row[4] for rows in classes.values() for row in rows})
    pictures = []
    for name, rows in truth.items():
        rows = classes[name] if by_class else rows
        kinds = np.array([names.index(row[4]) if by_class else 0 for row in rows])
        boxes = np.array([[x, y, w or DOT_SIZE, h or DOT_SIZE] for x, y, w, h, *_ in rows])
        pictures.append(Picture(read_image(folder / name), boxes, kinds))
    alike = "images: unrelated" not in (folder / "SOURCE.txt").read_text()
    return Set(
        folder.name, pictures, alike, [[np.array(o) for o in outlines.get(n, [])] for n in truth]
    )


@cache
def read_sets(data: Path) -> list[Set]:
    return [read_set(folder) for folder in folders(data)]


@cache
def photographs(data: Path, pattern: str) -> list[Array]:
    return [read_image(path) for path in sorted(data.glob(pattern))]


def sizes_of(rows: Array) -> Array:
    return np.sqrt(rows[:, 2] * rows[:, 3])


def warped(picture: Picture, linear: Array, centre: Array, side: int, border: int) -> Array:
    """Return the square around a centre under a linear map, as floats."""
    halvings = max(int(-np.log2(abs(np.linalg.det(linear))) / 2 + 0.4), 0)
    step = 2**halvings
    matrix = np.c_[linear * step, linear @ (0.5 - centre) + (side - 1) / 2]
    return cv2.warpAffine(picture.level(halvings), matrix, (side, side), borderMode=border).astype(
        np.float32
    )
