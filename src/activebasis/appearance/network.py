"""Running the network: where in a scene lies something like a few crops, and how large it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from activebasis.appearance.crops import Crop, as_gray, resampled
from activebasis.appearance.head import HEAD
from activebasis.appearance.inputs import (
    CROP,
    SIZE,
    STRIDE,
    level_and_spread,
    standardised,
    tones_unprompted,
)
from activebasis.arrays import Array
from activebasis.strokes.scene import Scene

WEIGHTS = Path(__file__).with_name("network.onnx")
HEAT, VERDICT, OFFSET, EXTENT = 0, 1, slice(2, 4), slice(4, 6)
"""The output channels. HEAT is the logit of an object's centre. At a peak, HEAT + VERDICT is the
logit of an object. OFFSET leads to the centre, in cells. EXTENT is log(upright box / `SIZE`)."""
FEATURES = 96
"""Features of an object: the last hidden layer at its centre, and the image's features there and
around it."""
LEAST_HEAT, LEAST_VERDICT = -3.2, -5.0
"""The logits, of a centre and of an object, from which a peak is a candidate."""
RECOGNISED = -2.0
"""The heat on a further example above which it counts as the same sort of object as the crops."""
STEP, SMALLEST, LARGEST = 2.3, 1 / 3, 1.8
"""The ratio of zooms between the pyramid's levels; and the range of sizes that one level detects,
relative to `SIZE`."""
FINEST = 10.0
"""The least size, in a level's pixels, that it detects when given no crop."""
ENLARGED = 16
"""Objects smaller than `SIZE` are enlarged only to this size, as that adds work and no detail."""
GRID = 16
"""The network's coarsest cells, in its pixels. All tiles of an image share their grid."""
REACH = 60
"""The effective radius of the receptive field, in a level's pixels."""
RING = 0.4 * np.exp(2j * np.pi * np.arange(8) / 8).view(float).reshape(-1, 2)
"""Offsets from the centre, as shares of the box, at which the surrounding features are read."""


@dataclass(frozen=True, eq=False)
class Level:
    """The network's maps of a scene at one zoom, each (row, column, channel)."""

    zoom: float
    corner: Array
    """The x and y of the first pixel, in the whole image's pixels at this zoom."""
    outputs: Array
    hidden: Array
    features: Array

    def read(self, maps: Array, points: Array) -> Array:
        """Return (point, channel): one of the maps at points (x, y) of the input."""
        cells = (points * self.zoom - self.corner + 0.5) / STRIDE - 0.5
        last = np.array(maps.shape[1::-1]) - 1
        cells = cells.clip(0, last)
        low = cells.astype(int)
        (left, top), (right, bottom) = low.T, np.minimum(low + 1, last).T
        across, down = (cells - low).astype("f").T[..., None]
        upper = maps[top, left] * (1 - across) + maps[top, right] * across
        lower = maps[bottom, left] * (1 - across) + maps[bottom, right] * across
        return np.asarray(upper + down * (lower - upper))

    def peaks(self) -> Array:
        """Return rows of x, y, width and height in the input's pixels, heat, and verdict."""
        heat = np.ascontiguousarray(self.outputs[..., HEAT])
        likely = (heat > LEAST_HEAT) & (heat + self.outputs[..., VERDICT] > LEAST_VERDICT)
        row, column = np.nonzero((heat == cv2.dilate(heat, None)) & likely)  # type: ignore[call-overload]
        own = self.outputs[row, column].astype(float)
        cells = np.c_[column, row] + 0.5 + own[:, OFFSET].clip(-2, 2)
        centres = (cells * STRIDE - 0.5 + self.corner) / self.zoom
        boxes = np.exp(own[:, EXTENT].clip(-2, 2)) * SIZE / self.zoom
        return np.column_stack([centres, boxes, own[:, HEAT], own[:, HEAT] + own[:, VERDICT]])


