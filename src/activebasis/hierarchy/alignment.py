"""Learning an object's whitened template from its instances, and aligning whole pictures by it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.compose import Patches
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.response_maps import ResponseMaps, poses_of, strength_at
from activebasis.hierarchy.verifier import Verifier
from activebasis.hierarchy.whitened import DIRECTIONS, WhitenedTemplate
from activebasis.learning.patches import by_page, chosen
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.strokes.scene import Scene
from activebasis.templates.template import GRAY

UPRIGHT = 10.0
"""Degrees either way within which an object stands as the pictures were taken."""
FEW = 1 / 3
"""The better instances are this share of the images, so that a few look-alikes cannot win."""
AKIN = 0.6
"""A match is an instance if it has this share of the correlation of those."""
ROUNDS = 3
LOOSE = 0.8
"""An object may be this much smaller again in a picture with a wide margin."""
LONE = 0.65
"""What a single example is taken to correlate with the rest of its class."""
MARGIN = 6.0
"""Cells by which a whitened template reaches beyond the strokes on each side."""
AGREEMENT = 0.29
"""Sets of 10 or 25 unrelated photographs reached at most 0.28."""
CLUTTERED = 8
"""Pictures on which the correlation by chance is measured."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """A whitened template, and poses in each image, scored by their correlation with the rest."""

    whitened: WhitenedTemplate
    patches: Patches

    @classmethod
    def of(cls, whitened: WhitenedTemplate, patches: Patches) -> "Alignment":
        """Return the whitened template of the poses that agree."""
        crops = _crops(whitened, patches)
        images, poses = zip(*patches, strict=True)
        kept = np.ones(len(crops), bool)
        for _ in range(ROUNDS):
            scores = _left_out(crops, kept)
            kept = _akin(scores, len(images))
        scores = _left_out(crops, kept)
        poses = tuple(
            replace(p, score=s) for p, s in zip(poses, by_page(scores, poses), strict=True)
        )
        return cls(whitened.of(crops[kept]), list(zip(images, poses, strict=True)))

    @property
    def scores(self) -> Array:
        """Those of all the poses."""
        return np.concatenate([poses.score for _, poses in self.patches])

    @property
    def usual(self) -> float:
        """The correlation of the better instances."""
        return _better(self.scores, len(self.patches))

    @property
    def merit(self) -> float:
        """The root mean square of each image's best correlation."""
        return float(np.sqrt(np.mean([at.score.max(initial=0) ** 2 for _, at in self.patches])))

    @property
    def instances(self) -> Patches:
        """The poses that agree."""
        images, poses = zip(*self.patches, strict=True)
        return list(zip(images, chosen(poses, _akin(self.scores, len(images))), strict=True))

    @property
    def convinces(self) -> bool:
        """Whether the images agree on where their edges lie, and not just on their directions."""
        crops = _crops(self.whitened, self.patches)
        crops = crops.reshape(len(crops), DIRECTIONS, -1)
        crops = (crops - crops.mean(2, keepdims=True)).reshape(len(crops), -1)
        crops /= np.linalg.norm(crops, axis=1, keepdims=True) + 1e-6
        scores = _left_out(crops, np.ones(len(crops), bool)).clip(0)
        return bool(np.sqrt(np.mean(scores**2)) > AGREEMENT)

    def verifier(self, root: Part, settings: Settings) -> Verifier:
        """Return the verifier of the object whose instances these are."""
        strengths = [strength_at(image, root, at) for image, at in self.instances if len(at)]
        strength = max(float(np.median(np.concatenate(strengths))), 0.01)
        chance = _chance_of(self.whitened, settings)
        return Verifier(self.whitened, round(chance, 4), round(self.usual, 4), round(strength, 4))


def whitened_around(root: Part) -> WhitenedTemplate:
    """Return the blank whitened template that covers an object with its limbs at rest."""
    half = np.abs([root.strokes.dx, root.strokes.dy]).max(1)
    return WhitenedTemplate.covering(*(2 * (half + MARGIN)))


def as_taken(images: Sequence[ResponseMaps], settings: Settings) -> Alignment:
    """Align whole pictures that are about centred and upright, each to the mean of the others."""
    rows, columns = np.median([image.strokes.shape[1:] for image in images], axis=0)
    blank = WhitenedTemplate.covering(columns, rows)
    scales, turns = settings.search.scales, 2 * settings.strokes.orientations
    scales = (min(scales) * LOOSE, min(scales) * LOOSE**0.5, *scales)
    poses = poses_of(turns, (-UPRIGHT, UPRIGHT), scales)
    maps = [blank.maps(image) for image in images]
    placed = [Matches.at([own.shape[2] / 2], [own.shape[1] / 2]) for own in maps]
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
    return Alignment.of(blank, list(zip(images, placed, strict=True)))


def _crops(whitened: WhitenedTemplate, patches: Patches) -> Array:
    return np.vstack([whitened.crops(whitened.maps(image), at) for image, at in patches if len(at)])


def _chance_of(whitened: WhitenedTemplate, settings: Settings) -> float:
    """Return a whitened template's best correlation with a picture of clutter, on average."""
    images = _clutter(settings)
    poses = poses_of(len(images[0].strokes), scales=(0.85, 1.0, 1.15))
    return float(
        np.mean([whitened.peaks(whitened.maps(v), poses).score.max(initial=0) for v in images])
    )


@lru_cache(maxsize=4)
def _clutter(settings: Settings) -> list[ResponseMaps]:
    """Return response maps of dead leaves, whose edges have the statistics of natural images."""
    rng, images, hierarchy = np.random.default_rng(0), [], settings.hierarchy
    for count in np.geomspace(40, 2000, CLUTTERED).astype(int):
        picture = np.full((300, 400), 128, np.uint8)
        for radius in rng.uniform(200**-1.5, 4**-1.5, count) ** (-1 / 1.5):
            sides, angle = radius * 2 ** rng.uniform(0, 3, 2), rng.choice([0, rng.uniform(0, 180)])
            box, tone = (rng.uniform(0, (400, 300)).tolist(), sides.tolist(), angle), rng.random()
            if rng.random() < 0.5:
                cv2.ellipse(picture, box, (255 * tone,), cv2.FILLED)
            else:
                cv2.fillPoly(picture, [cv2.boxPoints(box).astype(np.int32)], (255 * tone,))
        level = Scene.of(picture, settings.strokes, GRAY).level(hierarchy.diagonal / 500)
        images.append(ResponseMaps.of(level, hierarchy.cell))
    return images


def _left_out(crops: Array, kept: Array) -> Array:
    """Return each crop's correlation with the mean of the kept ones but itself."""
    others = crops[kept].sum(0) - crops * kept[:, None]
    lengths = np.linalg.norm(others, axis=1)
    scores = np.einsum("ij,ij->i", crops, others) / (lengths + 1e-6)
    return np.where(kept & (kept.sum() == 1), LONE, scores)


def _better(scores: Array, images: int) -> float:
    return float(np.sort(scores)[-max(round(FEW * images), 1) :].mean())


def _akin(scores: Array, images: int) -> Array:
    """Return which poses agree well enough to be instances. The best always does."""
    return np.asarray(scores >= min(AKIN * _better(scores, images), scores.max()))
