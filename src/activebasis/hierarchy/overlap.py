"""Whether parts overlap, judged by their strokes, and the layer that shared sketch needs."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.hierarchy.part import Part, posed, rotations
from activebasis.hierarchy.response_maps import lay_out
from activebasis.maps.layer import TOP, Layer
from activebasis.maps.scan import scan_each
from activebasis.settings import Settings
from activebasis.strokes.gabor import filter_radius, stroke_layer

MOST_OVERLAP = 0.2
"""The cap on the share of a part's strokes that may overlap. More would draw edges twice."""


def stroke_reach(settings: Settings) -> float:
    """Return the cells from a stroke's centre to its end."""
    return (filter_radius(settings.strokes.scales[0]) + 1) / settings.hierarchy.cell


def footprint(strokes: Array, shape: tuple[int, ...], settings: Settings, slack: int = 0) -> Array:
    """Return (turn, row, column), True where a stroke would overlap one of some strokes.

    `strokes` is (stroke, 3) of turn, row and column; `slack` is how many cells each may slide.
    """
    covered = np.zeros(shape, bool)
    for turn, row, column in strokes.tolist():
        _mark(covered, _beside(settings, turn, slack), row, column)
    return covered


def in_middle(part: Part, shape: tuple[int, ...]) -> Array:
    """Return (stroke, 3): the turn, row and column of a part's strokes, upright amid some maps."""
    middle = np.array([[shape[2] // 2, shape[1] // 2]])
    return np.asarray(posed(part.strokes, part.turns, rotations(part.turns)[:1], middle)[0])


def share_on(marked: Array, parts: Sequence[Part]) -> Array:
    """Return (channel, row, column): the share of each part's strokes that would lie on marks."""
    reach = math.ceil(max(part.reach for part in parts)) + 1
    marks = lay_out(marked * np.uint8(TOP), reach)
    shares = [scan_each(marks, at, np.ones(at.shape[:2])) for at in map(_rotated_strokes, parts)]
    share: Array = np.concatenate(shares) * np.float32(1 / TOP)
    return share


def tolerance(part: Part, settings: Settings) -> float:
    """Return the share of a part's strokes that may overlap; it rises with the layer (§4.1)."""
    return min(settings.hierarchy.overlap * part.layer, MOST_OVERLAP) + 0.01


def layer_of(parts: Sequence[Part], settings: Settings) -> Layer:
    """Return the layer whose channels are some parts of one layer, each at every turn."""
    turns = parts[0].turns
    firsts = [np.array([number * turns, 0, 0]) for number in range(len(parts))]

    def inhibited(channel: int) -> Array:
        own, turn = parts[channel // turns], channel % turns
        each = (_overlapping(own, turn, other, settings) for other in parts)
        return np.concatenate([at + first for at, first in zip(each, firsts, strict=True)])

    moves = np.concatenate([part.moves + first for part, first in zip(parts, firsts, strict=True)])
    return Layer(turns, 360.0, moves, inhibited)


@lru_cache(maxsize=2048)
def _overlapping(own: Part, turn: int, other: Part, settings: Settings) -> Array:
    """Return (n, 3): each turn, dy and dx at which another part overlaps one at the origin."""
    # Below its own move, which shared sketch sees, each layer of either part can slide.
    slack = max(own.layer - 1, 0) * own.shift
    radius = math.ceil(own.reach + other.reach + 2 * stroke_reach(settings)) + slack
    shape, centre = (own.turns, 2 * radius + 1, 2 * radius + 1), np.array([0, radius, radius])
    covered = footprint(_rotated_strokes(own)[turn] + centre, shape, settings, slack)
    places = np.argwhere(share_on(covered, [other]) > tolerance(other, settings))
    return np.asarray(places - centre, np.int16)


@lru_cache(maxsize=256)
def _rotated_strokes(part: Part) -> Array:
    return posed(part.strokes, part.turns, rotations(part.turns))


@cache
def _beside(settings: Settings, turn: int, slack: int) -> Array:
    """Return (n, 3): each turn, dy and dx, in cells, that overlaps a stroke at the origin."""
    layer, cell = stroke_layer(settings.strokes), settings.hierarchy.cell
    near = layer.inhibited(turn % layer.turns)
    normal = np.radians(layer.angle(np.array(turn)))
    slide = slack * cell + settings.strokes.shift
    steps = np.rint(np.outer(np.arange(-slide, slide + 1), [0, np.cos(normal), np.sin(normal)]))
    near = (near + steps.astype(int)[:, None]).reshape(-1, 3)
    near = np.unique(near[~(near[:, 1:] % cell).any(1)], axis=0) // (1, cell, cell)
    copies = range(0, 2 * settings.strokes.orientations, layer.turns)
    return np.concatenate([np.add(near, (first, 0, 0)) for first in copies])


@kernel
def _mark(covered: Array, places: Array, row: int, column: int) -> None:
    for turn, dy, dx in places:
        if 0 <= row + dy < covered.shape[1] and 0 <= column + dx < covered.shape[2]:
            covered[turn, row + dy, column + dx] = True
