"""Learning a template again from its own best matches, without drifting from its examples."""

from dataclasses import replace

import numpy as np

from activebasis.learning.discovery.draft import Draft, survey
from activebasis.learning.fitting import (
    PageMatches,
    appearance_of,
    compared,
    fit_template,
)
from activebasis.learning.patches import best_of_each, chosen
from activebasis.learning.training_set import TrainingSet
from activebasis.search.matches import Matches

FIRST_CROPS = 8
"""One example finds only its closest relatives surely. Their mean finds more."""
PEER = 0.7
"""A match is learned from if it scores this share of the best three others."""
KIN = 0.25
"""And this share of the examples: what is less alike is another thing."""
OUTLIER = 4.0
"""Nor may it miss a perfect correlation by this many times as much as the best three do."""


def surest(training: TrainingSet, draft: Draft, matches: PageMatches, count: int) -> list[Matches]:
    """Return those of some matches that are safe to learn from."""
    scores = np.sort(Matches.join(matches).score)[-3:]
    least = max(PEER * scores.sum() / max(len(scores), 1), KIN * draft.anchor_score)
    best = best_of_each([own[own.score > least] for own in matches], count)
    if not any(map(len, best)):
        return best
    seen = compared(training, appearance_of(draft.template).patch, best)
    misfit = 1 - seen.correlation
    # Anything resembles an object of which half is guessed.
    close = (seen.visible > 0.9) & (misfit < OUTLIER * (np.sort(misfit)[:3].mean() + 0.005))
    return chosen(best, close)


def relearn(training: TrainingSet, draft: Draft, matches: PageMatches) -> Draft:
    """Return the draft fitted to its anchors and some more matches (Hong et al., step II)."""
    learned = [Matches.join(pair) for pair in zip(draft.anchors, matches, strict=True)]
    template = fit_template(training, draft.template, learned)
    return replace(draft, template=template, learned=learned, found=survey(training, template))
