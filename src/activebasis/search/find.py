"""Searching a whole image, as a user asks for it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.search.encode import score_floors, settle
from activebasis.search.found import Found, measure
from activebasis.search.tiles import propose_by_tile
from activebasis.settings import Settings
from activebasis.templates.template import Dictionary, Template

LEAST_SIDE = 4
SCALES_PER_OCTAVE = 4
"""Between neighbouring scales, a stroke 20 pixels out moves as far as it still responds."""


def match_templates(dictionary: Dictionary, pixels: Array, floors: Array) -> Found:
    """Return one match for each object that reaches its template's floor, best first."""
    matches, strokes = settle(*propose_by_tile(pixels, dictionary, floors), dictionary, floors)
    return measure(matches, strokes, dictionary, pixels.shape[:2])


def find(
    dictionary: Dictionary,
    pixels: Array,
    *,
    min_score: float | None = None,
    region: Array | None = None,
    max_count: int | None = None,
    name: str = "image",
    search: Callable[[Any, Array, Array], Found] = match_templates,
) -> Found:
    """Return the objects in an image whose centres lie in a region, best first."""
    rows, columns = shape = pixels.shape[:2]
    require(
        min(shape) >= LEAST_SIDE
        and (not dictionary.templates or any(_fits(t, shape) for t in dictionary.templates)),
        f"{name}: at {columns}x{rows} pixels, the image is smaller than the template",
    )
    found = search(dictionary, pixels, score_floors(dictionary, min_score))
    wanted = np.arange(len(found))
    if region is not None:
        row = np.clip(np.rint(found.matches.y).astype(int), 0, rows - 1)
        column = np.clip(np.rint(found.matches.x).astype(int), 0, columns - 1)
        wanted = np.flatnonzero(region[row, column])
    return found[wanted[:max_count]]


def restricted(
    dictionary: Dictionary,
    *,
    angles: tuple[float, float] | None = None,
    scales: tuple[float, float] | None = None,
    inverted: bool | None = None,
    appearance: bool | None = None,
    mirror: bool | None = None,
) -> Dictionary:
    """Return the dictionary with other controls on its search; None keeps one as it is."""
    given = {"angles": angles, "inverted": inverted, "appearance": appearance, "mirror": mirror}
    changes = {name: value for name, value in given.items() if value is not None}
    if not changes and scales is None:
        return dictionary
    search, templates = replace(dictionary.settings.search, **changes), dictionary.templates  # type: ignore[arg-type]
    if scales is not None:
        search = replace(search, scales=scales_between(*scales))
        templates = tuple(replace(template, scales=search.scales) for template in templates)
    return replace(
        dictionary, templates=templates, settings=replace(dictionary.settings, search=search)
    )


def within(
    settings: Settings, angles: tuple[float, float] | None, scales: tuple[float, float] | None
) -> Settings:
    """Return settings that search these ranges; None keeps one as it is."""
    search = settings.search
    scanned = scales_between(*scales) if scales else search.scales
    return replace(settings, search=replace(search, angles=angles or search.angles, scales=scanned))


def scales_between(low: float, high: float) -> tuple[float, ...]:
    """Return scales to scan, evenly spaced in ratio, that span a range."""
    require_within("scales", (low, high), 0.05, 20)
    require(low <= high, "scales must go from the least to the greatest")
    steps = math.ceil(math.log2(high / low) * SCALES_PER_OCTAVE - 1e-6)
    return tuple(np.geomspace(low, high, steps + 1).tolist())


def _fits(template: Template, shape: tuple[int, ...]) -> bool:
    sides = np.sort([template.width, template.height]) * min(template.scales)
    return bool((sides <= np.sort(shape) + 0.5).all())
