"""A detector for a class whose members differ in looks, from many roughly aligned examples."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from activebasis.learning.fitting import PageMatches, alone, fit_template
from activebasis.learning.training_set import TrainingSet
from activebasis.search.deformation import best_pixel, deformed
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary, Template

CLASS_WINDOW = 56
"""Working size, in pixels, for a varied class. It is large because only the strokes describe
one."""


NUDGE = (1 / 18, 1 / 18, 8, 0.08)
"""The likely error of a drawn box: x and y in equivalent sizes, degrees, and log scale."""


def loosened(settings: Settings) -> Settings:
    """Return settings for a class whose members differ: no polarity, and strokes that move more."""
    strokes = replace(settings.strokes, polarity=0.0, shift=max(settings.strokes.shift, 2), turn=1)
    learning = replace(settings.learning, window=settings.learning.window or CLASS_WINDOW)
    return replace(settings, strokes=strokes, learning=learning)


def realigned(
    training: TrainingSet, template: Template, boxes: PageMatches
) -> tuple[Template, PageMatches]:
    """Align roughly boxed examples to their own template's strokes, and fit it to them again."""
    placed = boxes
    for _ in range(training.settings.learning.iterations):
        moved = iter(training.gather(partial(_nudged, dictionary=alone(training, template)), boxes))
        placed = [next(moved) if len(own) else own for own in boxes]
        template = fit_template(training, template, placed)
    return template, placed


def _nudged(scene: Scene, dictionary: Dictionary, matches: Matches) -> Matches:
    """Return the best of the poses around each match."""
    template = dictionary.templates[0]
    nudges = np.array(list(product((0, -1, 1), repeat=4))) * NUDGE
    tried = matches[np.repeat(np.arange(len(matches)), len(nudges))]
    dx, dy, turn, growth = np.tile(nudges, (len(matches), 1)).T
    size = template.equivalent_size * tried.scale
    tried = replace(tried, x=tried.x + dx * size, y=tried.y + dy * size)
    tried = replace(tried, angle=tried.angle + turn, scale=tried.scale * np.exp(growth))
    own = replace(dictionary, templates=(replace(template, scales=(0.05, 20.0)),))
    tried, _ = deformed(scene, own, best_pixel(scene, own, tried))
    best = tried.score.reshape(len(matches), -1).argmax(1)
    return tried[best + len(nudges) * np.arange(len(matches))]
