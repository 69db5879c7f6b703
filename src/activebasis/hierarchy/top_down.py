"""From a dictionary of parts to models of whole objects (Kortylewski et al., §3.5)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.alignment import FEW, UPRIGHT
from activebasis.hierarchy.bottom_up import Layers, apart
from activebasis.hierarchy.compose import (
    Patches,
    distances,
    merit_of,
    shared_links,
    strengths_of,
    strongest,
    unsupported,
)
from activebasis.hierarchy.overlap import footprint, stroke_reach
from activebasis.hierarchy.parse import settled
from activebasis.hierarchy.part import MAX_LAYER, Link, Part, posed, rotations
from activebasis.hierarchy.response_maps import ResponseMaps, Scanner, poses_of
from activebasis.maps.layer import TOP, wrapped
from activebasis.search.matches import Matches
from activebasis.settings import Settings

WINDOW, WHOLE = 0.4, 0.5
"""Radii within which parts are sought, as shares of the diagonal: at first, and to complete."""
SPACING = 0.3
"""Least distance between two objects, as a share of the diagonal."""
PEERS = 0.85
"""A match is learned from if it has this share of the strength of the best few."""
STRAIGHT = 0.75
"""Greatest coherence of an object's directions: that of a box seven times as long as wide."""
CHANCE = 1.3
"""Diagonals of strokes, end to end. Shorter shapes recur even among stray lines."""
MOST_STROKES = 200
"""In an object's body; more would be texture."""


def window_radius(settings: Settings, share: float = WINDOW) -> int:
    """Return the cells from an object's centre to the rim of its window."""
    return math.ceil(share * settings.hierarchy.diagonal / settings.hierarchy.cell)


def chance_strokes(settings: Settings) -> float:
    """Return how many strokes an object needs, to be more than recurs by chance."""
    hierarchy = settings.hierarchy
    return (
        hierarchy.vetoes
        * CHANCE
        * hierarchy.diagonal
        / (2 * stroke_reach(settings) * hierarchy.cell)
    )


