"""Hong et al.'s unsupervised algorithm: encode and relearn, from random patches (§3.3)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.arrays import Array
from activebasis.hong.bic import adjusted_bic, penalised_likelihood
from activebasis.hong.encode import encode_roughly
from activebasis.hong.method import Hong
from activebasis.learning.colour import choose_colour
from activebasis.learning.patches import best_of_each, crops_by_template, sample_of_each
from activebasis.learning.training_set import TrainingSet, require_room
from activebasis.parallel import each_thread
from activebasis.progress import steps
from activebasis.reading.pages import Page
from activebasis.search.matches import Matches
from activebasis.search.poses import scanned_angles
from activebasis.settings import Settings
from activebasis.templates.sketch import Sketch
from activebasis.templates.strokes import sketch_strokes
from activebasis.templates.template import Template, Trial

PAPER_WINDOW = 100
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
    window = learning.window or PAPER_WINDOW
    sizes = (size,) if size else learning.sizes or (window,)
    if count and len(sizes) == 1:
        return _likeliest(training, blank_dictionary(training, count, sizes[0]), rng)
    tried = [pair for side in sizes for pair in _trials(training, count, side, rng)]
    _, best = max(tried, key=lambda pair: pair[0].bic_per_pixel)
    return replace(best, trials=tuple(trial for trial, _ in tried))


def _trials(
    training: TrainingSet, count: int | None, size: float, rng: np.random.Generator
) -> Iterator[tuple[Trial, Hong]]:
    """Yield the dictionaries of one size. The BIC is per pixel of the images as they are zoomed."""
    curve, shapes = [], np.array(training.shapes)
    for number in [count] if count else range(1, MOST_TRIED + 1):
        blank = blank_dictionary(training, number, size)
        dictionary = _likeliest(training, blank, rng)
        curve.append(adjusted_bic(dictionary, encode_album(training, dictionary), shapes))
        pixels = float(shapes.prod(1).sum() * blank.templates[0].zoom ** 2)
        yield Trial(float(size), number, curve[-1], curve[-1] / pixels), dictionary
        if number >= FEWEST_TRIED and curve[-1] <= max(curve[:-1], default=0):
            return


def _likeliest(training: TrainingSet, blank: Hong, rng: np.random.Generator) -> Hong:
    """Return the likeliest (3.7) of the dictionaries learned from several random starts."""
    restarts, shapes = blank.settings.learning.restarts, np.array(training.shapes)
    starts = (random_patches(blank, shapes, rng) for _ in range(restarts))
    results = [iterate(training, blank, patches) for patches in starts]
    if len(results) == 1:
        return results[0]
    return max(results, key=lambda d: penalised_likelihood(d, encode_album(training, d)))


def iterate(training: TrainingSet, blank: Hong, patches: Sequence[Matches]) -> Hong:
    """Sketch templates from some patches, then alternate encoding and relearning."""
    learning = blank.settings.learning
    dictionary = relearn(training, blank, patches, prune=False)
    for done in steps("Learning", range(learning.iterations)):
        # The first templates match nothing well, so they are made to cover everything.
        encodings = encode_album(training, dictionary, min_score=None if done else 0)
        remembered = (replace(t, history=(*t.history, t.strokes)) for t in dictionary.templates)
        dictionary = replace(dictionary, templates=tuple(remembered))
        prune = learning.prune and done == learning.iterations - 1
        # The paper uses all patches. Once they all pay nγ, the best alone would overstate every λ.
        choose = sample_of_each if done and blank.settings.sketch.sampled else best_of_each
        dictionary = relearn(
            training, dictionary, encodings, learning.min_patches, prune=prune, choose=choose
        )
    return dictionary


def encode_album(
    training: TrainingSet, dictionary: Hong, min_score: float | None = None
) -> list[Matches]:
    """Return each page's matches (step I)."""
    return training.map(partial(encode_roughly, dictionary=dictionary, min_score=min_score))


def relearn(
    training: TrainingSet,
    dictionary: Hong,
    encodings: Sequence[Matches],
    min_patches: int = 1,
    *,
    prune: bool,
    choose: Callable[[Sequence[Matches], int], list[Matches]] = best_of_each,
) -> Hong:
    """Return each template sketched anew from its patches (step II), unless it has too few."""
    settings = dictionary.settings
    used = np.bincount(Matches.join(encodings).template)
    chosen = choose(encodings, settings.sketch.crops)
    crops = crops_by_template(
        training, dictionary, chosen, settings.learning.window or PAPER_WINDOW
    )
    kept = [index for index in crops if used[index] >= min_patches]
    sketches = each_thread(lambda i: sketch_strokes(crops.pop(i), settings, prune=prune), kept)
    learned = [(dictionary.templates[i], s) for i, s in zip(kept, sketches, strict=True) if s]
    templates = tuple(
        replace(old, strokes=strokes, threshold=break_even(strokes, settings), kind=f"shape-{i}")
        for i, (old, strokes) in enumerate(learned)
    )
    return replace(dictionary, templates=templates)


def break_even(strokes: Sketch, settings: Settings) -> float:
    """Return the score at which the log-likelihood ratio just pays nγ (step I.3)."""
    cost = (strokes.log_z + settings.sketch.min_gain).sum()
    return float(np.clip(cost / (strokes.weight.sum() * settings.strokes.saturation), 0, 1))


def blank_dictionary(training: TrainingSet, count: int, size: float) -> Hong:
    """Return templates whose window is `size` pixels of the input, with no shape yet."""
    zoom, side = (training.settings.learning.window or PAPER_WINDOW) / size, float(size)
    template = Template(Sketch.blank(), zoom, side, side, training.settings.search.scales)
    return Hong((template,) * count, training.settings, training.colour)


def random_patches(blank: Hong, shapes: Array, rng: np.random.Generator) -> list[Matches]:
    """Return, for each page, its share of patches at random places and angles."""
    owner = np.repeat(np.arange(len(blank.templates)), blank.settings.sketch.crops)
    page, template = rng.integers(len(shapes), size=len(owner)), blank.templates[0]
    angle = rng.choice(scanned_angles(template, blank.settings.search), len(owner))
    inset = np.minimum(template.size / 2, shapes[page] / 2)
    y, x = (inset + rng.random(inset.shape) * (shapes[page] - 2 * inset)).T
    patches = Matches.at(x, y, template=owner, angle=angle)
    return [patches[page == index] for index in range(len(shapes))]
