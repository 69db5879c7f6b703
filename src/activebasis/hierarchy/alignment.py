"""Learning an object's whitened template from its instances, and aligning whole pictures by it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.patches import Patches
from activebasis.hierarchy.response_maps import ResponseMaps, poses_of, strength_at
from activebasis.hierarchy.verifier import WEIGHTS, Verifier, is_turned
from activebasis.hierarchy.whitened import WhitenedTemplate
from activebasis.learning.patches import by_page
from activebasis.search.matches import Matches
from activebasis.settings import Settings

UPRIGHT = 10.0
"""Degrees either way within which an object stands as the pictures were taken."""
FEW = 1 / 3
"""The best instances number this share of the images, so that a few look-alikes cannot win."""
AKIN = 0.6
"""A match is an instance if it has this share of the best instances' mean correlation."""
ROUNDS = 3
LOOSE = 0.8
"""Extends the least scale, for an object in a picture with a wide margin."""
LONE = 0.65
"""The correlation assumed for a single example, which has no others to be compared with."""
MARGIN = 6.0
"""Cells by which a whitened template reaches beyond the strokes on each side."""
AGREEMENT = 2.5
"""Standard errors by which pictures must correlate. Animals in varied poses barely reach it."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """A whitened template, and poses in each image, scored by their correlation with the rest."""

    whitened: WhitenedTemplate
    patches: Patches

    @classmethod
    def of(cls, whitened: WhitenedTemplate, patches: Patches) -> "Alignment":
        """Return the whitened template of the poses that agree."""
        crops, kept = _crops(whitened, patches), np.ones(len(patches), bool)
        for _ in range(ROUNDS):
            kept = _akin(_left_out(crops, kept), len(patches.images))
        scores = by_page(_left_out(crops, kept), patches.poses)
        poses = [replace(at, score=own) for at, own in zip(patches.poses, scores, strict=True)]
        return cls(whitened.of(crops[kept]), Patches(patches.images, poses))

    @property
    def merit(self) -> float:
        """The root mean square of each image's best correlation."""
        return float(np.sqrt(np.mean([at.score.max(initial=0) ** 2 for at in self.patches.poses])))

    @property
    def instances(self) -> Patches:
        """The poses that agree."""
        return self.patches.where(_akin(self.patches.every.score, len(self.patches.images)))

    @property
    def upright(self) -> bool:
        """Whether most of the instances stand upright."""
        return bool(is_turned(self.instances.every).mean() < FEW)

    def verifier(self, root: Part, *, upright: bool = False) -> Verifier:
        """Return the instances' verifier. If `upright`, a turn counts against a match."""
        strengths = [strength_at(image, root, at) for image, at in self.instances]
        strength = max(float(np.median(np.concatenate(strengths))), 0.01)
        usual = _better(self.patches.every.score, len(self.patches.images))
        weights = WEIGHTS if upright else WEIGHTS[:-1]
        return Verifier(self.whitened, round(usual, 4), round(strength, 4), weights)


def whitened_around(root: Part) -> WhitenedTemplate:
    """Return the blank whitened template that covers an object with its limbs at rest."""
    half = np.abs([root.strokes.dx, root.strokes.dy]).max(1)
    return WhitenedTemplate.covering(*(2 * (half + MARGIN)))


def as_taken(images: Sequence[ResponseMaps], settings: Settings) -> Alignment:
    """Align whole pictures that are about centred and upright, each to the mean of the others."""
    blank, placed = _whole(images)
    scales, turns = settings.search.scales, 2 * settings.strokes.orientations
    scales = (min(scales) * LOOSE, min(scales) * LOOSE**0.5, *scales)
    poses = poses_of(turns, (-UPRIGHT, UPRIGHT), scales)
    maps = [blank.maps(image) for image in images]
    crops = np.vstack(list(map(blank.crops, maps, placed)))
    for _ in range(ROUNDS if len(images) > 1 else 0):
        for number, own in enumerate(maps):
            peaks = blank.of(np.delete(crops, number, 0)).peaks(own, poses)
            if len(peaks):
                placed[number] = peaks[np.argsort(-peaks.score, kind="stable")[:1]]
                [crops[number]] = blank.crops(own, placed[number])
    # Nothing holds the mean to the pictures' own size, so it drifts.
    usual = np.median(Matches.join(placed).scale)
    placed = [replace(own, scale=own.scale / usual) for own in placed]
    return Alignment.of(blank, Patches(images, placed))


def agree(images: Sequence[ResponseMaps]) -> bool:
    """Tell whether whole pictures, as they lie, have their edges in the same places.

    They are not aligned first, because the best of many poses makes any pictures agree a little.
    """
    blank, middles = _whole(images)
    crops = _crops(blank, Patches(images, middles))
    # Unrelated pictures share their borders, their common directions and a busier middle.
    crops = crops.reshape(-1, *blank.values.shape)[..., 1:-1, 1:-1]
    if not crops.size:
        return False
    crops = crops - crops.mean((2, 3), keepdims=True)
    crops = (crops - crops.mean(1, keepdims=True)).reshape(len(crops), -1)
    crops /= np.linalg.norm(crops, axis=1, keepdims=True) + 1e-6
    pairs = (crops @ crops.T)[np.triu_indices(len(crops), 1)]
    return bool(pairs.sum() > AGREEMENT * np.linalg.norm(pairs))


def _whole(images: Sequence[ResponseMaps]) -> tuple[WhitenedTemplate, list[Matches]]:
    """Return a blank whitened template of the usual picture's size, and each one's middle."""
    shapes = np.array([image.strokes.shape[:0:-1] for image in images])
    middles = [Matches.at([x], [y]) for x, y in shapes / 2]
    return WhitenedTemplate.covering(*np.median(shapes, axis=0)), middles


def _crops(whitened: WhitenedTemplate, patches: Patches) -> Array:
    return np.vstack([whitened.crops(whitened.maps(image), at) for image, at in patches])


def _left_out(crops: Array, kept: Array) -> Array:
    """Return each crop's correlation with the mean of the kept ones but itself."""
    others = crops[kept].sum(0) - crops * kept[:, None]
    lengths = np.linalg.norm(others, axis=1)
    scores = np.einsum("ij,ij->i", crops, others) / (lengths + 1e-6)
    return np.where(kept & (kept.sum() == 1), LONE, scores)


def _better(scores: Array, images: int) -> float:
    """Return the mean score of the best instances."""
    return float(np.sort(scores)[-max(round(FEW * images), 1) :].mean())


def _akin(scores: Array, images: int) -> Array:
    """Return which poses agree well enough to be instances. The best always does."""
    return np.asarray(scores >= min(AKIN * _better(scores, images), scores.max()))
