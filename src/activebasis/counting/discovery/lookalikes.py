"""Telling apart rigid shapes that one template finds equally well, such as discs and hexagons.

Strokes may move, so they tolerate small differences in shape. Compared at a finer resolution, such
objects cluster into groups of near copies.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from activebasis.arrays import Array
from activebasis.counting.discovery.hypothesis import Hypothesis, relearned, seeded
from activebasis.counting.discovery.kinds import Kind
from activebasis.counting.discovery.objective import shares_left
from activebasis.counting.discovery.seeds import Seeds
from activebasis.learning.fitting import PATCH_MARGIN, PageMatches, patches_of
from activebasis.learning.patches import best_of_each, chosen
from activebasis.learning.training_set import TrainingSet
from activebasis.search.candidates import Candidates
from activebasis.search.matches import Matches
from activebasis.templates.patch import ring_points, standardised
from activebasis.templates.template import Template

RINGS, TURNS = 24, 120
"""The polar grid on which objects are compared, twice as fine as a search's."""
MOST_COMPARED = 60
LEAST_GROUP, MOST_GROUPS, SURE = 3, 6, 0.3
"""The fewest members of a group, the most groups, and the least score of a match to be compared."""
COPIES = 0.96
"""The correlation from which objects are copies of each other."""
APART, VISIBLE = 2.5, 0.022
"""Two groups are distinct if the misfit between them is APART times that within them, and greater
by VISIBLE, as for a disc and a hexagon. Lighting and printing cause smaller differences."""
TOLD = 1.5
"""A group becomes a kind only if other groups' templates misfit it this many times more than its
own."""
SAMPLING = 0.001
"""The misfit that the pixel grid alone leaves between copies."""


def told_apart(training: TrainingSet, seeds: Seeds, kinds: Sequence[Kind]) -> list[Kind]:
    """Return the kinds, with each template that holds several groups of copies split."""
    every, result = [one for kind in kinds for one in kind], []
    for kind in kinds:
        others = [one for one in every if one not in kind]
        parts = _split(training, seeds, kind[0], shares_left(training, others, kind[0]))
        result += [[part] for part in parts] or [kind]
    return result


def _split(
    training: TrainingSet, seeds: Seeds, one: Hypothesis, shares: Sequence[Array]
) -> list[Hypothesis]:
    """Return a hypothesis for each group of some matches; none, if they are one group."""
    pages = zip(one.found, shares, strict=True)
    sure = [own.matches[own.matches.score * share > SURE] for own, share in pages]
    placed = best_of_each(sure, MOST_COMPARED)
    if sum(map(len, placed)) < 2 * LEAST_GROUP:
        return []
    size = one.template.equivalent_size
    heads, groups = _groups_of_copies(_compare_all(training, one.template, placed))
    every, parts = Matches.join(placed), list[Hypothesis]()
    numbers = np.repeat(np.arange(len(placed)), [len(own) for own in placed])
    for head, group in sorted(zip(heads, groups, strict=True), key=lambda pair: -pair[1].sum()):
        seed = seeds.at(numbers[head], every.centres[head], every.scale[head] * size)
        if seed is None:
            continue
        members, lone = chosen(placed, group), seeded(training, seeds, seed)
        pairs = zip(lone.found, members, strict=True)
        shares = [np.asarray(_lying_near(own, kept, size).any(1), float) for own, kept in pairs]
        part = relearned(training, seeds, lone, shares, training.settings.sketch.crops)
        if all(_misfit(other, members) > TOLD * _misfit(part, members) for other in parts):
            parts.append(part)
    return parts if len(parts) > 1 else []


def _misfit(one: Hypothesis, objects: PageMatches) -> float:
    """Return the usual misfit of a hypothesis to some objects, as a search would see it."""
    fits = []
    for own, wanted in zip(one.found, objects, strict=True):
        near = _lying_near(own, wanted, one.template.equivalent_size)
        fits.append((near * own.cues["similarity"][:, None]).max(0, initial=0))
    return float(1 - np.median(np.concatenate(fits)))


def _lying_near(found: Candidates, objects: Matches, size: float) -> Array:
    gaps = np.linalg.norm(found.matches.centres[:, None] - objects.centres, axis=2)
    return np.asarray(gaps < size / 2)


def _groups_of_copies(misfit: Array) -> tuple[list[np.intp], list[Array]]:
    """Return the heads and the members of the finest division into distinct groups of copies."""
    # A group's head is the object with the nearest neighbours.
    closeness = np.sort(misfit)[:, LEAST_GROUP - 1] + SAMPLING
    heads = [closeness.argmin()]
    finest: tuple[list[np.intp], list[Array]] = [], []
    while len(heads) < MOST_GROUPS:
        heads = [*heads, (misfit[heads].min(0) / closeness).argmax()]
        groups = [misfit[heads].argmin(0) == number for number in range(len(heads))]
        if min(map(np.sum, groups)) < LEAST_GROUP:
            break
        spreads = sorted(_spread(misfit[np.ix_(own, own)]) for own in groups)
        # Beside two groups of copies the rest may be loose, as the template cannot align them.
        within = spreads[1]
        between = min(np.median(misfit[np.ix_(*pair)]) for pair in combinations(groups, 2))
        if 1 - within >= COPIES and between >= max(APART * within, within + VISIBLE):
            finest = heads, groups
    return finest


def _spread(misfit: Array) -> float:
    """Return the misfit within a group, which a few badly aligned members do not raise."""
    to_others = np.sort(misfit)[:, 1:]
    return float(np.median(np.median(to_others, axis=1)))


def _compare_all(training: TrainingSet, template: Template, placed: PageMatches) -> Array:
    """Return (match, match): the least misfit of each pair over all rotations."""
    radii = np.linspace(0, 0.65 * template.size, RINGS + 1)[1:]
    points, shares = ring_points(radii, TURNS), np.repeat(radii / radii.sum() / TURNS, TURNS)
    # Mask out neighbours, or the objects of a lattice would cluster by their place in it.
    shares = shares * (template.beyond(points) < PATCH_MARGIN / 2)
    shares /= shares.sum()
    # All from the finest octave, or those read from a more blurred one would form a group.
    values, _ = patches_of(training, placed, points, spacing=0.1)
    # By lightness alone, as one shape in several colours is one kind.
    unit = standardised(values[:, :1], shares)[0] * shares**0.5
    waves = np.fft.rfft(unit.reshape(len(unit), -1, TURNS))
    # Drop each ring's mean, in which blur makes small discs differ from large ones.
    waves[..., 0] = 0
    correlation = np.fft.irfft(np.einsum("arf,brf->abf", waves.conj(), waves))
    own = correlation[..., 0].diagonal()
    return np.asarray((own + own[:, None]) / 2 - correlation.max(2))
