"""The way in to every kind of learning."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.errors import InputError, require
from activebasis.learning.colour import choose_colour
from activebasis.learning.discovery.discover import discover
from activebasis.learning.discovery.reduction import enlarged, reductions
from activebasis.learning.examples.example import Example
from activebasis.learning.examples.labels import Labels
from activebasis.learning.examples.points import boxed, crops_of
from activebasis.learning.examples.supervised import learn_from_examples
from activebasis.learning.hong.em import learn_by_em
from activebasis.learning.teaching.lessons import Lesson
from activebasis.learning.teaching.teach import teach
from activebasis.learning.training_set import TrainingSet
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page, one_page
from activebasis.settings import Settings
from activebasis.templates.template import Dictionary

MOST_PAGES = 16
"""With outlines or examples. More pages would add time, and no more patches to learn from."""


def learn_dictionary(
    pages: Sequence[Page],
    *,
    size: float | None = None,
    templates: int | None = None,
    settings: Settings,
    seed: int = 0,
) -> Dictionary:
    """Return the templates of what recurs in some pages; none, if nothing does."""
    rng = np.random.default_rng(seed)
    _require_room(pages, (size or settings.learning.window or 0) * min(settings.search.scales))
    if settings.learning.start == "patches":
        training = TrainingSet(pages, settings, choose_colour(settings, []))
        return learn_by_em(training, templates, size, rng)
    for views, factor in reductions(evenly(pages), size):
        training = TrainingSet(
            views, settings, choose_colour(settings, [view.read() for view in views])
        )
        if found := discover(training, size and size / factor, templates):
            return Dictionary(tuple(enlarged(t, factor) for t in found), settings, training.colour)
    return Dictionary((), settings)


def learn_from_lessons(
    pages: Sequence[Page], lessons: Sequence[Lesson], settings: Settings
) -> Dictionary:
    """Return the templates of some examples, taught any labels and any refusing clicks."""
    examples = [boxed(one) for one in lessons if isinstance(one, Example) and _starts(one)]
    rest = [one for one in lessons if not (isinstance(one, Example) and _starts(one))]
    labels = [one for one in rest if isinstance(one, Labels)]
    if labels and all(example.negative for example in examples):
        crops = [crop for own in labels[:MOST_PAGES] for crop in crops_of(own)]
        dictionary = teach(Dictionary((), settings, choose_colour(settings, crops)), lessons)
        require(dictionary.templates, f"{labels[0].page}: the labels mark no object to learn from")
        return dictionary
    dictionary = learn_from_examples(evenly(pages), examples, settings)
    seen = {fingerprint(page.read()) for page in {one_page(e.image) for e in examples}}
    return teach(replace(dictionary, examples_seen=tuple(sorted(seen))), rest)


def _starts(example: Example) -> bool:
    """Return whether an example can be learned from before there is a template."""
    return example.point is None or not example.negative


def _require_room(pages: Sequence[Page], size: float) -> None:
    if not any(max(page.shape) >= size for page in pages):
        rows, columns = pages[0].shape
        raise InputError(
            f"{pages[0]}: at {columns}x{rows} pixels, the image is smaller than the template"
        )


def evenly(pages: Sequence[Page]) -> Sequence[Page]:
    """Return as many pages as a template can learn from, spread over all."""
    return [pages[int(i)] for i in np.linspace(0, len(pages) - 1, min(len(pages), MOST_PAGES))]
