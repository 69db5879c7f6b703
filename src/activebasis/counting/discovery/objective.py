"""The objective that discovery maximises (after Hong et al., 3.7 and 3.8).

It sums the log-odds of the counted matches, weighted by size and with overlaps counted once, less a
cost for each template. Templates of parts, pairs and gaps gain little: their matches have low odds
of being whole objects, and so lose their overlaps.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from activebasis.arrays import Array
from activebasis.counting.discovery.hypothesis import Hypothesis
from activebasis.counting.discovery.seeds import Seeds
from activebasis.learning.fitting import alone, appearance_of
from activebasis.learning.training_set import TrainingSet
from activebasis.search.candidates import Candidates
from activebasis.search.explain import explain_away
from activebasis.search.found import lie_on
from activebasis.teaching.teachable import SHARED
from activebasis.templates.template import Dictionary

SURE = 3.0
"""The cap on a logit. Without it, a second template would gain by making confident matches
surer."""
CONTRAST = 0.2
"""Templates below this share of the range of tones are penalised: grain and compression artefacts
can look like faint objects."""
MATCH_CREDIT = (0.55, 0.25)
"""Added to each match's logit, since an uncertain count is better than none: for the first
template, and for later ones."""
RESIZED = 0.5
"""Logits that a match loses for each unit of log scale, to favour seeds of the objects' usual
size."""
FURTHER_COST = 0.04
"""The cost of each further template, as a share of the first one's gain."""


def objective(training: TrainingSet, members: Sequence[Hypothesis]) -> float:
    """Return a dictionary's objective, which is 0 for an empty one."""
    if not members:
        return 0.0
    sizes = np.array([one.template.equivalent_size for one in members])
    contrasts = np.array([appearance_of(one.template).patch.contrast for one in members])
    priors = np.log((contrasts / CONTRAST).clip(max=1)) / 2
    priors += [MATCH_CREDIT[bool(number)] for number in range(len(members))]
    gains, best = np.zeros((2, len(members)))
    for tables in zip(*(one.counted for one in members), strict=True):
        table = _joined(training, members, tables)
        owner = table.matches.template
        odds = (table.logits.clip(max=SURE) + table.cues["whole"].clip(max=SURE)) / 2
        odds += priors[owner] - RESIZED * np.abs(np.log(table.matches.scale))
        size = sizes[owner] * table.matches.scale
        worth = size * odds * _left(training, members, table, size * expit(odds))
        np.add.at(gains, owner, worth)
        np.maximum.at(best, owner, worth)
    # The best match is the seed itself, so it is subtracted. More places give more chance matches.
    places = sum(map(math.prod, training.shapes)) / sizes**2
    costs = best + sizes * np.log(places.clip(2))
    return float((gains - costs).sum() - FURTHER_COST * (len(members) - 1) * max(gains[0], 0))


def shares_left(
    training: TrainingSet, frozen: Sequence[Hypothesis], one: Hypothesis
) -> list[Array]:
    """Return the share of each match, on each page, that the frozen templates leave unexplained."""
    members, shares = [*frozen, one], []
    for tables in zip(*(other.counted for other in frozen), one.found, strict=True):
        table = _joined(training, members, tables)
        is_own = table.matches.template == len(frozen)
        shares.append(_left(training, members, table, 2.0 - is_own)[is_own])
    return shares


def unexplained(training: TrainingSet, members: Sequence[Hypothesis], seeds: Seeds) -> Array:
    """Return whether each seed lies outside all that would be counted."""
    free = np.ones(len(seeds.pages), bool)
    for one in members:
        dictionary = alone(training, one.template)
        for page, own in enumerate(one.counted):
            rows = seeds.pages == page
            free[rows] &= ~lie_on(seeds.centres[rows], own.matches, dictionary, 1.0)
    return free


def _dictionary(training: TrainingSet, members: Sequence[Hypothesis]) -> Dictionary:
    return Dictionary(tuple(one.template for one in members), training.settings)


def _joined(
    training: TrainingSet, members: Sequence[Hypothesis], tables: Sequence[Candidates]
) -> Candidates:
    most = _dictionary(training, members).most_strokes
    return Candidates.join([own.numbered(index, most) for index, own in enumerate(tables)])


def _left(
    training: TrainingSet, members: Sequence[Hypothesis], table: Candidates, claims: Array
) -> Array:
    """Return the share of each match that other templates' matches with higher claims leave."""
    matches, floors = replace(table.matches, score=claims), np.full(len(members), 1e-3)
    dictionary = _dictionary(training, members)
    rows, left = explain_away(matches, table.strokes, dictionary, floors, matches.template)
    return np.asarray(np.bincount(rows, left, len(table)) / claims) ** SHARED
