"""A part: a sketch whose elements are other parts. Strokes, limbs and objects are parts too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.maps.layer import Layer, pose_matrices
from activebasis.templates.sketch import MAX_ELEMENTS, Sketch

MAX_LAYER = 64
MAX_REACH = 400
"""Cells; no window that the settings allow holds a larger part."""


class Link(NamedTuple):
    """A child where it lies in its parent, with the λ and log Z of all its strokes together."""

    child: "Part"
    turn: int
    dy: float
    dx: float
    weight: float
    log_z: float


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    """A node of the tree of composition. Parents share their children; lengths are in cells.

    A part's strength is the weighted mean of its children's pooled strengths. Weighed by a link,
    it is the sum of its strokes' log-likelihood ratios, so no layer needs a q of its own.
    """

    children: tuple["Part", ...]
    """Each distinct child once. The stroke has none."""
    sketch: Sketch
    """A channel is a child's number in `children` times `turns`, plus its turn."""
    turns: int
    """Rotations in a full turn."""
    shift: int = 0
    """Cells that the part may move each way within a parent."""
    swing: tuple[int, int] = (0, 0)
    """The least and the greatest turn that it may make about its origin, within a parent."""
    hinged: bool = False
    """Whether it is a limb, whose origin is its hinge and whose swing was learned."""

    def __post_init__(self) -> None:
        require_within("a part's turns", self.turns, 8, 72)
        require_within("a part's shift", self.shift, 0, 4)
        low, high = self.swing
        require(low <= 0 <= high < low + self.turns, "a part's swing is not a range of turns")
        require(self.sketch.weight.min() > 0, "a part has a weight that is not positive")
        if self.children:
            used = set((self.sketch.channel // self.turns).tolist())
            require(used == set(range(len(self.children))), "a part's children are not its own")
            require_within("a part's layer", self.layer, 1, MAX_LAYER)
            require_within("a part's reach", max(self.sketch.reach, self.reach), 0, MAX_REACH)

    @classmethod
    def of(cls, links: Sequence[Link], shift: int = 0, swing: tuple[int, int] = (0, 0)) -> "Part":
        """Return the part that some links make."""
        children, turns = tuple(dict.fromkeys(link.child for link in links)), links[0].child.turns
        channel = [children.index(link.child) * turns + link.turn % turns for link in links]
        sketch = Sketch(np.array(channel), *np.array([link[2:] for link in links], float).T)
        return cls(children, sketch, turns, shift, swing)

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """The children, in the order in which they were picked."""
        rows = zip(*(column.tolist() for column in vars(self.sketch).values()), strict=True)
        return tuple(
            Link(self.children[channel // self.turns], channel % self.turns, *rest)
            for channel, *rest in (rows if self.children else ())
        )

    @cached_property
    def layer(self) -> int:
        """The number of compositions between it and the strokes."""
        return 1 + max((child.layer for child in self.children), default=-1)

    @cached_property
    def strokes(self) -> Sketch:
        """Every stroke, in the order of a walk down the tree. A channel is a turn."""
        if not self.children:
            return self.sketch
        count = sum(len(link.child.strokes) for link in self.links)
        require(count <= MAX_ELEMENTS, f"a part has more than {MAX_ELEMENTS} strokes")
        return Sketch(*map(np.concatenate, zip(*map(_strokes_of, self.links), strict=True)))

    @property
    def reach(self) -> float:
        """The distance from the origin to the farthest stroke."""
        return self.strokes.reach

    @cached_property
    def moves(self) -> Array:
        """(turn, move, 3), as in `Layer`."""
        return moves_of(self.turns, self.shift, self.swing)

    @cached_property
    def rotated(self) -> Array:
        """(turn, link, 3): the channel, dy and dx of the children at every rotation."""
        return posed(self.sketch, self.turns, rotations(self.turns))

    def linked(self, turn: int = 0, dy: float = 0, dx: float = 0) -> Link:
        """Return the part as a child, with the weights that its own children have together."""
        return Link(self, turn, dy, dx, self.sketch.weight.sum(), self.sketch.log_z.sum())

    def centred(self) -> tuple["Part", Array]:
        """Return the part with its origin amid its strokes, and the x and y of that origin."""
        x, y = ((axis.min() + axis.max()) / 2 for axis in (self.strokes.dx, self.strokes.dy))
        # Whole cells, so that the children stay where they were picked.
        centre = np.rint([x, y])
        sketch = replace(self.sketch, dx=self.sketch.dx - centre[0], dy=self.sketch.dy - centre[1])
        return replace(self, sketch=sketch), centre

    def descendants(self) -> Iterator["Part"]:
        """Yield the parts beneath it and then itself, each after its children."""
        for link in self.links:
            yield from link.child.descendants()
        yield self


@cache
def stroke(turns: int) -> Part:
    """Return the leaf of every tree. Its maps come pooled over a stroke's own moves."""
    return Part((), Sketch.blank(), turns)


@cache
def rotations(turns: int) -> Array:
    """Return (turn, 2, 2): the matrix of every rotation."""
    return pose_matrices(np.arange(turns) * 360 / turns)


@cache
def moves_of(turns: int, shift: int, swing: tuple[int, int]) -> Array:
    """Return (turn, move, 3): every turn and shift within some ranges, the smallest first."""
    shifts = range(-shift, shift + 1)
    steps = product(range(swing[0], swing[1] + 1), shifts, shifts)
    moves = np.tile(sorted(steps, key=lambda step: np.dot(step, step)), (turns, 1, 1))
    moves[..., 0] = (moves[..., 0] + np.arange(turns)[:, None]) % turns
    return moves


@cache
def turning(turns: int, parts: int = 1) -> Layer:
    """Return a layer of some parts that only turn: none moves, and none inhibits another."""
    still = np.arange(turns * parts)[:, None, None] * np.array([1, 0, 0])
    return Layer(turns, 360.0, still, lambda _: np.zeros((0, 3), int))


def posed(sketch: Sketch, turns: int, matrices: Array, centres: Array | None = None) -> Array:
    """Return (pose, element, 3): the whole channel, row and column of a sketch's elements."""
    return turning(turns).placed(sketch.channel, sketch.dy, sketch.dx, matrices, centres)


def _strokes_of(link: Link) -> tuple[Array, ...]:
    own, turns = link.child.strokes, link.child.turns
    dx, dy = rotations(turns)[link.turn] @ np.stack([own.dx, own.dy])
    share = own.weight / own.weight.sum()
    channel = (own.channel + link.turn) % turns
    return channel, dy + link.dy, dx + link.dx, share * link.weight, share * link.log_z
