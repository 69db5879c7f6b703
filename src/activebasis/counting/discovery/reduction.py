"""Discovery on a bounded number of pixels, however large the pages are."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.learning.example import excerpt
from activebasis.learning.fitting import appearance_of
from activebasis.reading.pages import Page
from activebasis.strokes.scene import GRAY
from activebasis.strokes.tones import measure_tones
from activebasis.templates.patch import Patch
from activebasis.templates.template import Template

PIXELS, PAGE_PIXELS = 2_500_000, 200_000
"""The budget of pixels for all pages together, and the least budget of one page."""
AMPLE_SIZE = 40
"""Shrinking stops before objects of a given size fall below this many pixels."""


def reductions(pages: Sequence[Page], size: float | None) -> Iterator[tuple[list[Page], int]]:
    """Yield reduced copies of the pages to try in turn, and the factor by which each is shrunk.

    The first shows as much as it can of every page. The next shows their middles in full detail.
    """
    allowed = max(PIXELS / len(pages), PAGE_PIXELS)
    largest = max(math.prod(page.shape) for page in pages)
    if largest <= allowed:
        yield list(pages), 1
        return
    factor = math.ceil(math.sqrt(largest / allowed))
    factor = max(min(factor, int(size / AMPLE_SIZE)) if size else min(factor, 8), 1)
    for shrink in (factor,) if size or factor == 1 else (factor, 1):
        side = shrink * max(math.sqrt(allowed) * 1.2, 4 * (size or 0) / shrink)
        views = [Page(_shrunk(excerpt(page.read(), side)[0], shrink), str(page)) for page in pages]
        yield views, shrink


def _shrunk(pixels: Array, factor: int) -> Array:
    if factor == 1 or min(pixels.shape[:2]) < factor:
        return pixels
    tones = measure_tones(pixels, GRAY)
    scaled = cv2.resize(tones.scaled(pixels), None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)
    # In the page's own units, so that the tones which are learned hold for it.
    own = scaled.astype(float) * tones.span + tones.low
    return np.asarray(own if pixels.dtype.kind == "f" else own.round(), pixels.dtype)


def enlarged(template: Template, factor: float) -> Template:
    """Return a template for objects this many times as large, with the same strokes."""

    def spread(patch: Patch) -> Patch:
        return replace(patch, spacing=patch.spacing * factor)

    looks = appearance_of(template)
    appearance = replace(
        looks, patch=spread(looks.patch), detail=looks.detail and spread(looks.detail)
    )
    width, height = template.width * factor, template.height * factor
    crops = tuple(
        replace(c, width=c.width * factor, height=c.height * factor) for c in template.crops
    )
    return replace(
        template,
        crops=crops,
        zoom=template.zoom / factor,
        width=width,
        height=height,
        appearance=appearance,
    )
