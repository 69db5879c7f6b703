"""Where to start learning with no example: closed outlines that have many look-alikes.

A seed decides what is learned. A random patch mostly holds a corner, a pair or the gap between
two objects; a level line that follows an edge all the way round holds one whole object, and so
does a circle that fits snugly into a heap of round ones.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.fitting import PageMatches, patches_of
from activebasis.learning.level_lines import Tracer, closed_outlines
from activebasis.learning.training_set import TrainingSet
from activebasis.search.matches import Matches
from activebasis.templates.patch import ring_points, standardised

LEAST_SIZE, MOST_SIZE = 9, 560
SIZE_RANGE = 1.35
"""A given size is taken to be right within this factor."""
SPECK = 6.0
"""The size, in pixels, at which an object has no shape left to recognise."""
MOST_SEEDS = 1500
TURNS = 24
LIKE = 0.6
"""The correlation from which two outlines' contents begin to count as alike."""


@dataclass(frozen=True, eq=False)
class Seeds:
    """Outlines, each as the pose that takes a disc of diameter 1 onto it."""

    placed: PageMatches
    """Their `score` is the slope across the outline."""
    alike: Array
    """(seed, seed), from 0 to 1: how alike in looks and size, for those that lie apart."""
    untried: Array
    """From 1 down to 0, as a seed or its like is tried."""

    def example(self, seed: int) -> tuple[PageMatches, tuple[float, float, float]]:
        """Return a seed as an upright match on its page; and its width, height and tilt."""
        own, page = Matches.join(self.placed)[seed : seed + 1], _pages(self.placed)[seed]
        anchors = [Matches.at(own.x, own.y)[: int(n == page)] for n in range(len(self.placed))]
        size, stretch = own.scale.item(), own.aspect.item() ** 0.5
        return anchors, (size * stretch, size / stretch, own.angle.item())

    def promising(self, explained: Array, count: int) -> list[int]:
        """Return the seeds most like much unexplained outline. Their like count as tried."""
        poses = Matches.join(self.placed)
        # The root keeps bold clutter from crowding out faint objects.
        worth = np.maximum(poses.scale - SPECK, 1) * np.sqrt(poses.score) * ~explained
        # A seed with no look-alike among the outlines may still have some that are not closed.
        support = (self.alike @ worth + 0.2 * worth) * np.sqrt(poses.score) * ~explained
        chosen: list[int] = []
        while len(chosen) < count and (left := support * self.untried).max(initial=0) > 0:
            chosen.append(int(left.argmax()))
            self.untried[:] *= (1 - self.alike[chosen[-1]]) ** 1.5
            self.untried[:] *= 1 - _same_extent(poses, poses[np.array(chosen[-1:])])[:, 0] / 2
            self.untried[chosen[-1]] = 0
        return chosen


def _same_extent(poses: Matches, others: Matches) -> Array:
    """Return (pose, other), from 0 to 1: how alike they are in size and proportions."""
    size = np.log(poses.scale[:, None] / others.scale)
    stretch = np.log(poses.aspect[:, None] / others.aspect)
    return np.asarray(np.exp(-((size / 0.35) ** 2) - (stretch / 0.5) ** 2))


def _pages(placed: PageMatches) -> Array:
    return np.repeat(np.arange(len(placed)), [len(own) for own in placed])


def outlines_of(training: TrainingSet, trace: Tracer, size: float | None) -> PageMatches:
    """Return the clearest outlines of all pages; if a size is given, those about so long."""
    sizes = (size / SIZE_RANGE, size * SIZE_RANGE) if size else (LEAST_SIZE, MOST_SIZE)
    return training.map(
        partial(closed_outlines, trace=trace, sizes=sizes, count=MOST_SEEDS // len(training))
    )


def find_seeds(training: TrainingSet, trace: Tracer, size: float | None) -> Seeds:
    """Return those outlines, and how alike they are."""
    placed = outlines_of(training, trace, size)
    poses, page = Matches.join(placed), _pages(placed)
    if not len(poses):
        return Seeds(placed, np.zeros((0, 0)), np.ones(0))
    looks = np.clip((_correlations(training, placed) - LIKE) / (1 - LIKE), 0, 1)
    alike = looks * _same_extent(poses, poses)
    gaps = np.hypot(np.subtract.outer(poses.x, poses.x), np.subtract.outer(poses.y, poses.y))
    together = (page[:, None] == page) & (gaps < poses.scale / np.sqrt(poses.aspect) / 2)
    return Seeds(placed, alike * ~together, np.ones(len(poses)))


def _correlations(training: TrainingSet, placed: PageMatches) -> Array:
    """Return (seed, seed): the correlation of what two outlines hold, at the best of some turns."""
    points = ring_points(np.linspace(0.1, 0.7, 6), TURNS)
    values, _ = patches_of(training, placed, points, 0.1)
    rings = standardised(values, np.ones(len(points), np.float32))[0].reshape(
        len(values), -1, TURNS
    )
    flat = rings.reshape(len(rings), -1) / len(points)
    best = np.full((len(rings),) * 2, -1, np.float32)
    for roll in range(0, TURNS, 2):
        np.maximum(best, flat @ np.roll(rings, roll, 2).reshape(flat.shape).T, out=best)
    return best
