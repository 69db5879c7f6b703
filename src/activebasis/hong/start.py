"""The dictionaries that learning starts from (Hong et al., §3.3)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.hong.bic import penalised_likelihood
from activebasis.hong.encode import Encoding, merged, pursue, rough_candidates
from activebasis.hong.method import Hong
from activebasis.hong.relearn import PAPER_WINDOW, relearn, remembered
from activebasis.learning.greedy import draw_places
from activebasis.learning.patches import best_of_each
from activebasis.learning.training_set import TrainingSet
from activebasis.maps.layer import TOP
from activebasis.search.found import joined
from activebasis.search.matches import Matches
from activebasis.search.poses import scanned_angles
from activebasis.strokes.scene import Scene
from activebasis.templates.sketch import Sketch
from activebasis.templates.template import Template

FIRST_PATCHES = 3
"""A seed is first relearned from this many matches, however weak, to average away its
neighbours."""
CELL = 4
"""Working pixels between the places at which a seed may be cut."""

Encoded = tuple[Hong, list[Encoding]]
"""A dictionary and its encoding of each page."""


def starts(
    training: TrainingSet, counts: Sequence[int], size: float, rng: np.random.Generator
) -> Iterator[Hong]:
    """Yield a dictionary for each of some rising numbers of templates, of `size` input pixels."""
    settings, side = training.settings, float(size)
    zoom = (settings.learning.window or PAPER_WINDOW) / size
    template = Template(Sketch.blank(), zoom, side, side, settings.search.scales)
    one = Hong((template,), settings, training.colour)
    if settings.learning.seeds:
        grown = islice(seeded(training, one, rng), counts[-1])
        yield from (own for count, own in enumerate(grown, 1) if count in counts)
        return
    for count in counts:
        blank = replace(one, templates=(template,) * count)
        patches = random_patches(blank, np.array(training.shapes), rng)
        yield relearn(training, blank, patches, prune=False)


def seeded(training: TrainingSet, blank: Hong, rng: np.random.Generator) -> Iterator[Hong]:
    """Yield ever larger dictionaries: each gains the best of some seeds, if any wins a match.

    Started together from random patches, two templates often learn one shape and miss another.
    """
    frozen: Encoded = replace(blank, templates=()), [joined([], blank)] * len(training)
    edges = training.map(partial(_edges, zoom=blank.templates[0].zoom))
    # Seeds compete at one scale, which is enough to rank them. Most of their time goes to scans.
    scales = blank.templates[0].scales
    narrow = _with_last_scales(blank, (sorted(scales)[len(scales) // 2],))
    while True:
        patches = _unexplained(edges, frozen[1], blank, rng)
        seeds = (relearn(training, narrow, patch, prune=False) for patch in patches)
        firsts = (_beside(training, frozen, seed, min_score=0) for seed in seeds)
        rivals = (_relearned(training, frozen, one, FIRST_PATCHES) for one in filter(None, firsts))
        if best := max(filter(None, rivals), key=_likelihood, default=None):
            best = _with_last_scales(best[0], scales), best[1]
            frozen = _relearned(training, frozen, best, blank.settings.sketch.crops) or best
        yield frozen[0]


def random_patches(blank: Hong, shapes: Array, rng: np.random.Generator) -> list[Matches]:
    """Return, for each page, its share of patches at random places and angles."""
    owner = np.repeat(np.arange(len(blank.templates)), blank.settings.sketch.crops)
    page, template = rng.integers(len(shapes), size=len(owner)), blank.templates[0]
    angle = rng.choice(scanned_angles(template, blank.settings.search), len(owner))
    inset = np.minimum(template.size / 2, shapes[page] / 2)
    y, x = (inset + rng.random(inset.shape) * (shapes[page] - 2 * inset)).T
    patches = Matches.at(x, y, template=owner, angle=angle)
    return [patches[page == index] for index in range(len(shapes))]


def _with_last_scales(dictionary: Hong, scales: tuple[float, ...]) -> Hong:
    *earlier, last = dictionary.templates
    return replace(dictionary, templates=(*earlier, replace(last, scales=scales)))


def _likelihood(encoded: Encoded) -> float:
    dictionary, encodings = encoded
    return penalised_likelihood(dictionary, [matches for matches, _ in encodings])


def _beside(
    training: TrainingSet, frozen: Encoded, seed: Hong, min_score: float | None = None
) -> Encoded | None:
    """Return the frozen templates and a seed, if it wins any place from their matches."""
    if not seed.templates:
        return None
    (dictionary, encodings), number = frozen, len(frozen[0].templates)
    both = replace(dictionary, templates=dictionary.templates + seed.templates)
    floors = np.r_[dictionary.thresholds, seed.thresholds if min_score is None else min_score]
    found = training.map(partial(rough_candidates, dictionary=seed, floors=floors[number:]))
    pursued = [
        _compete(old, (replace(new, template=new.template + number), bars), both, floors)
        for old, (new, bars) in zip(encodings, found, strict=True)
    ]
    return (both, pursued) if any(number in matches.template for matches, _ in pursued) else None


def _relearned(training: TrainingSet, frozen: Encoded, rival: Encoded, most: int) -> Encoded | None:
    """Sketch a rival's seed anew from the best places that it won, and let it compete again."""
    (both, pursued), number = rival, len(frozen[0].templates)
    seed = remembered(replace(both, templates=both.templates[number:]))
    won = [replace(m, template=m.template - number)[m.template == number] for m, _ in pursued]
    return _beside(training, frozen, relearn(training, seed, best_of_each(won, most), prune=False))


def _compete(old: Encoding, new: Encoding, dictionary: Hong, floors: Array) -> Encoding:
    matches, strokes = merged([old, new], dictionary)
    rows, picked = pursue(matches, strokes, dictionary, floors)
    return picked, strokes[rows]


def _edges(scene: Scene, zoom: float) -> Array:
    """Return a coarse map of the strongest response, raised to a power so only edges count."""
    return np.asarray((scene.level(zoom).stack.codes[:, ::CELL, ::CELL].max(0) / TOP) ** 4)


def _unexplained(
    edges: Sequence[Array], encodings: Sequence[Encoding], blank: Hong, rng: np.random.Generator
) -> Iterator[list[Matches]]:
    """Yield single patches, drawn where there are many edges that no match fits well."""
    (template,), odds = blank.templates, []
    cells = template.zoom / CELL
    for own, (matches, strokes) in zip(edges, encodings, strict=True):
        misfit = np.ones_like(own)
        for score, bars in zip(matches.score[::-1].tolist(), strokes[::-1], strict=True):
            for x, y, _, length, _ in (bars[bars[:, 4] > 0.5] * cells).tolist():
                cv2.circle(misfit, (round(x), round(y)), round(length), 1 - score, cv2.FILLED)
        # The power draws the window's centre to the middle of an object.
        odds.append(cv2.GaussianBlur(own * misfit, (0, 0), template.size * cells / 5) ** 3)
    for page, row, column in draw_places(odds, blank.settings.learning.seeds, rng):
        y, x = np.multiply((row, column), 1 / cells)
        yield [Matches.at([x], [y])[: int(index == page)] for index in range(len(odds))]
