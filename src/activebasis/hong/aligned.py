"""One template from images that show an object in the same place and pose (Hong et al., §2.2)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Literal

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.hong.least_squares import least_squares_sketch
from activebasis.hong.logistic import train_weights
from activebasis.hong.method import Hong
from activebasis.hong.relearn import PAPER_WINDOW, break_even
from activebasis.learning.colour import choose_colour
from activebasis.learning.training_set import TrainingSet
from activebasis.maps.layer import TOP
from activebasis.maps.pool import deform
from activebasis.parallel import each
from activebasis.reading.pages import Page, resized
from activebasis.settings import Settings
from activebasis.strokes.background import weight_table
from activebasis.strokes.gabor import filter_radius, stroke_layer
from activebasis.strokes.scene import Scene
from activebasis.templates.sketch import Sketch
from activebasis.templates.strokes import sketch_strokes
from activebasis.templates.template import Template

Method = Literal["likelihood", "least-squares"]
MARGIN = 0.75
"""Filter radii that strokes keep from the border, where padding makes streaks in every image."""


def learn_aligned_template(
    pages: Sequence[Page], negatives: Sequence[Page], method: Method, settings: Settings
) -> Hong:
    """Return one template, whose box is the pages' median one. Every page is stretched to it."""
    require(method in SKETCHERS, f"method must be one of {', '.join(SKETCHERS)}")
    height, width = np.median(each(attrgetter("shape"), pages), axis=0).tolist()
    zoom = (settings.learning.window or PAPER_WINDOW) / max(width, height)
    # Odd sides put the box's centre on a pixel.
    sides = tuple(int(side * zoom / 2) * 2 + 1 for side in (width, height))
    colour = choose_colour(settings, [])
    training = TrainingSet(each(partial(_stretched, sides=sides), pages), settings, colour)
    strokes = SKETCHERS[method](training, _inside(settings, sides))
    if strokes is None:
        raise InputError(f"{pages[0]} and the other images share no strokes")
    threshold = break_even(strokes, settings)
    template = Template(strokes, zoom, width, height, settings.search.scales, threshold)
    dictionary = Hong((template,), settings, colour)
    if not negatives:
        return dictionary
    positives = _strengths(training, np.c_[strokes.channel, strokes.dy, strokes.dx].astype(int))
    return train_weights(dictionary, positives, TrainingSet(negatives, settings, colour))


def _inside(settings: Settings, sides: tuple[int, ...]) -> Array:
    """Return (channel, row, column): where a stroke lies clear of the border."""
    x, y = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in sides)
    margins = [MARGIN * filter_radius(scale) for scale in settings.strokes.scales]
    margin = np.repeat(margins, stroke_layer(settings.strokes).turns)
    inside: Array = np.minimum.outer(y, x) >= margin[:, None, None]
    return inside


def _by_likelihood(training: TrainingSet, allowed: Array) -> Sketch | None:
    return sketch_strokes(np.stack(training.map(_codes), axis=-1), training.settings, allowed)


def _by_least_squares(training: TrainingSet, allowed: Array) -> Sketch | None:
    """Pick by (2.5). That gives no λ, so each stroke gets its likeliest, to be searched with."""
    settings, planes = training.settings, training.map(_plane)
    picks = least_squares_sketch(planes, settings.strokes, settings.sketch.strokes, allowed)
    if not len(picks):
        return None
    table = weight_table(settings.strokes.background, settings.strokes.saturation)
    means = _strengths(training, picks).mean(0) * settings.strokes.saturation
    weight, log_z = np.array([table.fit(mean, settings.sketch.max_weight) for mean in means]).T
    channel, dy, dx = picks.T
    return Sketch(channel, 1.0 * dy, 1.0 * dx, weight, log_z) if weight.any() else None


SKETCHERS = {"likelihood": _by_likelihood, "least-squares": _by_least_squares}


def _strengths(training: TrainingSet, strokes: Array) -> Array:
    """Return (page, stroke): pooled responses, from 0 to 1, to rows of channel, dy and dx."""
    stacks, moves = training.map(_codes), stroke_layer(training.settings.strokes).moves
    placed = strokes[None] + (0, stacks[0].shape[1] // 2, stacks[0].shape[2] // 2)
    strengths: Array = np.vstack([deform(codes, moves, placed)[0] for codes in stacks]) / TOP
    return strengths


def _stretched(page: Page, sides: tuple[int, ...]) -> Page:
    return replace(page, source=resized(page.read(), *sides))


def _codes(scene: Scene) -> Array:
    return scene.level(1.0).stack.codes


def _plane(scene: Scene) -> Array:
    return scene.plane(1.0)[0]
