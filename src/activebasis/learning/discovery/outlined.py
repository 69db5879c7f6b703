"""Whether matches have closed outlines of their own: evidence that the template does not weigh."""

from functools import partial

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.fitting import PageMatches
from activebasis.learning.level_lines import closed_outlines, level_lines
from activebasis.learning.training_set import TrainingSet
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Template

PLACE, SIZE, ASPECT = 0.3, 0.35, 0.5
"""How far a match's own outline may differ from it: in girths, in log size and in log aspect."""
SIZE_RANGE, MOST_OUTLINES = 2.5, 4000


def outlined_share(training: TrainingSet, template: Template, placed: PageMatches) -> float:
    """Return the share of some matches round which runs a level line of about their shape."""
    each_page = training.gather(partial(_outlined, template=template), placed)
    return float(np.concatenate(each_page).mean()) if each_page else 0.0


def _outlined(scene: Scene, template: Template, matches: Matches) -> Array:
    sizes = template.size / SIZE_RANGE, template.size * SIZE_RANGE
    lines = closed_outlines(scene, level_lines, sizes, MOST_OUTLINES)
    girth = matches.scale * template.equivalent_size
    gaps = np.hypot(matches.x[:, None] - lines.x, matches.y[:, None] - lines.y)
    same = (gaps < PLACE * girth[:, None]) & (abs(np.log(lines.scale / girth[:, None])) < SIZE)
    same &= abs(np.log(lines.aspect * template.height / template.width)) < ASPECT
    return np.asarray(same.any(1))
