"""The way in to every kind of learning."""

from collections.abc import Sequence

import numpy as np

from activebasis.errors import InputError
from activebasis.learning.colour import choose_colour
from activebasis.learning.discovery.discover import discover
from activebasis.learning.discovery.reduction import enlarged, reductions
from activebasis.learning.examples.example import Example
from activebasis.learning.examples.supervised import learn_from_examples
from activebasis.learning.hong.em import learn_by_em
from activebasis.learning.training_set import TrainingSet
from activebasis.reading.pages import Page
from activebasis.settings import Settings
from activebasis.templates.template import Dictionary

MOST_PAGES = 16
"""With outlines or examples. More pages would add time, and no more patches to learn from."""


def learn_dictionary(
    pages: Sequence[Page],
    *,
    size: float | None = None,
    templates: int | None = None,
    examples: Sequence[Example] = (),
    settings: Settings,
    seed: int = 0,
) -> Dictionary:
    """Return the templates of what recurs in some pages; none, if nothing does."""
    rng = np.random.default_rng(seed)
    if examples:
        return learn_from_examples(evenly(pages), examples, settings, rng)
    _require_room(pages, (size or settings.learning.window or 0) * min(settings.search.scales))
    if settings.learning.start == "patches":
        training = TrainingSet(pages, settings, choose_colour(settings, []))
        return learn_by_em(training, templates, size, rng)
    for views, factor in reductions(evenly(pages), size):
        training = TrainingSet(
            views, settings, choose_colour(settings, [view.read() for view in views])
        )
        if found := discover(training, size and size / factor, templates, rng):
            return Dictionary(tuple(enlarged(t, factor) for t in found), settings, training.colour)
    return Dictionary((), settings)


def _require_room(pages: Sequence[Page], size: float) -> None:
    if not any(max(page.shape) >= size for page in pages):
        rows, columns = pages[0].shape
        raise InputError(
            f"{pages[0]}: at {columns}x{rows} pixels, the image is smaller than the template"
        )


def evenly(pages: Sequence[Page]) -> Sequence[Page]:
    """Return as many pages as a template can learn from, spread over all."""
    return [pages[int(i)] for i in np.linspace(0, len(pages) - 1, min(len(pages), MOST_PAGES))]
