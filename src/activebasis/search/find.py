"""Searching a whole image, as a user asks for it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.search.detect import detect_in_image
from activebasis.search.encode import encode_image, score_floors
from activebasis.search.found import Found, measure
from activebasis.templates.template import Dictionary, Template

SMALLEST_IMAGE = 4
"""Pixels on a side."""
DOUBTFUL = (0.2, 0.7)
"""The probabilities of the matches that are worth a look."""
NEAR_THRESHOLD = 1.25
"""With the score of format 1, those that are counted with less than this times the threshold."""


def match_templates(dictionary: Dictionary, pixels: Array, floors: Array) -> Found:
    """Return one match for each object that reaches its template's floor, best first."""
    search = detect_in_image if dictionary.fitted else encode_image
    matches, strokes = search(pixels, dictionary, floors)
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
    whole: bool = True,
) -> Found:
    """Return the objects in an image whose centres lie in a region, best first.

    With `whole`, an image that no template fits into is refused.
    """
    rows, columns = shape = pixels.shape[:2]
    require(
        min(shape) >= SMALLEST_IMAGE
        and (
            not dictionary.templates
            or not whole
            or any(_fits(t, shape) for t in dictionary.templates)
        ),
        f"{name}: at {columns}x{rows} pixels, the image is smaller than the template",
    )
    floors, thresholds = score_floors(dictionary, min_score), score_floors(dictionary, None)
    # A floor is a mere filter for probabilities, so the doubtful ones under it cost nothing.
    found = search(
        dictionary, pixels, np.minimum(floors, DOUBTFUL[0]) if dictionary.fitted else floors
    )
    matches, wanted = found.matches, np.ones(len(found), bool)
    if region is not None:
        row = np.clip(np.rint(matches.y).astype(int), 0, rows - 1)
        column = np.clip(np.rint(matches.x).astype(int), 0, columns - 1)
        wanted = region[row, column]
    if dictionary.fitted:
        near = (DOUBTFUL[0] <= matches.score) & (matches.score < DOUBTFUL[1])
    else:
        over = matches.score / np.maximum(thresholds[matches.template], 1e-9)
        near = (over >= 1) & (over < NEAR_THRESHOLD)
    found = replace(found, doubtful=int(np.sum(wanted & near)))
    if dictionary.fitted:
        wanted &= matches.score >= floors[matches.template]
    return found[np.flatnonzero(wanted)[:max_count]]


def _fits(template: Template, shape: tuple[int, ...]) -> bool:
    sides = np.sort([template.width, template.height]) * min(template.scales)
    return bool((sides <= np.sort(shape) + 0.5).all())