@dataclass(frozen=True, eq=False)
class Pyramid:
    """The levels that cover a range of sizes, the finest first."""

    levels: tuple[Level, ...]

    @classmethod
    def of(cls, scene: Scene, crops: Sequence[Crop], sizes: tuple[float, float]) -> "Pyramid":
        """Return the maps for objects like some crops, of a range of equivalent sizes."""
        key = tuple(crops), tuple(zooms_for(crops, sizes))
        pyramid = scene.seen.get(key) or cls(tuple(_level(scene, crops, zoom) for zoom in key[1]))
        scene.seen = {key: pyramid}
        return pyramid

    @classmethod
    def unprompted(cls, scene: Scene, sizes: tuple[float, float]) -> "Pyramid":
        """Return the maps for whole objects of any kind, which the network gives for no crop."""
        first, last = FINEST / sizes[0], LARGEST * SIZE / sizes[1]
        count = max(math.ceil(math.log(first / last, STEP)), 0)
        return cls(tuple(_level(scene, (), first / STEP**n) for n in range(count + 1)))

    @property
    def nbytes(self) -> int:
        """How much memory the maps hold."""
        return sum(one.hidden.nbytes + one.features.nbytes for one in self.levels)

    def peaks(self) -> Array:
        """Return `Level.peaks` of all levels. A coarse one leaves small objects to a finer one."""
        tables = [level.peaks() for level in self.levels]
        sizes = (np.sqrt(rows[:, 2] * rows[:, 3]) for rows in tables)
        own = (self._numbers(size, 1.15) >= number for number, size in enumerate(sizes))
        return np.vstack([rows[kept] for rows, kept in zip(tables, own, strict=True)])

    def heat(self, centres: Array, sizes: Array) -> Array:
        """Return the logit of a centre at points (x, y), for objects of some equivalent sizes."""
        heat, numbers = np.zeros(len(centres)), self._numbers(sizes)
        for number, level in enumerate(self.levels):
            rows = numbers == number
            heat[rows] = level.read(level.outputs[..., HEAT, None], centres[rows])[:, 0]
        return heat

    def features(self, centres: Array, boxes: Array) -> Array:
        """Return the `FEATURES` of objects, given as x, y and as width, height."""
        features = np.zeros((len(centres), FEATURES), np.float32)
        numbers = self._numbers(np.sqrt(boxes.prod(1)))
        for number, level in enumerate(self.levels):
            own = centres[rows := numbers == number]
            ring = (own + RING[:, None] * boxes[rows]).reshape(-1, 2)
            around = level.read(level.features, ring).reshape(len(RING), len(own), FEATURES // 3)
            inner = level.read(level.hidden, own), level.read(level.features, own)
            features[rows] = np.hstack([*inner, around.mean(0)])
        return features

    def _numbers(self, sizes: Array, leeway: float = 1.0) -> Array:
        """Return the index of the level that handles each size."""
        largest = [LARGEST * SIZE / level.zoom for level in self.levels[:-1]]
        return np.asarray(np.searchsorted(largest, sizes * leeway))


def zooms_for(crops: Sequence[Crop], sizes: tuple[float, float]) -> list[float]:
    """Return the zooms of the fewest levels that cover some sizes, in `STEP`s from the crops'."""
    usual = math.exp(np.mean([math.log(crop.size) for crop in crops]))
    low, high = (size / usual for size in sizes)

    def rung(ratio: float) -> float:
        return math.log(ratio) / math.log(STEP)

    # The crops' own level is best for what it can take, and a finer one costs five times as much.
    first = max(math.ceil(rung(low / LARGEST)), min(math.floor(rung(2 * low / SMALLEST)), 0))
    last = max(math.ceil(rung(high / LARGEST / 1.25)), first)
    zooms = (SIZE / usual / STEP**n for n in range(first, last + 1))
    return [min(zoom, max(zoom * ENLARGED / SIZE, 1)) for zoom in zooms if zoom < 3 * STEP] or [3.0]


def _level(scene: Scene, crops: Sequence[Crop], zoom: float) -> Level:
    origin = np.array(scene.origin)
    corner = np.floor(origin * zoom / GRID) * GRID
    ends = (origin + scene.pixels.shape[1::-1]) * zoom - corner
    columns, rows = np.maximum(np.rint(ends / STRIDE).astype(int) * STRIDE, GRID).tolist()
    return Level(zoom, corner, *_maps(resampled(scene, zoom, corner, (columns, rows)), crops))


def on_crops(shown: Sequence[Crop], others: Sequence[Crop]) -> Array:
    """Return the heat at the middle of some other crops."""
    return _at_middles(shown, [crop.pixels for crop in others])[:, HEAT]


def turned_boxes(crop: Crop, angles: Array) -> Array:
    """Return the upright width and height of a crop's object, turned clockwise by each angle."""
    turns = (cv2.getRotationMatrix2D(((CROP - 1) / 2,) * 2, -angle, 1) for angle in angles.tolist())
    turned = [
        np.atleast_3d(cv2.warpAffine(crop.pixels, m, (CROP, CROP), borderMode=cv2.BORDER_REPLICATE))
        for m in turns
    ]
    return np.asarray(np.exp(_at_middles([crop], turned)[:, EXTENT].astype(float)) * crop.size)


def _at_middles(shown: Sequence[Crop], pictures: Sequence[Array]) -> Array:
    """Return the outputs at the middle of some pictures of a crop's size."""
    outputs, _, _ = _maps(np.hstack(pictures), shown)
    middles = np.c_[np.arange(len(pictures)) * CROP, np.zeros(len(pictures))] + (CROP - 1) / 2
    return Level(1.0, np.zeros(2), outputs, outputs, outputs).read(outputs, middles)


def _maps(pixels: Array, crops: Sequence[Crop]) -> list[Array]:
    """Return the outputs, the last hidden layer and the features. Gray is compared with gray."""
    shown = [crop.pixels for crop in crops]
    if min(one.shape[2] for one in (pixels, *shown)) == 1:
        pixels, shown = as_gray(pixels), list(map(as_gray, shown))
    if crops:
        tones = level_and_spread(examples := np.array(shown))
        prompt = standardised(examples, *tones), _extents(crops)
    else:
        tones = tones_unprompted(pixels)
        prompt = np.zeros((1, 3, CROP, CROP), "f"), np.full((1, 2), SIZE, "f")
    inputs = standardised(pixels[None], *tones), *prompt
    maps = _session().run(None, dict(zip(("pixels", "crops", "extents"), inputs, strict=True)))
    return [one[0].transpose(1, 2, 0) for one in maps]


def _extents(crops: Sequence[Crop]) -> Array:
    return np.array([(SIZE * c.width / c.size, SIZE * c.height / c.size) for c in crops], "f")


@cache
def _session() -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Threads go to tiles and images, whose sizes differ too much for a plan of their memory.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(WEIGHTS.read_bytes(), options, ["CPUExecutionProvider"])


@cache
def score_digest() -> str:
    """Return a digest of the network's and the head's weights."""
    return sha256(WEIGHTS.read_bytes() + HEAD.read_bytes()).hexdigest()[:12]
