"""Telling apart rigid shapes that one template finds equally well, such as discs and hexagons.

Strokes may move, so they tolerate small differences in shape. Compared at a finer resolution, such
objects cluster into groups of near copies.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.fitting import PATCH_MARGIN, PageMatches, patches_of
from activebasis.learning.patches import by_page, chosen
from activebasis.learning.training_set import TrainingSet
from activebasis.search.candidates import Candidates
from activebasis.templates.patch import ring_points, standardised
from activebasis.templates.template import Template

RINGS, TURNS = 24, 120
"""The polar grid on which objects are compared, twice as fine as a search's."""
MOST_COMPARED = 60
LEAST_GROUP, MOST_GROUPS, SURE = 3, 6, 0.3
"""The fewest members of a group, the most groups, and the least score of a match to be compared."""
COPIES, ALIKE = 0.96, 0.8
"""The correlation from which objects are copies of each other; and the similarity to the template
without which it is not worth looking for copies."""
APART, VISIBLE = 2.5, 0.022
"""Two groups are distinct if the misfit between them is APART times that within them, and greater
by VISIBLE, as for a disc and a hexagon. Lighting and printing cause smaller differences."""
SAMPLING = 0.001
"""The misfit that the pixel grid alone leaves between copies."""


def lookalikes(
    training: TrainingSet, template: Template, found: Sequence[Candidates]
) -> list[Array]:
    """Return which matches, on each page, lie in other groups of copies than the template's own."""
    every, placed = Candidates.join(found), [own.matches for own in found]
    compared, other = np.zeros((2, len(every)), bool)
    compared[np.argsort(-every.matches.score, kind="stable")[:MOST_COMPARED]] = True
    compared &= every.matches.score > SURE
    similarity = every.cues["similarity"][compared]
    if np.sum(similarity > ALIKE) >= LEAST_GROUP and compared.sum() >= 2 * LEAST_GROUP:
        groups = _groups_of_copies(_compare_all(training, template, chosen(placed, compared)))
        other[compared] = ~max(groups, key=lambda group: np.median(similarity[group]))
    return by_page(other, placed)


def _groups_of_copies(misfit: Array) -> list[Array]:
    """Return the members of each group, in the finest division into distinct groups of copies."""
    # A group's head is the object with the nearest neighbours.
    closeness = np.sort(misfit)[:, LEAST_GROUP - 1] + SAMPLING
    heads = [closeness.argmin()]
    finest = [np.ones(len(misfit), bool)]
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
            finest = groups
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
    correlation = np.fft.irfft(np.einsum("arf,brf->abf", waves.conj(), waves, optimize=True))
    own = correlation[..., 0].diagonal()
    return np.asarray((own + own[:, None]) / 2 - correlation.max(2))
