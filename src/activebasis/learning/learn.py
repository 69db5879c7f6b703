"""The way in to every kind of learning."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.images import Page
from activebasis.learning.album import Album
from activebasis.learning.em import learn_by_em
from activebasis.learning.examples import Example
from activebasis.search.find import scales_between
from activebasis.settings import Settings
from activebasis.templates.template import GRAY, Dictionary


def learn_dictionary(
    pages: Sequence[Page],
    *,
    size: float | None = None,
    templates: int | None = None,
    examples: Sequence[Example] = (),
    settings: Settings,
    seed: int = 0,
    angles: tuple[float, float] | None = None,
    scales: tuple[float, float] | None = None,
) -> Dictionary:
    """Return the templates of what recurs in some pages; none, if nothing does."""
    search = replace(
        settings.search,
        angles=angles or settings.search.angles,
        scales=scales_between(*scales) if scales else settings.search.scales,
    )
    settings, rng = replace(settings, search=search), np.random.default_rng(seed)
    return learn_by_em(Album(pages, settings, GRAY), templates, size, rng)
