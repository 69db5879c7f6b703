"""The first template of one example or of several, before anything is learned from matches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from activebasis.appearance.crops import MOST_EXAMPLES, Crop
from activebasis.appearance.head import THRESHOLD
from activebasis.appearance.network import RECOGNISED, Pyramid
from activebasis.counting.extent import object_extent
from activebasis.counting.posing import ALIGNING_TRUST, SCALES, Poser
from activebasis.counting.profiles import Anchors, aligned_on, fit_profiled, profile_of
from activebasis.counting.propose import propose, scan_peaks
from activebasis.counting.relearn import lying_on
from activebasis.counting.varied import realigned
from activebasis.errors import require
from activebasis.learning.example import Shown, as_matches
from activebasis.learning.fitting import (
    PageMatches,
    alone,
    appearance_of,
    blank_template,
    compared,
    fit_template,
)
from activebasis.learning.patches import crops_of_boxes
from activebasis.learning.training_set import TrainingSet
from activebasis.search.controls import scales_asked
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary, Template

VARIED, AGREEING = 0.35, 0.75
"""The examples' mean correlations at which trust in their appearance is 0, and at which it is 1."""
COPIES = 0.88
"""The correlation above which examples on separate images are rotated copies. Unrelated pictures
reach about 0.8 once each is rotated and stretched to fit the first."""


@dataclass(frozen=True, eq=False)
class Start:
    """An initial template, fitted to its examples only."""

    template: Template
    anchors: Anchors
    shown: Sequence[Shown]

    def joined_by(self, training: TrainingSet, others: Sequence[Shown], least: float) -> "Start":
        """Return the start refitted with those further examples that correlate above `least`."""
        if not others or not training.settings.learning.iterations:
            return self
        examples, shown = list(self.anchors.examples), list(self.shown)
        for one in others:
            best = fits_to(training, self.template, one)[:1]
            if (best.score > least).any():
                examples[one.page] = Matches.join([examples[one.page], best])
                shown.append(one)
        shown += [
            one for one in others if one not in shown and least and self._knows(training, one)
        ]
        anchors = replace(self.anchors, examples=examples, crops=crops_of(training, shown))
        return Start(fit_profiled(training, self.template, anchors), anchors, shown)

    def _knows(self, training: TrainingSet, one: Shown) -> bool:
        """Return whether the network recognises another example from this start's crops."""

        def heat(scene: Scene) -> float:
            size, reach = np.sqrt([one.width * one.height]), 3 * max(one.width, one.height)
            near = scene.tile(
                *(slice(max(int(at - reach), 0), int(at + reach)) for at in (one.y, one.x))
            )
            pyramid = Pyramid.of(near, self.anchors.crops, self.template.size_range)
            return float(pyramid.heat(np.array([[one.x, one.y]]), size)[0])

        return bool(self.anchors.crops) and training.on(one.page, heat) > RECOGNISED


def lone_start(training: TrainingSet, one: Shown, crops: tuple[Crop, ...] = ()) -> Start:
    """Return the template of one example. The network is shown that, or else the given crops."""
    extent = one.width, one.height, 0.0
    if one.has_ground:
        box = partial(object_extent, x=one.x, y=one.y, width=one.width, height=one.height)
        extent = training.on(one.page, box)
    examples = [Matches.at([one.x], [one.y])[: page == one.page] for page in range(len(training))]
    anchors = Anchors(examples, one.weights, one.has_ground, crops or crops_of(training, [one]))
    template = fit_profiled(training, searching(training, *extent), anchors)
    shapeless = f"{one.name}: the example has no edges above the noise, so it has no shape"
    require(len(template.strokes) > 1, shapeless)
    return Start(template, anchors, [one])


