"""Keeping a discovered template centred on, and as large as, the object that its matches share."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from activebasis.learning.fitting import PageMatches, blank_template, patches_of
from activebasis.learning.level_lines import Line, figure_lines
from activebasis.learning.training_set import TrainingSet
from activebasis.search.matches import Matches
from activebasis.search.spacing import pick_apart
from activebasis.templates.patch import grid_points
from activebasis.templates.template import Template

RESOLUTION = 16
"""Pixels across the object in the mean picture. Slopes are measured in these, at any size."""
UNCLEAR = 0.003
"""The slope of matches that share no closed outline."""


class Outline(NamedTuple):
    """The best level line in the mean of some matches."""

    line: Line
    parts: float
    """The share of it that is filled by clear lines side by side, the largest aside."""


def reframed(
    training: TrainingSet, template: Template, seed: PageMatches, others: PageMatches
) -> tuple[Template, PageMatches, PageMatches, Outline]:
    """Return a blank template, the seed and the matches, with their outline centred at scale 1."""
    learned = [Matches.join(pair) for pair in zip(seed, others, strict=True)]
    outline = _shared_outline(training, template, learned)
    line, typical = outline.line, float(np.median(Matches.join(learned).scale))

    def moved(placed: PageMatches) -> PageMatches:
        return [replace(own.moved((line.x, line.y)), scale=own.scale / typical) for own in placed]

    blank = blank_template(training, *line.scaled(typical).sides, line.tilt)
    return blank, moved(seed), moved(others), outline


def _shared_outline(training: TrainingSet, template: Template, placed: PageMatches) -> Outline:
    size = template.equivalent_size
    spacing = size / RESOLUTION
    side = int((template.size + size) / spacing) | 1
    values, _ = patches_of(training, placed, grid_points((side, side), spacing), spacing)
    mean = np.ascontiguousarray(values.mean(0).T.reshape(side, side, -1))
    lines = [line.scaled(spacing, side // 2) for line in figure_lines(mean, RESOLUTION / 4, side)]
    own = Line(0, 0, template.tilt, size, template.width / template.height, UNCLEAR, 0.75)
    wholes = [line for line in lines if line.size > 0.6 * size]
    best = max([own, *wholes], key=lambda line: line.slope * line.size**0.5)
    inner = [
        line
        for line in lines
        if line.size < 0.75 * size and template.beyond(np.array([line[:2]])) < 0
    ]
    if len(inner) < 2:
        return Outline(best, 0.0)
    x, y, _, sizes, aspect, slope, _ = np.array(inner).T
    apart = pick_apart(x, y, sizes * np.sqrt(aspect) / 2, sizes * slope)[1:]
    return Outline(best, min(float((sizes**2 * slope)[apart].sum() / size**2 / best.slope), 1))
