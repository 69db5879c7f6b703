"""From a dictionary of parts to models of whole objects (Kortylewski et al., §3.5)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.alignment import FEW, UPRIGHT
from activebasis.hierarchy.bottom_up import Layers
from activebasis.hierarchy.compose import (
    distances,
    merit_of,
    shared_links,
    unsupported,
)
from activebasis.hierarchy.overlap import footprint, in_middle, stroke_reach
from activebasis.hierarchy.part import MAX_LAYER, Link, Part
from activebasis.hierarchy.patches import Patches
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
"""An object's strokes, end to end, must be so many diagonals long. Less recurs in stray lines."""
MOST_STROKES = 200
"""The most strokes in an object's body. More would be texture."""


@dataclass(eq=False)
class ObjectLearner:
    """The steps of greedy learning for one more object, among the places that are still free."""

    images: Sequence[ResponseMaps]
    layers: Layers
    settings: Settings
    taken: list[Array]
    """For each image, a map of the least score: 0 where it is free, and 2 under earlier objects."""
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

        The bare stroke is a seed too. It aligns the images by their middles, upright.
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
        patches = self.instances(part) if part.children else _middles(self.images)
        if len(patches) < self.settings.learning.min_patches:
            return None
        hierarchy = self.settings.hierarchy
        if hierarchy.keep_seed:
            whole: Part | None = self.grown(part)
        else:
            whole = assemble(_in_usual_pose(patches, part.turns), self.layers, self.settings)
        if whole is None or (hierarchy.vetoes and _straight(whole)):
            return None
        whole = whole.centred()[0]
        # A corner that occurs several times in each image must not outrank the object it is on.
        merit = self.merit(whole) * (1 - chance_strokes(self.settings) / 2 / len(whole.strokes))
        # Only a seed has a shift. Its first completion is rough, so it needs less merit.
        return (whole, merit) if merit > self.least / (4 if part.shift else 1) else None

    def grown(self, seed: Part) -> Part:
        """Augment a seed by E - 1 parts at a time, from ever lower layers, while any gains (§3.5).

        Each step encodes the images anew, and makes a node of the object so far and the new parts.
        """
        settings, radius = self.settings, window_radius(self.settings, WHOLE)
        window, most = distances(radius) <= radius, settings.hierarchy.children - 1
        whole = Part.of([seed.linked(_usual_turn(self.instances(seed), seed.turns))])
        lowest = 0 if settings.hierarchy.loose_strokes else 1
        for parts in reversed(self.layers[lowest : max(seed.layer, 2)]):
            while len(whole.strokes) < MOST_STROKES and whole.layer < MAX_LAYER:
                if not (patches := self.instances(whole)):
                    break
                blocked = unsupported(patches, radius, settings, ground=True) | ~window
                strokes = in_middle(whole, blocked.shape)
                blocked |= footprint(strokes, blocked.shape, settings, seed.shift)
                if not (added := shared_links(patches, parts, most, window, blocked, settings)):
                    break
                so_far = whole.links[0] if len(whole.links) == 1 else whole.linked()
                whole = Part.of([so_far, *added])
        return whole

    def completed(self, body: Part) -> Part:
        """Return a body with the fainter edges that continue it.

        They are added last, because aligning by them from the start would lock on to clutter.
        """
        if self.settings.hierarchy.keep_seed:
            return body
        # A round body matches at any angle, so the upright poses are also tried alone.
        aligners, upright = [self], replace(self, most_tilt=UPRIGHT, _instances={})
        if self.settings.hierarchy.as_taken and len(upright.poses(body)):
            aligners.append(upright)
        found = (aligner.instances(body) for aligner in aligners)
        fewest = self.settings.learning.min_patches
        alignments = (_in_usual_pose(one, body.turns) for one in found if len(one) >= fewest)
        wholes = (assemble(one, self.layers, self.settings, joined=True) for one in alignments)
        return max([body, *(whole.centred()[0] for whole in wholes if whole)], key=self.merit)

    def merit(self, whole: Part) -> float:
        """Return an object's summed gain on its instances."""
        return merit_of(whole, self.instances(whole), self.settings)

    def poses(self, part: Part) -> Matches:
        """Return the poses in which a part is sought."""
        search = self.settings.search
        # A seed may lie at any angle within the object, so the limits do not apply to it.
        angles = (-180.0, 180.0) if part.shift else search.angles
        poses = poses_of(part.turns, angles, search.scales)
        return poses[np.abs(wrapped(poses.angle)) <= self.most_tilt]

    def matches(self, part: Part) -> Patches:
        """Return a part's best match in every neighbourhood that is free."""
        scanner, hierarchy = Scanner(part, self.poses(part)), self.settings.hierarchy
        gap = SPACING * hierarchy.diagonal / hierarchy.cell
        return Patches.found(scanner, self.images, self.taken, gap)

    def instances(self, part: Part, peers: float = PEERS) -> Patches:
        """Return the matches that are good enough to learn from, in their exact poses."""
        if (part, peers) not in self._instances:
            patches = self.matches(part)
            few = max(self.settings.learning.min_patches, round(FEW * len(self.images)))
            least = peers * np.sort(patches.every.score)[::-1][:few].min(initial=1)
            best = patches.strongest(self.settings.sketch.crops, least)
            self._instances[part, peers] = best.settled(part)
        return self._instances[part, peers]

    def best_free(self, part: Part) -> float:
        """Return a part's strength at its few best places that no earlier object has taken."""
        images = zip(self.images, self.taken, strict=True)
        free = np.concatenate([image.sums(part).max(0)[taken == 0] for image, taken in images])
        best = np.sort(free)[-4 * self.settings.learning.min_patches :]
        return float(best.min(initial=TOP)) / TOP

    def take(self, whole: Part, detections: Patches) -> None:
        """Mark the places of an object's detections as taken, for all later objects."""
        self._instances.clear()
        for taken, found in zip(self.taken, detections.poses, strict=True):
            for x, y in found.centres.astype(int).tolist():
                cv2.circle(taken, (x, y), math.ceil(whole.reach), 2, cv2.FILLED)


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
        most = room // len(parts[0].strokes)
        if added := shared_links(patches, parts, most, window, blocked, settings):
            strokes = in_middle(Part.of(added), blocked.shape)
            blocked |= footprint(strokes, blocked.shape, settings, parts[0].shift)
            links += added
    return Part.of(links) if links else None