def shared_start(training: TrainingSet, shown: Sequence[Shown]) -> Start:
    """Return one template of many examples, aligned to the first if they are rotated copies."""
    first = lone_start(training, shown[0])
    width, height = np.median([(one.width, one.height) for one in shown], axis=0).tolist()
    template = searching(training, width, height)
    examples: PageMatches = as_matches(shown, template, len(training))
    alike = _agreement(training, template, examples)
    turned = first.joined_by(training, shown[1:], 0)
    # Objects side by side may lie at any angle. One to a picture, they are usually upright.
    least = COPIES if 2 * len({one.page for one in shown}) > len(shown) else 0
    if len(turned.shown) > 0.8 * len(shown):
        examples_turned = turned.anchors.examples
        if _agreement(training, first.template, examples_turned) > max(least, alike):
            return Start(turned.template, turned.anchors, shown)
    trust = float(np.interp(alike, (VARIED, AGREEING), (0, 1)))
    template = fit_template(training, template, examples)
    template = replace(template, appearance=replace(appearance_of(template), trust=trust))
    if trust < ALIGNING_TRUST:
        template, examples = realigned(training, template, examples)
    anchors = Anchors(
        examples, None, all(one.has_ground for one in shown), crops_of(training, shown)
    )
    return Start(fit_profiled(training, template, anchors), anchors, shown)


def fits_to(training: TrainingSet, template: Template, one: Shown) -> Matches:
    """Return the poses that a search tries on an example, scored by correlation, best first."""
    box = as_matches([one], template, one.page + 1)[-1]
    return training.on(one.page, partial(_fits_to, dictionary=alone(training, template), box=box))


def crops_of(training: TrainingSet, shown: Sequence[Shown]) -> tuple[Crop, ...]:
    """Return the network's crops of some examples, except masked ones: it takes no mask."""
    whole = [one for one in shown if one.mask is None or one.mask.all()]
    spread = (whole[int(i)] for i in np.linspace(0, len(whole) - 1, min(len(whole), MOST_EXAMPLES)))
    return crops_of_boxes(training, ((s.page, s.x, s.y, s.width, s.height) for s in spread))


def recognising(training: TrainingSet, template: Template, shown: Sequence[Shown]) -> Template:
    """Store each example's aligned crop in the pose that a search finds, so that it is a copy."""
    work, crops = partial(propose, dictionary=alone(training, template)), []
    tables = {page: training.on(page, work)[0] for page in {one.page for one in shown}}
    for one in shown:
        box, table = as_matches([one], template, one.page + 1)[-1], tables[one.page]
        table = table[lying_on(table.matches, box, template.equivalent_size)[:, 0]]
        pose = Matches.join([table.matches[np.argsort(-table.cues["similarity"])], box])[:1]
        crops.append(aligned_on(training, template, [pose[:0]] * one.page + [pose])[0])
    return replace(template, profile=replace(profile_of(template), examples=np.array(crops)))


def _fits_to(scene: Scene, dictionary: Dictionary, box: Matches) -> Matches:
    size, peaks = dictionary.templates[0].equivalent_size, scan_peaks(scene, dictionary)
    fits = Poser(scene, dictionary).refined(peaks[lying_on(peaks, box, size, leeway=1.5)[:, 0]])
    fits = fits[lying_on(fits, box, size)[:, 0]]
    return fits[np.argsort(-fits.score, kind="stable")]


def searching(training: TrainingSet, width: float, height: float, tilt: float = 0.0) -> Template:
    """Return a blank template with the scales that were asked for, or else the usual ones."""
    template = replace(blank_template(training, width, height, tilt), threshold=THRESHOLD)
    return template if scales_asked(training.settings) else replace(template, scales=SCALES)


def _agreement(training: TrainingSet, template: Template, placed: PageMatches) -> float:
    """Return how well some examples correlate with the mean of the others."""
    patch = appearance_of(fit_template(training, replace(template, profile=None), placed)).patch
    alike = compared(training, patch, placed).correlation
    # Each is part of the mean, which alone makes it correlate by 1 / √n.
    return float(np.sqrt(max((alike.mean() ** 2 * len(alike) - 1) / (len(alike) - 1), 0)))
