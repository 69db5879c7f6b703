"""What "not this" examples teach a template."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.learning.examples.example import Shown
from activebasis.learning.fitting import alone, appearance_of
from activebasis.learning.training_set import TrainingSet
from activebasis.search.candidates import scan_candidates
from activebasis.search.controls import restricted
from activebasis.search.correlation import warp
from activebasis.search.matches import Matches
from activebasis.search.verify import verify
from activebasis.strokes.scene import Scene
from activebasis.templates.appearance import grid_points
from activebasis.templates.template import Dictionary, Template

RIVALS = 17
"""Poses kept of each negative example: a round template fits it at every angle."""


def with_rivals(training: TrainingSet, template: Template, negatives: Sequence[Shown]) -> Template:
    """Add how each negative example looks in the poses where the template fits it best."""
    appearance = appearance_of(template)
    patch, rivals = appearance.patch, []
    points = grid_points(patch.weights.shape, patch.spacing)
    for one in negatives:
        poses = training.on(
            one.page, partial(_poses_on, dictionary=alone(training, template), one=one)
        )
        seen = partial(warp, matches=poses, points=points, spacing=patch.spacing)
        looks, _ = training.on(one.page, partial(seen, channels=training.channels))
        pictures = looks.reshape(len(looks), *patch.values.shape).astype(float).round(5)
        rivals += [replace(patch, values=values) for values in pictures]
    return replace(template, appearance=replace(appearance, rivals=tuple(rivals)))


def _poses_on(scene: Scene, dictionary: Dictionary, one: Shown) -> Matches:
    """Return the best fits of a template to an example, each in another sector of the circle."""
    fits = []
    for low in np.linspace(-180, 180, RIVALS, endpoint=False):
        sector = restricted(dictionary, angles=(low, low + 360 / RIVALS))
        coarse = scan_candidates(scene, sector, np.zeros(1))
        away = np.abs(coarse.centres - (one.x, one.y))
        coarse = coarse[np.all(2 * away < (one.width, one.height), axis=1)]
        if len(coarse):
            matches, _ = verify(scene, sector, coarse, 0, None)
            fits.append(matches[np.argsort(-matches.score)[:1]])
    return Matches.join(fits)
