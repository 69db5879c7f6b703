"""Hong et al.'s unsupervised algorithm: encode and relearn, for each size of dictionary (§3.3)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.hong.bic import adjusted_bic, penalised_likelihood
from activebasis.hong.encode import encode_roughly
from activebasis.hong.method import Hong
from activebasis.hong.relearn import PAPER_WINDOW, relearn, remembered
from activebasis.hong.start import starts
from activebasis.learning.colour import choose_colour
from activebasis.learning.patches import best_of_each, sample_of_each
from activebasis.learning.training_set import TrainingSet, require_room
from activebasis.method import Method
from activebasis.progress import steps
from activebasis.reading.pages import Page
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.templates.template import Trial

FEWEST_TRIED, MOST_TRIED = 4, 12
"""Numbers of templates: the four of Fig. 8 are always tried, and more while the BIC rises."""


def learn_by_em(
    pages: Sequence[Page], size: float | None, count: int | None, settings: Settings, seed: int
) -> Hong:
    """Return `count` templates of `size` pixels; the adjusted BIC chooses what is None (§4.1).

    The size is chosen among `settings.learning.sizes`, and is the window's if there are none.
    """
    require_room(pages, size, settings)
    training = TrainingSet(pages, settings, choose_colour(settings, []))
    learning, rng = settings.learning, np.random.default_rng(seed)
    sizes = (size,) if size else learning.sizes or (learning.window or PAPER_WINDOW,)
    if count and len(sizes) == 1:
        return next(_dictionaries(training, [count], sizes[0], rng))
    counts = [count] if count else range(1, MOST_TRIED + 1)
    tried = [pair for side in sizes for pair in _trials(training, counts, side, rng)]
    _, best = max(tried, key=lambda pair: pair[0].bic_per_pixel)
    return replace(best, trials=tuple(trial for trial, _ in tried))


def iterate(training: TrainingSet, dictionary: Hong) -> Hong:
    """Alternate encoding (step I) and relearning (step II)."""
    learning, sampled = dictionary.settings.learning, dictionary.settings.sketch.sampled
    for done in steps("Learning", range(learning.iterations)):
        # Templates of mixed patches match nothing well, so the first round has no threshold.
        encodings = encode_pages(training, dictionary, None if done or learning.seeds else 0)
        dictionary = remembered(dictionary)
        prune = learning.prune and done == learning.iterations - 1
        # The paper uses all patches. A sample stands for them; the best would overstate every λ.
        choose = sample_of_each if done and sampled else best_of_each
        dictionary = relearn(
            training, dictionary, encodings, learning.min_patches, prune=prune, choose=choose
        )
    return dictionary


def encode_pages(
    training: TrainingSet, dictionary: Hong, min_score: float | None = None
) -> list[Matches]:
    """Return each page's matches."""
    return training.map(partial(encode_roughly, dictionary=dictionary, min_score=min_score))


def combined(dictionaries: Sequence[Method]) -> Method:
    """Return as one the dictionaries of several resolutions, as §4.1 suggests."""
    every = (template for own in dictionaries for template in own.templates)
    templates = tuple(replace(one, kind=f"shape-{i}") for i, one in enumerate(every))
    trials = tuple(trial for own in dictionaries for trial in own.trials)
    return replace(dictionaries[0], templates=templates, trials=trials)


def _trials(
    training: TrainingSet, counts: Sequence[int], size: float, rng: np.random.Generator
) -> Iterator[tuple[Trial, Hong]]:
    """Yield the dictionaries of one size. The BIC is per pixel of the images as they are zoomed."""
    curve, shapes = [], np.array(training.shapes)
    zoom = (training.settings.learning.window or PAPER_WINDOW) / size
    pixels = float(shapes.prod(1).sum() * zoom**2)
    for count, dictionary in zip(counts, _dictionaries(training, counts, size, rng), strict=True):
        curve.append(adjusted_bic(dictionary, encode_pages(training, dictionary), shapes))
        yield Trial(float(size), count, curve[-1], curve[-1] / pixels), dictionary
        if count >= FEWEST_TRIED and curve[-1] <= max(curve[:-1], default=0):
            return


def _dictionaries(
    training: TrainingSet, counts: Sequence[int], size: float, rng: np.random.Generator
) -> Iterator[Hong]:
    """Yield, for each number of templates, the likeliest (3.7) result of several starts."""
    runs = [starts(training, counts, size, rng) for _ in range(training.settings.learning.restarts)]
    for rivals in zip(*runs, strict=True):
        learned = [iterate(training, start) for start in rivals]
        if len(learned) > 1:
            learned.sort(key=lambda d: -penalised_likelihood(d, encode_pages(training, d)))
        yield learned[0]
