"""The first template of one example or of several, before anything is learned from matches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from activebasis.errors import require
from activebasis.learning.examples.example import Shown, as_matches
from activebasis.learning.examples.extent import object_extent
from activebasis.learning.examples.varied import realigned
from activebasis.learning.fitting import (
    PageMatches,
    alone,
    appearance_of,
    blank_template,
    compared,
    fit_template,
)
from activebasis.learning.profiles import Anchors, fit_profiled, patches_on, profile_of, views_on
from activebasis.learning.relearn import lying_on
from activebasis.learning.training_set import TrainingSet
from activebasis.scoring.prior import current_prior
from activebasis.search.controls import scales_between
from activebasis.search.matches import Matches
from activebasis.search.propose import ALIGNING_TRUST, Proposer, scan_peaks
from activebasis.settings import SearchSettings
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary, Template

VARIED, AGREEING = 0.35, 0.75
"""Examples that correlate this little with their mean differ in looks; this much, they agree."""
COPIES = 0.88
"""Any pictures agree up to about 0.8 once each is turned and stretched to fit the first."""
SCALES = (0.5, 2**1.5)
"""Searched unless others are asked for. Larger objects cost little, as the image is shrunk."""


@dataclass(frozen=True, eq=False)
class Start:
    """A template of some examples alone."""

    template: Template
    anchors: Anchors
    shown: Sequence[Shown]

    def joined_by(self, training: TrainingSet, others: Sequence[Shown], least: float) -> "Start":
        """Return the start with those of some more examples that correlate so well with it."""
        if not others or not training.settings.learning.iterations:
            return self
        examples, shown = list(self.anchors.examples), list(self.shown)
        for one in others:
            best = fits_to(training, self.template, one)[:1]
            if (best.score > least).any():
                examples[one.page] = Matches.join([examples[one.page], best])
                shown.append(one)
        anchors = replace(self.anchors, examples=examples)
        return Start(fit_profiled(training, self.template, anchors), anchors, shown)


def lone_start(training: TrainingSet, one: Shown) -> Start:
    """Return the template of one example."""
    extent = one.width, one.height, 0.0
    if one.has_ground:
        box = partial(object_extent, x=one.x, y=one.y, width=one.width, height=one.height)
        extent = training.on(one.page, box)
    examples = [Matches.at([one.x], [one.y])[: page == one.page] for page in range(len(training))]
    anchors = Anchors(examples, one.weights, one.has_ground)
    template = fit_profiled(training, _blank(training, *extent), anchors)
    shapeless = f"{one.name}: the example has no edges above the noise, so it has no shape"
    require(len(template.strokes) > 1, shapeless)
    return Start(template, anchors, [one])


def shared_start(training: TrainingSet, shown: Sequence[Shown]) -> Start:
    """Return one template of many examples: as the first lies, if the others match it turned."""
    first = lone_start(training, shown[0])
    width, height = np.median([(one.width, one.height) for one in shown], axis=0).tolist()
    template = _blank(training, width, height)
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
    anchors = Anchors(examples, has_ground=all(one.has_ground for one in shown))
    return Start(fit_profiled(training, template, anchors), anchors, shown)


def fits_to(training: TrainingSet, template: Template, one: Shown) -> Matches:
    """Return the poses that a search tries on an example, scored by correlation, best first."""
    box = as_matches([one], template, one.page + 1)[-1]
    return training.on(one.page, partial(_fits_to, dictionary=alone(training, template), box=box))


def recognising(training: TrainingSet, template: Template, shown: Sequence[Shown]) -> Template:
    """Keep each example as a search will see it, so that the search knows it for a copy."""
    dictionary, patches, views = alone(training, template), [], []
    for one in shown:
        box = as_matches([one], template, one.page + 1)[-1]
        pose = Matches.join([fits_to(training, template, one), box])[:1]
        sharp = training.on(one.page, partial(_sharpened, dictionary=dictionary, pose=pose))
        patches.append(patches_on(training, template, [pose[:0]] * one.page + [pose])[0])
        views.append(views_on(training, template, [pose[:0]] * one.page + [sharp])[0])
    profile = replace(profile_of(template), examples=np.array(views), patches=np.array(patches))
    return replace(template, profile=profile)


def _fits_to(scene: Scene, dictionary: Dictionary, box: Matches) -> Matches:
    size, peaks = dictionary.templates[0].equivalent_size, scan_peaks(scene, dictionary)
    near = lying_on(peaks, box, size, leeway=1.5)[:, 0]
    fits = Proposer(scene, dictionary).refined(peaks[near])
    fits = fits[lying_on(fits.matches, box, size)[:, 0]]
    alike = fits.likeness
    return replace(fits.matches, score=alike.astype(float))[np.argsort(-alike, kind="stable")]


def _sharpened(scene: Scene, dictionary: Dictionary, pose: Matches) -> Matches:
    proposer = Proposer(scene, dictionary)
    return proposer.described(proposer.measured(pose)).matches


def _blank(training: TrainingSet, width: float, height: float, tilt: float = 0.0) -> Template:
    template = blank_template(training, width, height, tilt)
    return replace(template, scales=searched_scales(training), threshold=current_prior().threshold)


def searched_scales(training: TrainingSet) -> tuple[float, ...]:
    """Return the scales that were asked for, or else the usual ones."""
    scales = training.settings.search.scales
    return scales_between(*SCALES) if scales == SearchSettings().scales else scales


def _agreement(training: TrainingSet, template: Template, placed: PageMatches) -> float:
    """Return how well some examples correlate with the mean of the others."""
    patch = appearance_of(fit_template(training, replace(template, profile=None), placed)).patch
    alike = compared(training, patch, placed).correlation
    # Each is part of the mean, which alone makes it correlate by 1 / √n.
    return float(np.sqrt(max((alike.mean() ** 2 * len(alike) - 1) / (len(alike) - 1), 0)))
