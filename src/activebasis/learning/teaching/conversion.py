"""Moving a model that has the score of format 1 to the fitted one, with the same proposals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import map_coordinates

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.learning.fitting import appearance_of, fit_template, window_of
from activebasis.learning.patches import best_of_each
from activebasis.learning.profiles import DIGITS, Anchors, profile_of, with_profile
from activebasis.learning.relearn import with_discriminant
from activebasis.learning.teaching.evidence import with_answers
from activebasis.learning.teaching.lessons import TaughtImage
from activebasis.learning.training_set import TrainingSet
from activebasis.scoring.descriptor import describe, ring_numbers, view_points
from activebasis.scoring.pairing import UNPAIRED, pair
from activebasis.scoring.prior import current_prior
from activebasis.search.candidates import Candidates
from activebasis.search.encode import encode_image, score_floors
from activebasis.search.matches import Matches
from activebasis.templates.appearance import Patch
from activebasis.templates.profile import VIEW_SIDE, Profile, Typical
from activebasis.templates.template import Dictionary, Template

EARLIER = 3.0
"""The weight of a candidate whose answer is that of the old score."""
THRESHOLDS, CORRELATIONS = (0.3, 0.4, 0.55), (0.75, 0.9, 0.99)
"""Where no image shows a template's objects, its old threshold tells how alike they are."""
UNSEEN_SUPPORT = 10.0


def converted(dictionary: Dictionary, images: Sequence[TaughtImage]) -> Dictionary:
    """Return the templates with profiles, taught to accept on some images what they did before."""
    floors = score_floors(dictionary, None)
    found = [encode_image(image.pixels, dictionary, floors)[0] for image in images]
    training = TrainingSet([image.page for image in images], dictionary.settings, dictionary.colour)
    templates = [
        _profiled(training, template, [own[own.template == index] for own in found])
        for index, template in enumerate(dictionary.templates)
    ]
    dictionary = replace(dictionary, templates=tuple(templates))
    templates = [
        with_discriminant(template, tables, profile_of(template).support)
        for template, tables in zip(templates, _as_before(dictionary, images, found), strict=True)
    ]
    dictionary = replace(dictionary, templates=tuple(templates))
    for index, tables in enumerate(_as_before(dictionary, images, found)):
        if shown := [table for table in tables if len(table)]:
            every = Candidates.join(shown)
            weights = np.full(len(every), EARLIER)
            templates[index] = with_answers(
                templates[index], every, "", every.matches.score, weights
            )
    return replace(dictionary, templates=tuple(templates))


def _as_before(
    dictionary: Dictionary, images: Sequence[TaughtImage], found: Sequence[Matches]
) -> list[list[Candidates]]:
    """Return each template's candidates on each image, scoring 1 where its kind was found."""
    kinds = np.array([template.kind for template in dictionary.templates])
    sizes = np.array([template.equivalent_size for template in dictionary.templates])

    def answered(table: Candidates, old: Matches) -> Candidates:
        own, reach = table.matches, sizes[old.template] * old.scale / 2
        return table.scored(1.0 * (pair(own.centres, own.score, old.centres, reach) != UNPAIRED))

    pages = [(image.candidates(dictionary), old) for image, old in zip(images, found, strict=True)]
    return [
        [answered(tables[index], old[kinds[old.template] == kind]) for tables, old in pages]
        for index, kind in enumerate(kinds)
    ]


def _profiled(training: TrainingSet, template: Template, found: list[Matches]) -> Template:
    """Return a template with the profile of its matches, or if it has none, of its patch."""
    found = [replace(own, template=0 * own.template) for own in found]
    support = sum(map(len, found))
    learned = best_of_each(found, training.settings.sketch.crops)
    if template.appearance is None:  # The published algorithm learns strokes alone.
        advice = f"teach this model first on an image that shows {template.kind}"
        require(support, f"{training.images[0].page}: {advice}")
        template = replace(fit_template(training, template, learned), strokes=template.strokes)
    appearance = appearance_of(template)
    if support and len(appearance.patch.values) == training.channels:
        template = with_profile(training, template, Anchors(best_of_each(found, 1)), learned)
        profile = replace(profile_of(template), support=support - 1.0)
    else:
        profile = _profile_of_patch(template, appearance.patch)
    negatives = tuple(_view_of(template, rival) for rival in appearance.rivals)
    return replace(
        template,
        threshold=current_prior().threshold,
        profile=replace(profile, negatives=negatives),
        appearance=replace(appearance, palette=None, palette_share=1.0, rivals=()),
    )


def _profile_of_patch(template: Template, patch: Patch) -> Profile:
    points, view = view_points(template)[0], _view_of(template, patch)
    known = _resampled(patch.weights, points / patch.spacing)[None] > 0
    window = window_of(template, points, known, None).reshape(VIEW_SIDE, VIEW_SIDE).round(2)
    descriptor = describe(view[None], window, ring_numbers(template))[0].astype(float).round(DIGITS)
    examples, patches = view[None], patch.samples[None].astype(float).round(DIGITS)
    discriminant = np.zeros(len(descriptor) + 1)
    alike = float(np.interp(template.threshold, THRESHOLDS, CORRELATIONS))
    typical = Typical(alike, 0.9 * alike, 0.0, 0.1, (1 - alike) / 2, alike)
    return Profile(
        window, examples, patches, view, descriptor, discriminant, (), typical, UNSEEN_SUPPORT
    )


def _view_of(template: Template, patch: Patch) -> Array:
    points = view_points(template)[0] / patch.spacing
    planes = np.array([_resampled(plane, points) for plane in patch.values])
    return planes.reshape(-1, VIEW_SIDE, VIEW_SIDE).round(DIGITS)


def _resampled(plane: Array, points: Array) -> Array:
    """Return a plane's values at points (x, y) from its centre."""
    places = points.T[::-1] + (np.array(plane.shape)[:, None] - 1) / 2
    return np.asarray(map_coordinates(plane.astype(float), places, order=1, mode="nearest"))
