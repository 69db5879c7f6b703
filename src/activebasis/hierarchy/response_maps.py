"""The SUM and MAX maps of parts on one image, each computed when it is first needed (§3.4)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, product
from weakref import WeakKeyDictionary

import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.part import Part, moves_of, posed, turning
from activebasis.maps.crop import crop
from activebasis.maps.layer import TOP, Stack
from activebasis.maps.pool import deform, pool
from activebasis.maps.scan import Pooled, pool_for_scan, scan, scan_each
from activebasis.search.matches import Matches
from activebasis.search.scan import is_peak
from activebasis.search.spacing import pick_apart
from activebasis.strokes.scene import Level

TILE = 256
"""Greatest side of a tile's core, in cells: the maps of 40 parts then take 0.2 GB."""


@dataclass(eq=False)
class ResponseMaps:
    """Maps of (turn, row, column) on a grid of cells, whose codes are strengths from 0 to `TOP`."""

    strokes: Array
    origin: tuple[int, int] = (0, 0)
    """The column and row of a tile's first cell in its image."""
    core: tuple[slice, slice] = (slice(None), slice(None))
    """A tile's rows and columns without its overlap. Only peaks in these are reported."""
    whitened: dict[tuple[float, ...], Array] = field(default_factory=dict)
    """A cache of the latest whitened maps, by their parameters."""
    _sums: WeakKeyDictionary[Part, Array] = field(default_factory=WeakKeyDictionary)
    _maxima: WeakKeyDictionary[Part, Array] = field(default_factory=WeakKeyDictionary)

    @classmethod
    def of(cls, level: Level, cell: int) -> "ResponseMaps":
        """Return the maps of a whole image. A stroke without a direction fills two turns."""
        grid = pool(level.stack.codes, level.layer.moves)[:, ::cell, ::cell]
        return cls(np.tile(grid, (round(360 / level.layer.period), 1, 1)))

    def sums(self, part: Part) -> Array:
        """Return a part's strength at every place and turn."""
        if not part.children:
            return self.strokes
        if part not in self._sums:
            weights = np.broadcast_to(part.sketch.weight, part.rotated.shape[:2])
            children = lay_out(self.joined(part.children), int(np.abs(part.rotated[..., 1:]).max()))
            self._sums[part] = scan_each(children, part.rotated, weights)
        return self._sums[part]

    def maxima(self, part: Part) -> Array:
        """Return a part's strength after its best move."""
        if part not in self._maxima:
            self._maxima[part] = pool_part(self.sums(part), part)
        return self._maxima[part]

    def joined(self, parts: Sequence[Part]) -> Array:
        """Return the maxima of some parts, one after the other."""
        return np.ascontiguousarray(_joined([self.maxima(part) for part in parts]))

    def crops(self, parts: Sequence[Part], poses: Matches, radius: int) -> Array:
        """Return (pose, channel, row, column): the sums of some parts, as each pose sees them."""
        maps = _joined([self.sums(part) for part in parts])
        layer, shape = turning(parts[0].turns, len(parts)), (2 * radius + 1, 2 * radius + 1)
        return crop(maps, layer, poses.centres, poses.matrices, shape)

    def tiles(self, margin: int) -> Iterator["ResponseMaps"]:
        """Yield overlapping tiles whose cores cover this one once."""

        def spans(length: int) -> Iterator[tuple[int, slice, slice]]:
            cuts = np.linspace(0, length, math.ceil(length / TILE) + 1).astype(int).tolist()
            for low, high in pairwise(cuts):
                start = max(low - margin, 0)
                yield start, slice(start, high + margin), slice(low - start, high - start)

        for down, across in product(*map(spans, self.strokes.shape[1:])):
            strokes = np.ascontiguousarray(self.strokes[:, down[1], across[1]])
            yield ResponseMaps(strokes, (across[0], down[0]), (down[2], across[2]))


class Scanner:
    """A part in several poses, which compete for each place."""

    def __init__(self, part: Part, poses: Matches) -> None:
        self.part, self.poses = part, poses
        self.elements = posed(part.sketch, part.turns, poses.matrices)
        self.reach = int(np.abs(self.elements[..., 1:]).max())
        self.weights = np.tile(part.sketch.weight / part.sketch.weight.sum(), (len(poses), 1))

    def best(self, image: ResponseMaps) -> tuple[Array, Array]:
        """Return the best strength, from 0 to 1, at each place, and the pose that gave it."""
        children = lay_out(image.joined(self.part.children), self.reach)
        return scan(children, self.elements, self.weights, np.zeros(len(self.poses)))

    def peaks(self, image: ResponseMaps, floor: Array | float) -> Matches:
        """Return the local maxima that exceed a floor, each in its best pose."""
        strength, winner = self.best(image)
        peak = is_peak(strength)
        kept = np.zeros_like(peak)
        kept[image.core] = (peak & (strength > floor))[image.core]
        row, column = np.nonzero(kept)
        score = strength[kept].astype(float)
        return replace(self.poses[winner[kept]], x=1.0 * column, y=1.0 * row, score=score)


def strength_at(image: ResponseMaps, part: Part, poses: Matches) -> Array:
    """Return a part's strength, from 0 to 1, in some poses."""
    at = posed(part.sketch, part.turns, poses.matrices, poses.centres)
    maps = image.joined(part.children)
    codes, _ = deform(maps, turning(len(maps)).moves, at)
    return np.asarray(codes @ part.sketch.weight / (TOP * part.sketch.weight.sum()))


def apart(matches: Matches, radius: float) -> Matches:
    """Return the best matches that lie farther than a radius from one another."""
    if not len(matches):
        return matches
    radii = np.full(len(matches), radius, float)
    return matches[pick_apart(matches.x, matches.y, radii, matches.score)]


def pool_part(maps: Array, part: Part) -> Array:
    """Pool over a part's moves its own maps, or those of several parts that move alike."""
    (channels, rows, columns), shift = maps.shape, part.shift
    if shift:
        # Rows are short, so each map is pooled as one long row: across, and then down.
        spaced = np.zeros((channels, rows, columns + shift), np.uint8)
        spaced[..., :columns] = maps
        flat = spaced.reshape(channels, 1, -1)
        for step in (1, columns + shift):
            along = np.outer(sorted(range(-shift, shift + 1), key=abs), (0, 0, step))
            flat = pool(flat, turning(channels).moves + along)
        maps = flat.reshape(spaced.shape)[..., :columns]
    if any(part.swing):
        moves = moves_of(part.turns, 0, part.swing)
        each = np.ascontiguousarray(maps).reshape(-1, part.turns, 1, rows * columns)
        maps = np.reshape([pool(one, moves) for one in each], maps.shape)
    return maps


def lay_out(maps: Array, reach: int) -> Pooled:
    """Return maps that are already pooled, padded for a scan."""
    return pool_for_scan(Stack(maps, 1 / TOP), turning(len(maps)).moves, reach)


def poses_of(
    turns: int, angles: tuple[float, float] = (-180.0, 180.0), scales: Sequence[float] = (1.0,)
) -> Matches:
    """Return every turn within a range of angles, at every scale, placed at the origin."""
    every, (low, high) = np.arange(turns) * 360 / turns, angles
    beyond = np.abs((every - (low + high) / 2 + 180) % 360 - 180) - (high - low) / 2
    angle, scale = np.array(list(product(every[beyond <= max(beyond.min(), 0) + 1e-6], scales))).T
    return Matches.at(0 * angle, 0 * angle, angle=angle, scale=scale)


def _joined(stacks: Sequence[Array]) -> Array:
    return stacks[0] if len(stacks) == 1 else np.concatenate(stacks)
