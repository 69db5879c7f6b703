"""Templates used as visual words, which describe an image (Hong et al., §4.2)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.estimators.pooling import POOLINGS, PoolingName, pool_cells
from activebasis.hong.method import Hong
from activebasis.maps.layer import TOP
from activebasis.maps.scan import scan_each
from activebasis.reading.pages import Page, resized
from activebasis.search.matches import Matches
from activebasis.search.poses import Pass, plan
from activebasis.strokes.scene import Scene

SIDES = (16, 2000)


class Scan(NamedTuple):
    """The poses of one pass, and how their codes become responses: gain * max(code - floor, 0)."""

    of: Pass
    word: Array
    floor: Array
    gain: Array


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A word is a template at one angle. Its other poses and its positions are pooled."""

    dictionary: Hong
    side: float
    """Images are resized to an area of `side` squared."""
    pooling: PoolingName

    def __post_init__(self) -> None:
        require_within("side", self.side, *SIDES)
        templates = self.dictionary.templates
        require(templates, "the images share no shape that a template could be learned from")
        require(all(t.strokes.weight.min() > 0 for t in templates), "a weight is not positive")


class Describer:
    """A vocabulary with its scans planned, which turns images into pooled responses."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.dictionary, self.side = vocabulary.dictionary, vocabulary.side
        self.pooling = POOLINGS[vocabulary.pooling]
        passes = plan(self.dictionary)
        poses = Matches.join([one.poses for one in passes])
        self.words, word, self.poses_per_word = np.unique(
            np.c_[poses.template, poses.angle], axis=0, return_inverse=True, return_counts=True
        )
        """(word, 2): each one's template and angle."""
        own = np.split(word, np.cumsum([len(one.poses) for one in passes])[:-1])
        self.scans = [self._scan(*pair) for pair in zip(passes, own, strict=True)]

    def scene(self, page: Page) -> Scene:
        """Return a page at the size at which it is described."""
        pixels = at_side(page, self.side).read()
        return Scene.of(pixels, self.dictionary.settings.strokes, self.dictionary.colour)

    def score_maps(self, scene: Scene) -> Iterator[tuple[Scan, Array]]:
        """Yield each scan with its codes, which are (pose, row, column)."""
        for scan in self.scans:
            pooled = scene.level(scan.of.zoom).pooled(scan.of.reach, self.pooling.stride)
            yield scan, scan_each(pooled, scan.of.elements, scan.of.weights)

    def describe(self, scene: Scene) -> Array:
        """Return (cell, word): each word's pooled response in each of the pooling's cells."""
        counts = [sum(n * n for n in grids) for grids in (self.pooling.maxima, self.pooling.means)]
        maxima, sums = (np.zeros((len(self.words), count), np.float32) for count in counts)
        for scan, codes in self.score_maps(scene):
            greatest, mean = pool_cells(codes, scan.floor, self.pooling)
            gain = scan.gain[:, None]
            np.maximum.at(maxima, scan.word, greatest * gain)
            np.add.at(sums, scan.word, mean * gain**self.pooling.power)
        means = (sums / self.poses_per_word[:, None]) ** (1 / self.pooling.power)
        return np.vstack([maxima.T, means.T], dtype=np.float32)

    def _scan(self, one: Pass, word: Array) -> Scan:
        if self.pooling.floor is None:
            log_z = np.array([t.strokes.log_z.sum() for t in self.dictionary.templates])
            gain = one.weights.sum(1) * self.dictionary.settings.strokes.saturation / TOP
            floor = log_z[one.poses.template] / gain
        else:
            gain, floor = np.full((len(word), 2), (1 / TOP, self.pooling.floor * TOP)).T
        return Scan(one, word, floor.astype(np.float32), gain.astype(np.float32))


def at_side(page: Page, side: float) -> Page:
    """Return a page resized to an area of `side` squared, with its aspect ratio kept."""
    pixels = page.read()
    rows, columns = pixels.shape[:2]
    zoom = side / np.sqrt(rows * columns)
    sides = (max(round(length * zoom), 1) for length in (columns, rows))
    return replace(page, source=resized(pixels, *sides))
