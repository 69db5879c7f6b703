"""The objective that decides every move of discovery (after Hong et al., 3.7 and 3.8).

It sums the log-odds of what the dictionary would count, weighted by size, less a cost for each
template. Templates of parts, pairs and gaps gain little: their matches have low odds of being whole
objects. A merge gains if the templates show one sort of thing, and a split if it tells look-alikes
apart.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.counting.discovery.hypothesis import Hypothesis
from activebasis.counting.discovery.kinds import Kinds, members_of, same_sort
from activebasis.counting.discovery.seeds import SIZE_SPREAD, Seeds
from activebasis.learning.fitting import alone, appearance_of
from activebasis.learning.training_set import TrainingSet
from activebasis.search.candidates import Candidates
from activebasis.search.explain import explain_away
from activebasis.search.found import lie_on
from activebasis.search.rivals import SHARED, shares_of_rivals
from activebasis.templates.template import CONVINCING, Dictionary

SURE = 3.0
"""The cap on a logit. Without it, a second template would gain by making confident matches
surer."""
CONTRAST = 0.2
"""Templates below this share of the range of tones are penalised: grain and compression artefacts
can look like faint objects."""
OF_KIND, WHOLE = 0.65, 0.5
"""The weights of a match's logits: that it is of its template's kind, and that it is whole."""
FIRST, VARIANT, OTHER = 0.1, -0.05, -0.55
"""The prior logit of a match: of the first template, since an uncertain count is better than none;
of a sure variant of an earlier one; and of a further kind."""
RESIZED = 0.5
"""Logits that a match loses for each unit of log scale, to favour seeds of the objects' usual
size."""


def objective(training: TrainingSet, kinds: Kinds) -> float:
    """Return a dictionary's objective, which is 0 for an empty one."""
    if not (members := members_of(kinds)):
        return 0.0
    dictionary, priors = _dictionary(training, members), _priors(training, kinds)
    sizes = np.array([template.equivalent_size for template in dictionary.templates])
    kind_of = np.repeat(np.arange(len(kinds)), [len(kind) for kind in kinds])
    convincing = np.array([t.confidence >= CONVINCING for t in dictionary.templates])
    gains, best = np.zeros((2, len(members)))
    for tables in zip(*(one.counted for one in members), strict=True):
        table = _joined(dictionary, tables)
        owner, scale = table.matches.template, table.matches.scale
        odds = OF_KIND * table.logits.clip(max=SURE) + WHOLE * table.cues["whole"].clip(max=SURE)
        odds += priors[owner] - RESIZED * np.abs(np.log(scale))
        size = sizes[owner] * scale
        rows, shares = shares_of_rivals(table.matches, table.strokes, tables, dictionary)
        left = np.bincount(rows, shares, len(table))
        worth = (
            size * odds * left * (1 + _told_apart(table, kind_of[owner], size, convincing[owner]))
        )
        np.add.at(gains, owner, worth)
        np.maximum.at(best, owner, worth)
    # The best match is the seed itself, so it is subtracted. More places give more chance matches.
    places = sum(map(math.prod, training.shapes)) / sizes**2
    return float((gains - best - sizes * np.log(places.clip(2))).sum())


def shares_left(
    training: TrainingSet, frozen: Sequence[Hypothesis], one: Hypothesis
) -> list[Array]:
    """Return the share of each match, on each page, that the frozen templates leave unexplained."""
    dictionary, shares = _dictionary(training, [*frozen, one]), []
    floors = np.full(len(dictionary.templates), 1e-3)
    for tables in zip(*(other.explained for other in frozen), one.found, strict=True):
        table = _joined(dictionary, tables)
        is_own = table.matches.template == len(frozen)
        rivals = replace(table.matches, score=2.0 - is_own)
        rows, left = explain_away(rivals, table.strokes, dictionary, floors, rivals.template)
        shares.append(np.bincount(rows, left, len(table))[is_own] ** SHARED)
    return shares


def unexplained(training: TrainingSet, members: Sequence[Hypothesis], seeds: Seeds) -> Array:
    """Return whether each seed lies outside all that some hypotheses explain."""
    free = np.ones(len(seeds.pages), bool)
    for one in members:
        dictionary = alone(training, one.template)
        for page, own in enumerate(one.explained):
            rows = seeds.pages == page
            free[rows] &= ~lie_on(seeds.centres[rows], own.matches, dictionary, 1.0)
    return free


def _priors(training: TrainingSet, kinds: Kinds) -> Array:
    """Return the logit that each template's matches start from."""
    priors = np.full(len(members := members_of(kinds)), OTHER)
    priors[0] = FIRST
    for kind in kinds:
        for number, one in enumerate(kind[1:], 1):
            alike = max(same_sort(training, earlier, one) for earlier in kind[:number])
            priors[members.index(one)] += np.clip(alike, -SURE, VARIANT - OTHER)
    contrasts = np.array([appearance_of(one.template).patch.contrast for one in members])
    return np.asarray(priors + np.log((contrasts / CONTRAST).clip(max=1)) / 2)


def _told_apart(table: Candidates, kinds: Array, sizes: Array, convincing: Array) -> Array:
    """Return how much better each match fits than a look-alike of another kind on it, 0 to 1.

    A template of parts is no rival, or it would be added only to be beaten.
    """
    centres, lookalike = table.matches.centres, table.cues["lookalike"] & convincing
    near = np.linalg.norm(centres[:, None] - centres[lookalike], axis=2) < sizes[:, None] / 2
    near &= np.abs(np.log(sizes[:, None] / sizes[lookalike])) < SIZE_SPREAD
    rivals = near & (kinds[:, None] != kinds[lookalike]) & ~lookalike[:, None]
    misfit = np.log2(1.001 - table.cues["similarity"].clip(max=1))
    return np.asarray(
        (rivals * (misfit[lookalike] - misfit[:, None])).max(1, initial=0).clip(max=1)
    )


def _dictionary(training: TrainingSet, members: Sequence[Hypothesis]) -> Dictionary:
    return Dictionary(tuple(one.rated for one in members), training.settings)


def _joined(dictionary: Dictionary, tables: Sequence[Candidates]) -> Candidates:
    most = dictionary.most_strokes
    return Candidates.join([own.numbered(index, most) for index, own in enumerate(tables)])
