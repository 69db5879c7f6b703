"""What a search of one image returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.maps.layer import pose_matrices, wrapped
from activebasis.search.matches import Matches
from activebasis.templates.template import ROUND, Dictionary

SAME_OBJECT = 0.6
"""A match whose centre lies within this many of an object's radii is a match of that object."""
NEAREST = 4
"""Objects that `lie_on` tests for each point. The nearest centre need not be the nearest in
radii."""


@dataclass(frozen=True, eq=False)
class Found:
    """Matches, best first and one to an object, with what is measured of each."""

    matches: Matches
    width: Array
    """The object's own sides, in the input's pixels."""
    height: Array
    tilt: Array
    """Degrees anticlockwise from the image's x axis to the side called `width`."""
    at_border: Array
    """Whether the image's border cuts the object."""
    strokes: tuple[Array, ...]
    """For each match, its deformed strokes as rows of x, y, angle, length and strength.

    Angles are degrees anticlockwise from a horizontal bar; strength is from 0 to 1.
    """
    doubtful: int = field(default=0, kw_only=True)
    """How many of the search's matches lay near their thresholds, whether they were kept or not."""
    concern: str = field(default="", kw_only=True)
    """A warning that the model may not suit this image, or nothing."""

    def __len__(self) -> int:
        return len(self.matches)

    def __getitem__(self, rows: Array) -> "Found":
        """Return the rows with these numbers."""
        columns = (self.width, self.height, self.tilt, self.at_border)
        width, height, tilt, at_border = (column[rows] for column in columns)
        strokes = tuple(self.strokes[row] for row in rows)
        return Found(
            self.matches[rows],
            width,
            height,
            tilt,
            at_border,
            strokes,
            doubtful=self.doubtful,
            concern=self.concern,
        )


def measure(
    matches: Matches, strokes: Array, dictionary: Dictionary, shape: tuple[int, ...]
) -> Found:
    """Return the matches of an image of some shape, with their objects' boxes."""
    templates = [dictionary.templates[index] for index in matches.template]
    symmetry = np.array([template.symmetry for template in templates])
    angle = wrapped(matches.angle, 360 / np.maximum(symmetry, 1))
    angle = np.where(symmetry == ROUND, 0.0, angle)
    # The stretch stays where it is in the image.
    turned = np.where(matches.mirrored, -1, 1) * (matches.angle - angle) * (matches.axis != 0)
    matches = replace(matches, angle=angle, axis=matches.axis + turned)
    sides = object_axes(matches, dictionary)
    width, height = 2 * np.linalg.norm(sides, axis=1).T
    tilt = np.degrees(np.arctan2(-sides[:, 1, 0], sides[:, 0, 0]))
    centre, reach = matches.centres + 0.5, np.linalg.norm(sides, axis=2)
    at_border = ((centre < reach - 0.5) | (centre + reach - 0.5 > shape[1::-1])).any(1)
    own = tuple(bars[: len(t.strokes)] for bars, t in zip(strokes, templates, strict=True))
    return Found(matches, width, height, tilt, at_border, own)


def object_axes(matches: Matches, dictionary: Dictionary) -> Array:
    """Return (match, 2, 2), whose columns lead from each centre to the middle of two sides."""
    tilts = np.array([t.tilt for t in dictionary.templates])[matches.template]
    halves = np.reshape([(t.width / 2, t.height / 2) for t in dictionary.templates], (-1, 1, 2))
    # A round object has no sides of its own, so they follow its stretch.
    is_round = np.array([t.symmetry == ROUND for t in dictionary.templates], bool)[matches.template]
    tilts = np.where(is_round & (matches.axis != 0), matches.axis, tilts)
    axes: Array = matches.matrices @ (pose_matrices(tilts) * halves[matches.template])
    return axes


def upright_boxes(matches: Matches, dictionary: Dictionary) -> Array:
    """Return (match, 2): the width and height of the upright box around each one's ellipse."""
    return np.asarray(2 * np.linalg.norm(object_axes(matches, dictionary), axis=2))


def joined(parts: Sequence[tuple[Matches, Array]], dictionary: Dictionary) -> tuple[Matches, Array]:
    """Return several tables of matches and their strokes as one."""
    none = np.zeros((0, dictionary.most_strokes, 5), np.float32)
    return Matches.join([m for m, _ in parts]), np.concatenate([none, *(s for _, s in parts)])


def radii_to(objects: Matches, dictionary: Dictionary, points: Array) -> Array:
    """Return how far one point, or one for each object, lies from it, in its ellipse's radii."""
    offsets = np.linalg.solve(
        object_axes(objects, dictionary), (points - objects.centres)[..., None]
    )
    radii: Array = np.linalg.norm(offsets[..., 0], axis=1)
    return radii


def lie_on(
    points: Array, objects: Matches, dictionary: Dictionary, radii: float = SAME_OBJECT
) -> Array:
    """Return whether each of some points lies within so many radii of any object."""
    if not len(objects) or not len(points):
        return np.zeros(len(points), bool)
    count = min(NEAREST, len(objects))
    nearest = KDTree(objects.centres).query(points, count)[1].ravel()
    gaps = radii_to(objects[nearest], dictionary, np.repeat(points, count, axis=0))
    return np.asarray(gaps.reshape(-1, count).min(1) < radii)
