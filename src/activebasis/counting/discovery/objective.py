"""The one number that a dictionary is judged by (after Hong et al., 3.7).

It is the length of outline of the objects that it is expected to find, with each edge and each
place explained once, less a cost for each template. A part, a pair and a gap lose to the whole
object, as they are less likely to be objects, and then have no edges left of their own.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.counting.discovery.hypothesis import Hypothesis
from activebasis.learning.fitting import PageMatches
from activebasis.learning.training_set import TrainingSet
from activebasis.search.explain import explain_away
from activebasis.search.found import lie_on
from activebasis.search.matches import Matches
from activebasis.templates.template import Dictionary

LIKELY = 0.3
"""A match explains its place from this probability on."""
WARINESS = 2.0
"""The power of a template's confidence. A kind is counted whole, so its doubts weigh more."""
FIRST_COST, FURTHER_COST = 0.3, 0.6
"""A match pays its way if its template has this confidence: the first one, and any other."""
TEMPLATE_COST = (0.5, 0.02)
"""In its own objects; and as a share of what the first template explains."""


def shares_left(
    training: TrainingSet, frozen: Sequence[Hypothesis], hypothesis: Hypothesis
) -> list[Array]:
    """Return the share of each match, on each page, that the frozen templates leave unexplained."""
    if not frozen:
        return [np.ones(len(own)) for own in hypothesis.found]
    members = [*frozen, hypothesis]
    dictionary = Dictionary(tuple(one.template for one in members), training.settings)
    shares, most = [], dictionary.most_strokes
    for page in range(len(training)):
        tables = [one.found[page].numbered(index, most) for index, one in enumerate(members)]
        tables = [*(table[table.matches.score > LIKELY] for table in tables[:-1]), tables[-1]]
        matches = Matches.join([table.matches for table in tables])
        strokes = np.concatenate([table.strokes for table in tables])
        is_own = matches.template == len(frozen)
        first = replace(matches, score=np.where(is_own, 1.0, 2.0))
        rows, left = explain_away(
            first, strokes, dictionary, np.full(len(members), 1e-3), is_own * 1
        )
        shares.append(np.bincount(rows, left, len(matches))[is_own] ** 2)
    return shares


def explained(training: TrainingSet, frozen: Sequence[Hypothesis], places: PageMatches) -> Array:
    """Return whether each of some places, of all pages, lies in a likely match."""
    taken = np.zeros(sum(map(len, places)), bool)
    for one in frozen:
        dictionary = Dictionary((one.template,), training.settings)
        likely = [own.matches[own.matches.score > LIKELY] for own in one.found]
        pages = zip(places, likely, strict=True)
        taken |= np.concatenate(
            [lie_on(own.centres, found, dictionary, 1.0) for own, found in pages]
        )
    return taken


def worth(training: TrainingSet, frozen: Sequence[Hypothesis], hypothesis: Hypothesis) -> float:
    """Return the length of outline that a hypothesis adds, by its confidence, before any cost."""
    matches = Matches.join([own.matches for own in hypothesis.found])
    new = np.concatenate(shares_left(training, frozen, hypothesis)) * matches.score**2
    # The seed is sure to match, which is no evidence.
    length = (new @ matches.scale - new.max(initial=0)) * hypothesis.template.equivalent_size
    return float(max(length, 0) * hypothesis.confidence**WARINESS)


def gain(training: TrainingSet, frozen: Sequence[Hypothesis], hypothesis: Hypothesis) -> float:
    """Return how much a hypothesis raises the objective."""
    least = (FURTHER_COST if frozen else FIRST_COST) ** WARINESS
    paid = 1 - least / max(hypothesis.confidence**WARINESS, 1e-9)
    cost = TEMPLATE_COST[0] * hypothesis.template.equivalent_size * least
    cost += TEMPLATE_COST[1] * worth(training, [], frozen[0]) if frozen else 0
    return float(worth(training, frozen, hypothesis) * paid - cost)
