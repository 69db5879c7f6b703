"""Where to start learning with no example: whole objects that have many look-alikes.

A seed decides what is learned, and a random patch mostly holds a corner, a pair or a gap. Shown no
crop, the network marks what it takes for whole objects of any kind.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from activebasis.appearance.network import FEATURES, Pyramid
from activebasis.arrays import Array
from activebasis.counting.discovery.parts import joined_pairs, without_parts
from activebasis.learning.training_set import TrainingSet
from activebasis.search.spacing import pick_apart
from activebasis.strokes.scene import Scene

SIZES = (8.0, 400.0)
"""The equivalent sizes that are looked at, in pixels."""
OF_GIVEN = (0.62, 1.25)
"""The allowed range of a seed's longer side, relative to a size that the user gave."""
MOST_SEEDS = 1500
NEAR, SIZE_SPREAD = 0.35, 0.45
"""A match belongs to a seed within this many equivalent sizes, and this difference in log size."""
NO_OBJECT = -4.0
"""The logit of being a whole object that is given to a match on no seed."""


@dataclass(frozen=True, eq=False)
class Seeds:
    """Places where the network sees a whole object, with a row for each."""

    pages: Array
    centres: Array
    boxes: Array
    """Upright width and height."""
    logits: Array
    """The logit that each is one whole object, and not a part, gap, clump or texture."""
    clear: Array
    """Whether it may start a template: it is clear of the border, and of any size given."""
    features: Array

    @cached_property
    def sizes(self) -> Array:
        """The equivalent sizes."""
        return np.asarray(np.sqrt(self.boxes.prod(1)))

    @cached_property
    def alike(self) -> Array:
        """(seed, seed): similarity in features and size, from 0 to 1."""
        unit = self.features / (np.linalg.norm(self.features, axis=1, keepdims=True) + 1e-9)
        ratios = np.log(self.sizes[:, None] / self.sizes) / SIZE_SPREAD
        return np.asarray(np.exp(4 * (unit @ unit.T - 1) - ratios**2 / 2))

    def promising(self, unexplained: Array, count: int) -> list[int]:
        """Return seeds that are like many unexplained others, and unlike each other."""
        chances = expit(self.logits) * unexplained
        worth = chances**2 * self.sizes
        support = (self.alike @ worth - worth) * chances * self.clear
        chosen: list[int] = []
        while len(chosen) < count and support.max(initial=0) > 0:
            chosen.append(int(support.argmax()))
            support *= (1 - self.alike[chosen[-1]].clip(max=1)) ** 2
            support[chosen[-1]] = 0
        return chosen

    def wholeness(self, page: int, centres: Array, sizes: Array) -> Array:
        """Return the logits that some matches on a page, the best first, are whole objects.

        An object serves only the first match on it, or a template of its halves would gain twice.
        """
        rows = np.flatnonzero(self.pages == page)
        if not len(rows) or not len(centres):
            return np.full(len(centres), NO_OBJECT)
        gaps, nearest = KDTree(self.centres[rows]).query(centres, range(1, min(len(rows), 4) + 1))
        own, sizes = rows[nearest], sizes[:, None]
        same = (gaps < NEAR * sizes) & (np.abs(np.log(self.sizes[own] / sizes)) < SIZE_SPREAD)
        logits = np.where(same, self.logits[own], NO_OBJECT).clip(NO_OBJECT)
        rows = np.flatnonzero(same.any(1))
        best, whole = own[rows, logits[rows].argmax(1)], np.full(len(centres), NO_OBJECT)
        if len(rows):
            x, y = self.centres[best].T
            first = rows[pick_apart(x, y, NEAR * self.sizes[best], -1.0 * rows)]
            whole[first] = logits[first].max(1)
        return whole


def find_seeds(training: TrainingSet, size: float | None) -> Seeds:
    """Return the likeliest objects of all pages."""
    tables = training.map(partial(_seeds_in, size=size, count=MOST_SEEDS // len(training)))
    pages = np.repeat(np.arange(len(tables)), [len(logits) for _, _, logits, *_ in tables])
    return Seeds(pages, *map(np.concatenate, zip(*tables, strict=True)))


def _seeds_in(scene: Scene, size: float | None, count: int) -> tuple[Array, ...]:
    shape = scene.pixels.shape[1::-1]
    sizes = (size / 3.5, 2.5 * size) if size else (SIZES[0], min(SIZES[1], max(shape) / 2))
    pyramid = Pyramid.unprompted(scene, sizes)
    peaks = np.delete(pyramid.peaks(), 4, axis=1)
    peaks = peaks[np.argsort(-expit(peaks[:, 4]) * peaks[:, 2:4].prod(1) ** 0.25)[:count]]
    peaks = peaks if size else np.vstack([peaks, joined_pairs(peaks)])
    centres, boxes = peaks[:, :2], peaks[:, 2:4]
    clear = np.asarray(((centres > 0.55 * boxes) & (centres + 0.55 * boxes < shape)).all(1))
    if size:
        clear &= (boxes.max(1) > OF_GIVEN[0] * size) & (boxes.max(1) < OF_GIVEN[1] * size)
    features = pyramid.features(centres, boxes)[:, FEATURES // 3 :]
    return centres, boxes, without_parts(peaks), clear, features
