"""The report of `activebasis sketch`: the papers' figures, for the user's images."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.encode import data_url, jpeg_bytes
from activebasis.pictures.hierarchy import hierarchy_figures
from activebasis.pictures.learning import learning_figures
from activebasis.pictures.report import environment
from activebasis.pictures.sketch import draw_template
from activebasis.pictures.tones import to_rgb
from activebasis.reading.pages import resized
from activebasis.search.found import Found
from activebasis.templates.template import Dictionary

SHOWN = 40
"""Images in the report, which holds its pictures. The folder has those of all."""
LONGEST = 800
"""Pixels on a side of a photograph in the report."""
PATCHES, PATCH = 8, 110
"""How many of each template's patches are shown, and the pixels on their side."""


class Patch(NamedTuple):
    """What a match covers, turned to its template's pose."""

    template: int
    score: float
    picture: Array


class Sketched(NamedTuple):
    """One image's row of the report. `photograph` and `overlay` are `data:` URLs."""

    name: str
    matches: int
    photograph: str
    sketch: str
    """As SVG."""
    overlay: str


def reduced_url(rgb: Array) -> str:
    """Return a photograph as a `data:` URL, at the size at which the report shows it."""
    zoom = min(LONGEST / max(rgb.shape[:2]), 1)
    reduced = resized(rgb, *(max(round(side * zoom), 1) for side in rgb.shape[1::-1]))
    return data_url("image/jpeg", jpeg_bytes(reduced))


def best_patches(pixels: Array, found: Found, dictionary: Dictionary) -> list[Patch]:
    """Return one image's best few patches of each template."""
    rgb, matches, patches = to_rgb(pixels), found.matches, []
    for index, template in enumerate(dictionary.templates):
        # Sampled finely enough not to alias, and then reduced.
        side = max(PATCH, round(template.size))
        for row in np.flatnonzero(matches.template == index)[:PATCHES]:
            matrix = matches.matrices[row] * (template.size / side)
            corner = matches.centres[row] - matrix @ np.full(2, (side - 1) / 2)
            flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
            cut = cv2.warpAffine(rgb, np.c_[matrix, corner], (side, side), flags=flags)
            patches.append(Patch(index, float(matches.score[row]), resized(cut, PATCH, PATCH)))
    return patches


def best_of_all(patches: Iterable[Patch], dictionary: Dictionary) -> list[Patch]:
    """Return the best few of each template."""
    ranked = sorted(patches, key=lambda patch: -patch.score)
    numbers = range(len(dictionary.templates))
    return [one for n in numbers for one in [p for p in ranked if p.template == n][:PATCHES]]


def render_sketches(
    dictionary: Dictionary,
    images: Sequence[Sketched],
    total: int,
    patches: Sequence[Patch],
    problems: Sequence[str],
) -> Iterable[str]:
    """Yield the page's text, given the first of `total` images."""
    rows = [
        (template.kind, draw_template(dictionary, n), [p for p in patches if p.template == n])
        for n, template in enumerate(dictionary.templates)
    ]
    figures = [*learning_figures(dictionary, len(rows)), *hierarchy_figures(dictionary)]
    page = environment().get_template("sketches.html")
    return page.generate(
        images=images, total=total, templates=rows, figures=figures, problems=problems
    )
