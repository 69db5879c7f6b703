"""A hierarchy as a dictionary: whatever draws, counts or exports flat templates takes it too."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from activebasis.errors import require, require_within
from activebasis.hierarchy.bottom_up import Layers
from activebasis.hierarchy.overlap import stroke_reach
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.verifier import Verifier
from activebasis.learning.colour import FIXED
from activebasis.settings import Settings
from activebasis.strokes.gabor import stroke_layer
from activebasis.strokes.scene import Colour
from activebasis.templates.template import Dictionary, Template

MOST_ZOOM = 8
"""That a template allows."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Composite(Template):
    """A template whose strokes are the leaves of a tree of parts, with its limbs at rest."""

    root: Part
    verifier: Verifier | None = None
    """Without one, the score is that of format 1."""

    @classmethod
    def of(
        cls, root: Part, settings: Settings, *, zoom: float, scales: tuple[float, ...]
    ) -> "Composite":
        """Return the template of an object, whose box just holds its strokes."""
        require_within("a template's zoom", zoom, 1e-3, MOST_ZOOM)
        cell, own = settings.hierarchy.cell, root.strokes
        channel = own.channel % stroke_layer(settings.strokes).turns
        strokes = replace(own, channel=channel, dy=own.dy * cell, dx=own.dx * cell)
        least = stroke_reach(settings) * cell
        width, height = (2 * max(np.abs(a).max(), least) / zoom for a in (strokes.dx, strokes.dy))
        return cls(strokes, zoom, float(width), float(height), scales, root=root)


@dataclass(frozen=True, eq=False, kw_only=True)
class Hierarchy(Dictionary):
    """Objects, and the one vocabulary of parts that they are all made of."""

    templates: tuple[Composite, ...]
    layers: Layers

    @classmethod
    def of(cls, templates: Iterable[Composite], layers: Layers, settings: Settings) -> "Hierarchy":
        """Return a hierarchy that looks at the channel which its settings name."""
        colour = colour_of(settings)
        return cls(templates=tuple(templates), settings=settings, colour=colour, layers=layers)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self.settings)
        paired = all(bool(t.verifier) == bool(t.profile) for t in self.templates)
        require(paired, "a verifier and a profile need each other")

    @cached_property
    def numbers(self) -> dict[Part, int]:
        """Every part's number: 0 for the stroke, then by layer, then the limbs and objects."""
        parts = [part for layer in self.layers for part in layer]
        parts += [part for template in self.templates for part in template.root.descendants()]
        return {part: number for number, part in enumerate(dict.fromkeys(parts))}


def colour_of(settings: Settings) -> Colour:
    """Return the mix of colours that strokes are drawn from: gray, unless one is named."""
    return FIXED.get(str(settings.channel), FIXED["gray"])


def check_settings(settings: Settings) -> None:
    """Refuse what flat templates can do and hierarchies cannot."""
    search = settings.search
    require(len(settings.strokes.scales) == 1, "a hierarchy takes strokes of one scale")
    swapped = search.inverted and settings.strokes.polarity
    require(not swapped, "a hierarchy finds inverted copies only with strokes of no polarity")
