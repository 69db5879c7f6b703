"""Greedy hierarchical compositional learning (Kortylewski et al., §3.3, §3.4, Algorithm 3)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.compose import (
    break_even,
    distances,
    shared_links,
    unsupported,
)
from activebasis.hierarchy.overlap import stroke_reach
from activebasis.hierarchy.part import Part, stroke
from activebasis.hierarchy.patches import Patches
from activebasis.hierarchy.response_maps import ResponseMaps, Scanner, poses_of
from activebasis.learning.greedy import draw_places, grow
from activebasis.maps.layer import TOP
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.templates.sketch import MAX_ELEMENTS

Layers = tuple[tuple[Part, ...], ...]
"""The vocabulary: the stroke alone, then the parts of each layer."""

MARGIN = 0.05
"""Strength by which a new part must beat the frozen ones. A copy of one of them gains less."""
LEAST_STRENGTH = 0.7
"""The least strength of a patch. Any part finds weaker ones among stray edges."""
COMPACTNESS = 0.1
"""Share of its response that a child loses at the window's rim, so that ties go to near ones."""


def learn_layers(
    images: Sequence[ResponseMaps], settings: Settings, rng: np.random.Generator
) -> Layers:
    """Compose each layer from the whole maps of the one below, until no composition is found."""
    layers: Layers = ((stroke(2 * settings.strokes.orientations),),)
    while len(layers) <= settings.hierarchy.layers:
        parts = LayerLearner(images, layers[-1], settings, rng).learn()
        if not parts:
            break
        layers += (parts,)
    return layers


@dataclass(eq=False)
class LayerLearner:
    """The steps of `GreedyDictionaryLearning`, for the parts that one layer's children make."""

    images: Sequence[ResponseMaps]
    children: Sequence[Part]
    settings: Settings
    rng: np.random.Generator
    radius: int = 0
    """Cells from a part's centre within which its children lie. With 0, they lie side by side."""
    _claimed: dict[int, list[Array]] = field(default_factory=dict)
    _wins: dict[Part, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        hierarchy = self.settings.hierarchy
        # Children side by side: 9, 17, 35 pixels out, as in parts of 35, 70, 140 pixels (§4.1).
        extent = np.median([child.reach for child in self.children]) + stroke_reach(self.settings)
        radius = min(
            extent * math.sqrt(hierarchy.children / 2), hierarchy.diagonal / hierarchy.cell / 4
        )
        self.radius = self.radius or math.ceil(radius) + 1
        away = distances(self.radius) / self.radius
        self.window = np.where(away <= 1, 1 - hierarchy.vetoes * COMPACTNESS * away**2, 0)
        self.poses = poses_of(self.children[0].turns)
        self.responses = [_best_of(image, self.children) for image in self.images]

    def learn(self) -> tuple[Part, ...]:
        """Return the layer's parts, each learned against the earlier ones (lines 6 to 17)."""
        hierarchy = self.settings.hierarchy
        rounds = [hierarchy.rivals // 2 or 1] + [1] * (self.settings.learning.iterations - 1)
        return tuple(grow(self.seeds, self.improve, rounds, hierarchy.parts))

    def seeds(self, frozen: Sequence[Part]) -> list[Part]:
        """Return parts sketched at places drawn in proportion to the unexplained response."""
        odds = [
            np.maximum(response - response.mean(), 0) * (1 - claimed)
            for response, claimed in zip(self.responses, self.claimed(frozen), strict=True)
        ]
        hierarchy = self.settings.hierarchy
        if len(self.children[0].strokes) * hierarchy.children > MAX_ELEMENTS:
            return []
        # Some places hold one child only, so more are drawn than are needed.
        seeds = (
            Patches([self.images[image]], [Matches.at([column], [row])])
            for image, row, column in draw_places(odds, 3 * hierarchy.rivals, self.rng)
        )
        return list(islice(filter(None, map(self.sketch, seeds)), hierarchy.rivals))

    def improve(self, frozen: Sequence[Part], part: Part) -> tuple[Part, float] | None:
        """Encode against the frozen parts and sketch again (lines 12 to 15); None if it loses."""
        hierarchy = self.settings.hierarchy
        least = max(hierarchy.vetoes * LEAST_STRENGTH, break_even(part, self.settings))
        margin = hierarchy.vetoes * MARGIN
        floors = [np.maximum(claimed + margin, least) for claimed in self.claimed(frozen)]
        patches = Patches.found(Scanner(part, self.poses), self.images, floors, self.spacing(part))
        wins = len(patches)
        niche = hierarchy.niche * sum(self._wins[earlier] for earlier in frozen)
        if wins < max(self.settings.learning.min_patches, len(self.images) / 2, niche):
            return None
        merit = sum(
            float((won.score - floor[won.y.astype(int), won.x.astype(int)]).sum())
            for won, floor in zip(patches.poses, floors, strict=True)
        )
        new = self.sketch(patches.strongest(min(self.settings.sketch.crops, wins // 2 + 2)))
        # If the new sketch fails, keep a part that won an earlier round.
        new = new or (part if part in self._wins else None)
        if new is None:
            return None
        self._wins[new] = wins
        return new, merit

    def spacing(self, part: Part) -> float:
        """Return the least distance between a part's patches, in cells."""
        return self.radius

    def sketch(self, patches: Patches) -> Part | None:
        """Return the part that the patches share, if they share E children."""
        hierarchy = self.settings.hierarchy
        reach = self.radius + math.ceil(max(child.reach for child in self.children))
        blocked = unsupported(patches, reach, self.settings)
        links = shared_links(
            patches, self.children, hierarchy.children, self.window, blocked, self.settings
        )
        if len(links) < hierarchy.children:
            return None
        return Part.of(links, hierarchy.shift, (-hierarchy.turn, hierarchy.turn)).centred()[0]

    def claimed(self, frozen: Sequence[Part]) -> list[Array]:
        """Return, for each image, the strength of the best frozen part at each place."""
        if len(frozen) not in self._claimed:
            self._claimed[len(frozen)] = [_best_of(image, frozen) for image in self.images]
        return self._claimed[len(frozen)]


def _best_of(image: ResponseMaps, parts: Sequence[Part]) -> Array:
    nothing = np.zeros(image.strokes.shape[1:], np.uint8)
    best: Array = np.max([nothing, *(image.maxima(part).max(0) for part in parts)], axis=0)
    return best * np.float32(1 / TOP)