def assemble(
    patches: Patches, layers: Layers, settings: Settings, *, joined: bool = False
) -> Part | None:
    """Return what aligned patches share: the top layer's parts first, then ever lower ones."""
    radius = window_radius(settings, WHOLE if joined else WINDOW)
    window = distances(radius) <= radius
    blocked = unsupported(patches, radius, settings, ground=True, joined=joined) | ~window
    links: list[Link] = []
    for parts in reversed(layers[0 if settings.hierarchy.loose_strokes else 1 :]):
        room = MOST_STROKES - sum(len(link.child.strokes) for link in links)
        picks = shared_links(patches, parts, window, blocked, settings)
        if added := list(islice(picks, room // len(parts[0].strokes))):
            blocked |= _covered(Part.of(added), blocked.shape, settings, parts[0].shift)
            links += added
    return Part.of(links) if links else None


def _covered(part: Part, shape: tuple[int, ...], settings: Settings, slack: int) -> Array:
    """Return (turn, row, column), True where a stroke would overlap a part in the middle."""
    centre = np.full((1, 2), shape[-1] // 2)
    strokes = posed(part.strokes, part.turns, rotations(part.turns)[:1], centre)[0]
    return footprint(strokes, shape, settings, slack)


def _link_to(part: Part, turn: int = 0) -> Link:
    return Link(part, turn, 0, 0, part.sketch.weight.sum(), part.sketch.log_z.sum())


@dataclass(eq=False)
class ObjectLearner:
    """The steps of greedy learning for one more object, among the places that are still free."""

    images: Sequence[ResponseMaps]
    layers: Layers
    settings: Settings
    taken: list[Array]
    """For each image, the least score: more than any match has where an earlier object lies."""
    least: float = 0.0
    """The merit below which an object is given up."""
    most_tilt: float = 180.0
    """Of the angles that the settings allow, only those this near to upright are tried."""
    _instances: dict[tuple[Part, float], Patches] = field(default_factory=dict)

    @classmethod
    def of(cls, images: Sequence[ResponseMaps], layers: Layers, settings: Settings) -> Self:
        """Return the learner of a first object, to which all places are free."""
        return cls(images, layers, settings, [np.zeros(v.strokes.shape[1:]) for v in images])

    def seeds(self, _: Sequence[Part]) -> list[Part]:
        """Return the parts to be completed: those of the highest layers.

        The stroke, as a seed, stands for the pictures as they were taken.
        """
        highest = [part for parts in reversed(self.layers[1:]) for part in parts]
        highest.sort(key=lambda part: self.best_free(part) < PEERS)
        hierarchy, untouched = self.settings.hierarchy, not any(map(np.any, self.taken))
        if hierarchy.keep_seed:
            return highest[: hierarchy.rivals]
        as_taken = self.layers[0] if hierarchy.as_taken and untouched else ()
        return [*as_taken, *highest[: 2 * hierarchy.rivals - len(as_taken)]]

    def improve(self, _: Sequence[Part], part: Part) -> tuple[Part, float] | None:
        """Align the images by a part, and return all that they then share, with its gain."""
        patches = self.instances(part) if part.children else self.middles()
        if len(strengths_of(patches)) < self.settings.learning.min_patches:
            return None
        hierarchy = self.settings.hierarchy
        if hierarchy.keep_seed:
            whole: Part | None = self.grown(part)
        else:
            whole = assemble(_as_usual(patches, part.turns), self.layers, self.settings)
        if whole is None or (hierarchy.vetoes and _straight(whole)):
            return None
        whole = whole.centred()[0]
        # A corner that occurs several times in each image must not outrank the object it is on.
        merit = self.merit(whole) * (1 - chance_strokes(self.settings) / 2 / len(whole.strokes))
        # A seed's first completion is still rough.
        return (whole, merit) if merit > self.least / (4 if part.shift else 1) else None

    def grown(self, seed: Part) -> Part:
        """Augment a seed by E - 1 parts at a time, from ever lower layers, while any gains (§3.5).

        Each step encodes the images anew, and makes a node of the object so far and the new parts.
        """
        hierarchy, radius = self.settings.hierarchy, window_radius(self.settings, WHOLE)
        window, turn = distances(radius) <= radius, _usual_turn(self.instances(seed), seed.turns)
        whole = Part.of([_link_to(seed, turn)])
        for parts in reversed(
            self.layers[0 if hierarchy.loose_strokes else 1 : max(seed.layer, 2)]
        ):
            while len(whole.strokes) < MOST_STROKES and whole.layer < MAX_LAYER:
                patches = self.instances(whole)
                if not len(strengths_of(patches)):
                    break
                blocked = unsupported(patches, radius, self.settings, ground=True) | ~window
                blocked |= _covered(whole, blocked.shape, self.settings, seed.shift)
                picks = shared_links(patches, parts, window, blocked, self.settings)
                if not (added := list(islice(picks, hierarchy.children - 1))):
                    break
                whole = Part.of(
                    [*(whole.links if len(whole.links) == 1 else [_link_to(whole)]), *added]
                )
        return whole

    def completed(self, body: Part) -> Part:
        """Return a body with the fainter edges that continue it.

        They are added last, because aligning by them from the start would lock on to clutter.
        """
        if self.settings.hierarchy.keep_seed:
            return body
        # A round body says nothing of how the rest lies.
        aligners, upright = [self], replace(self, most_tilt=UPRIGHT, _instances={})
        if self.settings.hierarchy.as_taken and len(upright.poses(body)):
            aligners.append(upright)
        found = (aligner.instances(body) for aligner in aligners)
        enough = (
            one for one in found if len(strengths_of(one)) >= self.settings.learning.min_patches
        )
        alignments = (_as_usual(one, body.turns) for one in enough)
        wholes = (assemble(one, self.layers, self.settings, joined=True) for one in alignments)
        return max([body, *(whole.centred()[0] for whole in wholes if whole)], key=self.merit)

    def merit(self, whole: Part) -> float:
        """Return an object's summed gain on its instances."""
        return merit_of(whole, self.instances(whole), self.settings)

    def poses(self, part: Part) -> Matches:
        """Return the poses in which a part is sought."""
        search = self.settings.search
        # A seed's own pose says nothing about the object's.
        angles = (-180.0, 180.0) if part.shift else search.angles
        poses = poses_of(part.turns, angles, search.scales)
        return poses[np.abs(wrapped(poses.angle)) <= self.most_tilt]

    def matches(self, part: Part) -> Patches:
        """Return a part's best match in every neighbourhood that is free."""
        scanner, hierarchy = Scanner(part, self.poses(part)), self.settings.hierarchy
        radius = SPACING * hierarchy.diagonal / hierarchy.cell
        peaks = map(scanner.peaks, self.images, self.taken)
        return list(zip(self.images, (apart(one, radius) for one in peaks), strict=True))

    def instances(self, part: Part, peers: float = PEERS) -> Patches:
        """Return the matches that are good enough to learn from, in their exact poses."""
        if (part, peers) not in self._instances:
            patches = self.matches(part)
            few = max(self.settings.learning.min_patches, round(FEW * len(self.images)))
            least = peers * strengths_of(patches)[:few].min(initial=1)
            best = strongest(patches, self.settings.sketch.crops, least)
            self._instances[part, peers] = [(image, settled(image, part, at)) for image, at in best]
        return self._instances[part, peers]

    def best_free(self, part: Part) -> float:
        """Return a part's strength at its few best places that no earlier object has taken."""
        images = zip(self.images, self.taken, strict=True)
        free = np.concatenate([image.sums(part).max(0)[taken == 0] for image, taken in images])
        return (
            float(np.sort(free)[-4 * self.settings.learning.min_patches :].min(initial=TOP)) / TOP
        )

    def middles(self) -> Patches:
        """Return an upright pose in the middle of each image."""
        shapes = [image.strokes.shape for image in self.images]
        middles = (Matches.at([columns // 2], [rows // 2]) for _, rows, columns in shapes)
        return list(zip(self.images, middles, strict=True))

    def take(self, whole: Part, detections: Patches) -> None:
        """Close the ground under an object's detections to all later objects."""
        self._instances.clear()
        for taken, (_, found) in zip(self.taken, detections, strict=True):
            for x, y in found.centres.astype(int).tolist():
                cv2.circle(taken, (x, y), math.ceil(whole.reach), 2, cv2.FILLED)


def _straight(part: Part) -> bool:
    """Tell whether a part is only lines side by side, which recur in any pictures."""
    return bool(abs(np.exp(4j * np.pi * part.strokes.channel / part.turns).mean()) > STRAIGHT)


def _usual_turn(patches: Patches, turns: int) -> int:
    """Return the turn near which most of the poses lie."""
    angles = np.concatenate([poses.angle for _, poses in patches])
    company = np.cos(np.radians(angles[:, None] - angles)).clip(0.9).sum(1)
    return round(float(angles[company.argmax()]) * turns / 360)


def _as_usual(patches: Patches, turns: int) -> Patches:
    """Turn and scale all poses alike, so that the object is sketched as it most often lies."""
    angle = _usual_turn(patches, turns) * 360 / turns
    scale = np.median(np.concatenate([poses.scale for _, poses in patches]))
    return [(v, replace(at, angle=at.angle - angle, scale=at.scale / scale)) for v, at in patches]