def window_radius(settings: Settings, share: float = WINDOW) -> int:
    """Return the cells from an object's centre to the rim of its window."""
    return math.ceil(share * settings.hierarchy.diagonal / settings.hierarchy.cell)


def chance_strokes(settings: Settings) -> float:
    """Return how many strokes an object needs, to be more than recurs by chance."""
    hierarchy = settings.hierarchy
    stroke_length = 2 * stroke_reach(settings) * hierarchy.cell
    return hierarchy.vetoes * CHANCE * hierarchy.diagonal / stroke_length


def _middles(images: Sequence[ResponseMaps]) -> Patches:
    """Return an upright pose in the middle of each image."""
    shapes = (image.strokes.shape for image in images)
    return Patches(images, [Matches.at([columns // 2], [rows // 2]) for _, rows, columns in shapes])


def _straight(part: Part) -> bool:
    """Tell whether a part is only lines side by side, which recur in any pictures."""
    return bool(abs(np.exp(4j * np.pi * part.strokes.channel / part.turns).mean()) > STRAIGHT)


def _usual_turn(patches: Patches, turns: int) -> int:
    """Return the turn near which most of the poses lie."""
    angles = patches.every.angle
    company = np.cos(np.radians(angles[:, None] - angles)).clip(0.9).sum(1)
    return round(float(angles[company.argmax()]) * turns / 360)


def _in_usual_pose(patches: Patches, turns: int) -> Patches:
    """Turn and scale all poses alike, so that the object is sketched as it most often lies."""
    angle = _usual_turn(patches, turns) * 360 / turns
    scale = np.median(patches.every.scale)
    return patches.changed(lambda at: replace(at, angle=at.angle - angle, scale=at.scale / scale))
