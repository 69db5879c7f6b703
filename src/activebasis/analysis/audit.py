"""An unbiased total from a person's counts in a few windows, which the detections help to choose.

It is importance sampling guided by a detector, as in DISCount (Perez, Maji and Sheldon). Here the
windows are drawn without replacement, and the detections also serve as a control variate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from activebasis.analysis.groups import LEVEL
from activebasis.analysis.regions import Shapes
from activebasis.arrays import Array
from activebasis.errors import refusing, require

MOST_EXPECTED = 20
"""A cell is halved until it is expected to hold at most so many objects, which are quick to
count."""
WIDEST = 40
"""A cell's greatest side in object sizes, so that objects stay visible where none was detected."""
CELLS_PER_WINDOW = 1.5
"""Few or small images are cut finer, until there are so many cells for each window to draw."""
BLIND_SHARE = 0.4
"""The share of the sampling that goes by area alone, for what the model has missed."""
CLUMP = (0.5, 1.0)
"""The interval allows for a clump of false detections, and one of misses, that no window holds.
These are their sizes, as shares of the mean count in a window."""

Box = tuple[int, int, int, int]


class Surveyed(NamedTuple):
    """What the audit needs of one image."""

    shape: tuple[int, int]
    centres: Array
    """(detections, 2) of x, y."""
    doubtful: int
    size: float
    """A typical object's size in pixels."""
    regions: Shapes


@dataclass(frozen=True)
class Window:
    """A part of an image in which to count the objects' centres."""

    index: int
    """Which of the images."""
    box: Box
    """Left, top, width and height."""
    found: int
    """The model's count."""
    chance: float
    """The probability with which it was drawn."""

    def __post_init__(self) -> None:
        require(1e-30 < self.chance <= 1, "a window's chance must be above 0, and at most 1")


@dataclass(frozen=True)
class Estimate:
    """The number of objects in all the images, and its 95% interval."""

    total: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.total:,.0f} (95% interval {self.low:,.0f} to {self.high:,.0f})"


@dataclass(frozen=True)
class Audit:
    """The windows that a person counts in, from which the total is estimated."""

    windows: tuple[Window, ...]
    found: int
    """The model's count in all the images."""

    def estimate(self, counts: ArrayLike) -> Estimate:
        """Return the total, given a person's count in each window, in order.

        This is the Horvitz-Thompson estimate of the model's error, added to the model's count.
        """
        counted = self._checked(counts)
        chances = np.array([window.chance for window in self.windows])
        errors = counted - [window.found for window in self.windows]
        total, seen = self.found + float(np.sum(errors / chances)), float(counted.sum())
        drawn = chances < 1
        if not drawn.any():
            return Estimate(total, total, total)
        terms, unseen, count = (errors / chances)[drawn], 1 - chances[drawn], drawn.sum()
        spread = (terms - terms.mean()) ** 2 * count / (count - 1) if count > 1 else terms**2
        variance, student = np.sum(unseen * spread), stdtrit(max(count - 1, 1), LEVEL)
        # Errors cluster, and every window may have missed a cluster. Add the variance of one:
        # in the least likely window (`rare`), or in an average one (`usual`), whichever is more.
        missed = np.sum(errors.clip(0) / chances) / max(np.sum(counted / chances), 1)
        sizes = np.array([1, max(missed * counted.max(), 1)])
        rare = sizes**2 * np.max(unseen / chances[drawn] ** 2)
        usual = np.mean(unseen) * (np.array(CLUMP) * max(total, self.found) / len(counted)) ** 2
        below, above = student * np.sqrt(variance + np.maximum(rare, usual))
        # A skewed sample underestimates the variance on the side of its tail.
        skew = np.sum((terms - terms.mean()) ** 3) / max(np.sum(spread), 1) ** 1.5
        low, high = total - below * (1 + max(-skew, 0)), total + above * (1 + max(skew, 0))
        return Estimate(total, min(max(float(low), seen), total), max(float(high), seen))

    def _checked(self, counts: ArrayLike) -> Array:
        needed = f"counts must be {len(self.windows)} numbers, one for each window"
        with refusing(needed, TypeError, ValueError):
            counted = np.asarray(counts, float)
        require(counted.shape == (len(self.windows),), f"{needed}, not {counted.size}")
        for number, count in enumerate(counted, 1):
            require(0 <= count < np.inf, f"the count of window {number} cannot be {count:g}")
        return counted


