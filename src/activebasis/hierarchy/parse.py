"""Where each part of a match lies, down to the strokes, and the pose that they agree on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.part import Part, posed
from activebasis.hierarchy.response_maps import ResponseMaps
from activebasis.maps.layer import TOP, pose_matrices
from activebasis.maps.pool import deform
from activebasis.search.matches import Matches

STIFFNESS = 0.3
"""Holds a pose still in directions that its strokes leave free, such as along a straight line."""


@dataclass(frozen=True, eq=False)
class Placed:
    """A part in all of an image's matches at once."""

    part: Part
    at: Array
    """(match, 3): turn, row and column."""
    strength: Array
    children: tuple["Placed", ...]

    def leaves(self) -> Iterator["Placed"]:
        """Yield the strokes, in the order of `Part.strokes`."""
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()


def parse(image: ResponseMaps, part: Part, matches: Matches) -> tuple[Placed, ...]:
    """Return a part's children after the moves that won the pooling, and so on downwards."""
    at = posed(part.sketch, part.turns, matches.matrices, matches.centres)
    return _descend(image, part, at)


def _descend(image: ResponseMaps, part: Part, at: Array) -> tuple[Placed, ...]:
    at[..., 0] %= part.turns
    placed = []
    for number, link in enumerate(part.links):
        child, own = link.child, np.ascontiguousarray(at[:, number, None])
        codes, moved = deform(image.sums(child), child.moves, own)
        below = child.children and _descend(
            image, child, child.rotated[moved[:, 0, 0]] + moved * (0, 1, 1)
        )
        placed.append(Placed(child, moved[:, 0], codes[:, 0] / TOP, below or ()))
    return tuple(placed)


def settled(image: ResponseMaps, part: Part, matches: Matches) -> Matches:
    """Return the matches in the poses that fit their parsed strokes best."""
    if not len(matches):
        return matches
    at, strength = strokes_in(parse(image, part, matches))
    return fitted(part, matches, at[..., :0:-1], strength)


def strokes_in(placed: Sequence[Placed]) -> tuple[Array, Array]:
    """Return (match, stroke, 3) of the turn, row and column of all leaves, and their strengths."""
    leaves = [leaf for one in placed for leaf in one.leaves()]
    return np.stack([n.at for n in leaves], 1), np.stack([n.strength for n in leaves], 1)


def fitted(part: Part, matches: Matches, places: Array, trust: Array) -> Matches:
    """Return the poses that bring a part's strokes nearest to places (match, stroke, 2) of x, y.

    Pooling makes a plateau of each peak, so the scan's pose is rough. A stroke says nothing about
    its place along an edge, so only distances across it count. `trust` is (match, stroke).
    """
    strokes, reach = part.strokes, max(part.reach, 1)
    across = pose_matrices(strokes.channel * 360 / part.turns)[:, :, 1]
    normal = across @ pose_matrices(matches.angle).transpose(0, 2, 1)
    arm = np.c_[strokes.dx, strokes.dy] @ matches.matrices.transpose(0, 2, 1)
    error = ((places - arm - matches.centres[:, None]) * normal).sum(2)
    turning, growing = ((way * normal).sum(2) / reach for way in (arm[..., ::-1] * (1, -1), arm))
    slopes = np.dstack([normal, turning, growing])
    # Where a limb lies says nothing about its parent's pose.
    rigid = np.concatenate(
        [[not link.child.hinged] * len(link.child.strokes) for link in part.links]
    )
    weighed = (slopes * (trust * rigid)[..., None]).transpose(0, 2, 1)
    step = np.linalg.solve(weighed @ slopes + STIFFNESS * np.eye(4), weighed @ error[..., None])
    dx, dy, turn, growth = step[..., 0].T
    angle, scale = matches.angle + np.degrees(turn / reach), matches.scale * np.exp(growth / reach)
    return replace(matches, x=matches.x + dx, y=matches.y + dy, angle=angle, scale=scale)
