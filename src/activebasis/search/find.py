"""Searching a whole image, as a user asks for it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.search.encode import score_floors, settle
from activebasis.search.found import Found, measure
from activebasis.search.tiles import propose_by_tile
from activebasis.templates.template import Dictionary, Template

SMALLEST_IMAGE = 4
"""Pixels on a side."""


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
        min(shape) >= SMALLEST_IMAGE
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


def _fits(template: Template, shape: tuple[int, ...]) -> bool:
    sides = np.sort([template.width, template.height]) * min(template.scales)
    return bool((sides <= np.sort(shape) + 0.5).all())