def draw_audit(images: Sequence[Surveyed], windows: int, seed: int) -> Audit:
    """Cut the images into cells, and draw windows with chances in proportion to expected counts."""
    found = sum(len(image.centres) for image in images)
    room = [_area(image) / image.size**2 for image in images]
    require(sum(room), "the regions are empty, so there is nothing to audit")
    blind = BLIND_SHARE / (1 - BLIND_SHARE) * max(found, 1) / sum(room)
    extra = [blind * own + image.doubtful / 2 for own, image in zip(room, images, strict=True)]
    most = min(MOST_EXPECTED, (found + sum(extra)) / windows)
    for finer in 0.7 ** np.arange(8):
        tiled = [list(_cells(*one, finer * most)) for one in zip(images, extra, strict=True)]
        if sum(map(len, tiled)) >= CELLS_PER_WINDOW * windows:
            break
    rng, cells, weights = np.random.default_rng(seed), [], []
    for index in rng.permutation(len(images)).tolist():
        own = tiled[index]
        for box, count, expected in (own[row] for row in rng.permutation(len(own))):
            cells.append(Window(index, box, count, 1.0))
            weights.append(expected)
    chances = _chances(np.array(weights), min(windows, len(cells)))
    # Systematic sampling gives each image its share of the windows.
    steps = np.arange(min(windows, len(cells))) + rng.random()
    rows = np.searchsorted(np.cumsum(chances), steps, side="right").clip(max=len(cells) - 1)
    drawn = [replace(cells[row], chance=float(chances[row])) for row in rows]
    return Audit(tuple(sorted(drawn, key=lambda one: (one.index, one.box[1::-1]))), found)


def _area(image: Surveyed, box: Box | None = None) -> float:
    """Return the square pixels of an image, or of a box on it, in which objects count."""
    left, top, width, height = box or (0, 0, *image.shape[::-1])
    if not image.regions:
        return width * height
    frame = shapely.box(left, top, left + width, top + height)
    return float(shapely.area(shapely.intersection([*image.regions.values()], frame)).sum())


def _cells(image: Surveyed, extra: float, most: float) -> Iterator[tuple[Box, int, float]]:
    """Yield boxes that tile an image, each with its count of detections and its expected count.

    `extra` is how many undetected objects the whole image is expected to hold.
    """
    rows, columns = image.shape
    centres = np.clip(image.centres + 0.5, 0, (columns - 0.5, rows - 0.5))
    density, waiting = extra / (_area(image) or 1), [([0, 0, columns, rows], centres)]
    while waiting:
        box, own = waiting.pop()
        left, top, width, height = box
        expected = len(own) + density * _area(image, (left, top, width, height))
        axis = int(height > width)
        side = box[2 + axis]
        small = expected <= most and side <= WIDEST * image.size
        if expected and (small or side < max(image.size, 2)):
            yield (left, top, width, height), len(own), expected
        elif expected:
            first, second = box.copy(), box.copy()
            first[2 + axis], second[2 + axis] = side // 2, side - side // 2
            second[axis] += side // 2
            before = own[:, axis] < second[axis]
            waiting += [(first, own[before]), (second, own[~before])]


def _chances(weights: Array, count: int) -> Array:
    """Return chances that add up to a count, in proportion to some weights but at most 1."""
    chances, sure = np.ones(len(weights)), np.zeros(len(weights), bool)
    while not sure.all():
        chances[~sure] = weights[~sure] * (count - sure.sum()) / weights[~sure].sum()
        if (chances[~sure] < 1 - 1e-9).all():
            break
        sure |= chances >= 1 - 1e-9
        chances[sure] = 1
    return chances
