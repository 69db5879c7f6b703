"""Entry points for learning a counting model: with no hints, or from examples and labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.counting.discovery.discover import discover
from activebasis.counting.discovery.reduction import enlarged, reductions
from activebasis.counting.method import Counting
from activebasis.counting.supervised import learn_from_examples
from activebasis.errors import require
from activebasis.learning.colour import choose_colour
from activebasis.learning.example import Example
from activebasis.learning.labels import Labels, Lesson
from activebasis.learning.points import boxed, excerpts_of
from activebasis.learning.training_set import TrainingSet, require_room, usual_tones
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page, one_page
from activebasis.settings import Settings

MOST_PAGES = 16
"""The most pages learned from. More would take longer and add no patches."""


def learn_what_recurs(
    pages: Sequence[Page], size: float | None, count: int | None, settings: Settings
) -> Counting:
    """Return the templates of what recurs in some pages; none, if nothing does."""
    require_room(pages, size, settings)
    pages = evenly(pages)
    for reduced, factor in reductions(pages, size):
        colour = choose_colour(settings, [page.read() for page in reduced])
        tones = usual_tones(reduced, colour)
        training = TrainingSet(reduced, settings, colour, tones)
        if found := discover(training, size and size / factor, count):
            templates = tuple(enlarged(template, factor) for template in found)
            # A search shrinks the image itself, and allows for the noise that this averages out.
            tones = replace(tones, noise=tones.noise * factor)
            return Counting(templates, settings, colour, tones=tones)
    return Counting((), settings)


def learn_from_lessons(
    pages: Sequence[Page], lessons: Sequence[Lesson], settings: Settings
) -> Counting:
    """Return the templates of some examples, taught any labels and any refusing clicks."""
    examples = [boxed(one) for one in lessons if isinstance(one, Example) and _starts(one)]
    rest = [one for one in lessons if not (isinstance(one, Example) and _starts(one))]
    labels = [one for one in rest if isinstance(one, Labels)]
    if labels and all(example.negative for example in examples):
        crops = [crop for own in labels[:MOST_PAGES] for crop in excerpts_of(own)]
        model = Counting((), settings, choose_colour(settings, crops)).teach(lessons)
        require(model.templates, f"{labels[0].page}: the labels mark no object to learn from")
        return model
    model = learn_from_examples(evenly(pages), examples, settings)
    seen = {fingerprint(page.read()) for page in {one_page(e.image) for e in examples}}
    return replace(model, examples_seen=tuple(sorted(seen))).teach(rest)


def _starts(example: Example) -> bool:
    """Return whether an example can be learned from before there is a template."""
    return example.point is None or not example.negative


def evenly(pages: Sequence[Page]) -> Sequence[Page]:
    """Return at most `MOST_PAGES` of the pages, evenly spaced."""
    return [pages[int(i)] for i in np.linspace(0, len(pages) - 1, min(len(pages), MOST_PAGES))]
