"""A hierarchy as a method: whatever draws, counts or exports flat templates takes it too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.hierarchy.bottom_up import Layers
from activebasis.hierarchy.find import parsed_objects, propose_objects
from activebasis.hierarchy.overlap import stroke_reach
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.verifier import Verifier
from activebasis.learning.colour import FIXED
from activebasis.learning.fitting import PageMatches, alone
from activebasis.learning.patches import best_of_each, upright_crops
from activebasis.learning.training_set import TrainingSet
from activebasis.search.candidates import Candidates
from activebasis.search.controls import scales_between
from activebasis.search.found import Found
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.strokes.gabor import stroke_layer
from activebasis.strokes.scene import Colour
from activebasis.teaching.teachable import Probable
from activebasis.templates.template import Template

THRESHOLD = 0.37
"""The probability from which a match is counted."""
MOST_ZOOM = 8
"""The most that a template enlarges an image."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Composite(Template):
    """A template whose strokes are the leaves of a tree of parts, with its limbs at rest."""

    root: Part
    verifier: Verifier

    @classmethod
    def of(
        cls,
        root: Part,
        verifier: Verifier,
        settings: Settings,
        *,
        zoom: float,
        scales: tuple[float, ...],
    ) -> "Composite":
        """Return the template of an object, whose box just holds its strokes."""
        require_within("a template's zoom", zoom, 1e-3, MOST_ZOOM)
        cell, own = settings.hierarchy.cell, root.strokes
        channel = own.channel % stroke_layer(settings.strokes).turns
        strokes = replace(own, channel=channel, dy=own.dy * cell, dx=own.dx * cell)
        least = stroke_reach(settings) * cell
        width, height = (2 * max(np.abs(a).max(), least) / zoom for a in (strokes.dx, strokes.dy))
        sides = float(width), float(height)
        return cls(strokes, zoom, *sides, scales, THRESHOLD, root=root, verifier=verifier)


@dataclass(frozen=True, eq=False, kw_only=True)
class Hierarchy(Probable):
    """Objects, and the one vocabulary of parts that they are all made of."""

    templates: tuple[Composite, ...]
    layers: Layers

    usual_marks = ("strokes",)

    @classmethod
    def of(cls, templates: Iterable[Composite], layers: Layers, settings: Settings) -> "Hierarchy":
        """Return a hierarchy that looks at the channel which its settings name."""
        colour = colour_of(settings)
        return cls(templates=tuple(templates), settings=settings, colour=colour, layers=layers)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self.settings)

    def search(self, pixels: Array, floors: Array) -> Found:
        return parsed_objects(self, pixels, self.objects_in(pixels, floors)[0])

    def propose(self, pixels: Array) -> list[Candidates]:
        return propose_objects(pixels, self)

    def suppressed(self, table: Candidates, marked: Matches) -> Candidates:
        """Return all the candidates, which lie apart already."""
        return table.scored(expit(table.logits))

    def fits(self, template: Template, shape: tuple[int, ...]) -> bool:
        """Accept any image: an object may fill its picture, whatever the proportions."""
        return True

    @cached_property
    def numbers(self) -> dict[Part, int]:
        """Every part's number: 0 for the stroke, then by layer, then the limbs and objects."""
        parts = [part for layer in self.layers for part in layer]
        parts += [part for template in self.templates for part in template.root.descendants()]
        return {part: number for number, part in enumerate(dict.fromkeys(parts))}


def usual_zoom(zooms: Array, scales: Sequence[float]) -> tuple[float, tuple[float, ...]]:
    """Return the median of some images' zooms, and the scales widened to cover all of them."""
    zoom = float(np.median(zooms))
    return zoom, scales_between(min(scales) * zoom / zooms.max(), max(scales) * zoom / zooms.min())


def with_crops(training: TrainingSet, template: Composite, instances: PageMatches) -> Composite:
    """Return a template with crops of its best instances, on whose features lessons are fitted."""
    crops = upright_crops(training, alone(training, template), best_of_each(instances, 3))
    return replace(template, crops=crops)


def colour_of(settings: Settings) -> Colour:
    """Return the mix of colours that strokes are drawn from: gray, unless one is named."""
    return FIXED.get(str(settings.channel), FIXED["gray"])


def check_settings(settings: Settings) -> None:
    """Refuse what flat templates can do and hierarchies cannot."""
    search = settings.search
    require(len(settings.strokes.scales) == 1, "a hierarchy takes strokes of one scale")
    swapped = search.inverted and settings.strokes.polarity
    require(not swapped, "a hierarchy finds inverted copies only with strokes of no polarity")
